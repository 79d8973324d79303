import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { anyChance } from '../../test/fuzz/chance.ts';
import { expectCleanOrRefused, mutate } from '../../test/fuzz/mutation.ts';
import { concat, delimited, spellProtobuf, varint } from '../../test/fuzz/protobuf-spellings.ts';
import { anyData, seeded } from '../../test/support/arbitrary.ts';
import { decode, encode, flatten } from '../../test/support/oracle.ts';
import { gauge, log, logs, metrics, plainAttributes, span, traces } from '../../test/support/telemetry.ts';
import { MAX_DEPTH, MAX_RECORDS, Malformed, TooLarge } from './limits.ts';
import { decodeProtobuf } from './protobuf.ts';
import { ROOT } from './schema.ts';

const inScope = (...fields) => delimited(1, delimited(2, ...fields));
const record = (...fields) => delimited(2, ...fields);
const body = (...fields) => delimited(5, ...fields);
const text = (content) => delimited(1, content);
const entry = (number, key, value) => delimited(number, text(key), delimited(2, value));
const named = (name) => record(delimited(12, name));
const UNKNOWN = concat(delimited(99, 'later'), varint(100 * 8), [7]);

function read(bytes, signal = 'logs') {
  const { payload, unreadable, warnings } = expectCleanOrRefused(() => decodeProtobuf(signal, bytes));
  const items = flatten(decode(signal, payload.bytes));
  return { bytes: payload.bytes, items, records: items.map((item) => item.record), unreadable, warnings };
}

describe('for any data', () => {
  it('passes a clean body on without copying it', () => {
    const property = fc.property(anyData, ({ signal, data }) => {
      const bytes = encode(signal, data);
      const { payload, unreadable, warnings } = decodeProtobuf(signal, bytes);
      expect([payload.count, unreadable, warnings]).toEqual([flatten(data).length, 0, []]);
      expect(payload.bytes).toBe(bytes);
    });
    fc.assert(property, seeded(60));
  });

  it('gives the data of the clean form for every encoding of it', () => {
    const property = fc.property(anyData, anyChance, ({ signal, data }, newChance) => {
      const { bytes, unreadable } = read(spellProtobuf(ROOT[signal], data, newChance()), signal);
      expect(Buffer.compare(encode(signal, decode(signal, bytes)), encode(signal, data))).toBe(0);
      expect(unreadable).toBe(0);
    });
    fc.assert(property, seeded(60));
  });

  it('gives a clean payload or a refusal, whatever happens to the bytes', () => {
    const property = fc.property(anyData, anyChance, ({ signal, data }, newChance) => {
      const chance = newChance();
      const bytes = chance.oneIn(4) ? spellProtobuf(ROOT[signal], data, chance) : encode(signal, data);
      for (let i = 0; i < 20; i++) expectCleanOrRefused(() => decodeProtobuf(signal, mutate(bytes, chance)));
    });
    fc.assert(property, seeded(60));
  });
});

describe('repairs', () => {
  it('keeps the last of a field that occurs twice, and merges a message that does', () => {
    const resource = (key) => delimited(1, entry(1, key, text('v')));
    const scope = delimited(2, record(delimited(3, 'INFO'), delimited(3, 'ERROR')));
    const { items, warnings } = read(delimited(1, resource('a'), scope, resource('b')));
    expect(plainAttributes(items[0].resource.attributes)).toEqual({ a: 'v', b: 'v' });
    expect(items[0].record).toEqual({ severity_text: 'ERROR' });
    expect(warnings).toEqual(['of a field that occurs twice the last was kept (2 times)']);
  });

  it('keeps the last member of a oneof, without what it held before another replaced it', () => {
    const list = (content) => delimited(5, delimited(1, text(content)));
    expect(read(inScope(record(body(list('a'), text('b')), body(list('c'))))).records).toEqual([
      { body: { array_value: { values: [{ string_value: 'c' }] } } },
    ]);
  });

  it('ends a string that was cut inside an emoji in U+FFFD', () => {
    const cut = Buffer.from('ok 🙂').subarray(0, -1);
    expect(read(inScope(record(body(text(cut)), entry(6, 'k', text(cut))), named('next')))).toMatchObject({
      records: [log('ok \ufffd', { k: 'ok \ufffd' }), { event_name: 'next' }],
      warnings: ['broken UTF-8 was replaced with U+FFFD (2 times)'],
    });
  });

  it('keeps the last of duplicate attribute keys, also when repair made them equal', () => {
    const { records } = read(inScope(record(entry(6, [0xff], text('first')), entry(6, [0xfe], text('last')))));
    expect(records).toEqual([{ attributes: [{ key: '\ufffd', value: { string_value: 'last' } }] }]);
  });

  it('empties an id of the wrong length', () => {
    const flawed = span('a', {}, { trace_id: new Uint8Array(8), links: [{ span_id: new Uint8Array(16) }] });
    const { records, warnings } = read(encode('traces', traces([flawed])), 'traces');
    expect(records).toEqual([{ name: 'a', span_id: flawed.span_id, links: [{}] }]);
    expect(warnings).toEqual(['an id that is unreadable or of the wrong length was emptied (2 times)']);
  });

  it('gathers records that other fields stand between', () => {
    expect(read(inScope(named('a'), delimited(3, 'url'), named('b'))).bytes).toEqual(
      inScope(named('a'), named('b'), delimited(3, 'url')),
    );
  });

  it('passes unknown fields on, from a clean body and from a repaired one', () => {
    const around = (...fields) =>
      concat(delimited(1, delimited(2, record(...fields, UNKNOWN), UNKNOWN), UNKNOWN), UNKNOWN);
    expect(read(around()).bytes).toEqual(around());
    expect(read(around(delimited(9, 'short'))).bytes).toEqual(around());
  });

  it('reads scopes from before OTLP 1.0, unless the same resource has new ones', () => {
    const old = delimited(1000, named('old'));
    expect(read(delimited(1, old)).bytes).toEqual(inScope(named('old')));
    expect(read(delimited(1, old, delimited(2, named('new')))).bytes).toEqual(inScope(named('new')));
  });
});

describe('a field of the wrong wire type', () => {
  const asNumber = (number) => [number * 8, 1];

  it('costs only its own record', () => {
    expect(read(inScope(named('a'), record(body(asNumber(1))), named('b')))).toMatchObject({
      records: [{ event_name: 'a' }, { event_name: 'b' }],
      unreadable: 1,
      warnings: ['1 unreadable record left out: at byte 13: AnyValue.string_value has wire type 0'],
    });
  });

  it('costs only its attribute or field in a resource or scope', () => {
    const resource = delimited(1, entry(1, 'pid', asNumber(1)), entry(1, 'kept', text('v')));
    const scope = delimited(1, text('name'), asNumber(2));
    const { items, unreadable, warnings } = read(delimited(1, resource, delimited(2, scope, named('a'))));
    expect(plainAttributes(items[0].resource.attributes)).toEqual({ kept: 'v' });
    expect([items[0].scope, unreadable]).toEqual([{ name: 'name' }, 0]);
    expect(warnings).toEqual([expect.stringContaining('its records kept: at byte')]);
  });

  it('costs the points of a metric when they would mean something else without it', () => {
    const points = concat(delimited(1), delimited(1));
    const flawed = delimited(2, text('flawed'), delimited(7, points, delimited(2, 'often')));
    const { items, unreadable } = read(inScope(flawed, delimited(2, text('kept'), delimited(5, points))), 'metrics');
    expect([items.map(({ metric }) => metric.name), unreadable]).toEqual([['kept', 'kept'], 2]);
  });
});

describe('a body without records', () => {
  const bodies = {
    logs: encode('logs', logs([log('a', { b: 1 }, { time_unix_nano: 1n }), log('c')])),
    metrics: encode('metrics', metrics([gauge('a', {}, {})])),
    traces: encode('traces', traces([span('a'), span('b')])),
  };
  const pairs = Object.keys(bodies).flatMap((a) => Object.keys(bodies).flatMap((b) => (a === b ? [] : [[a, b]])));

  it.each(pairs)('is counted and pointed to its path when it holds %s instead of %s', (sent, expected) => {
    expect(read(bodies[sent], expected)).toMatchObject({
      records: [],
      unreadable: 2,
      warnings: [`the body holds ${sent}, not ${expected}: send it to /v1/${sent}`],
    });
  });

  it('is not taken for a span when it is a metric whose name is as long as a trace id', () => {
    const empty = encode('metrics', metrics([{ name: 'sixteen.letters.', gauge: {} }]));
    expect(read(empty, 'metrics')).toMatchObject({ unreadable: 0, warnings: [] });
  });

  it('is warned about when it holds only unknown fields, and not when it is empty', () => {
    expect(read(UNKNOWN).warnings).toEqual(['the body holds only unknown fields, and no records']);
    expect(read(new Uint8Array(0)).warnings).toEqual([]);
  });
});

describe('refusals', () => {
  it('refuses every prefix of a body', () => {
    const bytes = encode('logs', logs([log('x'.repeat(200), { a: 1 })]));
    for (let end = 1; end < bytes.length; end++) {
      expect(() => decodeProtobuf('logs', bytes.subarray(0, end))).toThrow(Malformed);
    }
  });

  it.each([
    [[0x1a, 9, 65], 'at byte 6, in resource_logs.scope_logs.log_records: field 3 needs 9 bytes, and 1 are left'],
    [[0x10, ...Array(9).fill(0xff), 2], 'a number does not fit in 64 bits'],
    [[0x1a, 0xff, 0xff, 0xff, 0xff, 0x7f], 'a tag or a length does not fit in 32 bits'],
    [[0x0b], 'wire type 3 is not used in OTLP'],
    [[0, 0], 'a field has the number 0'],
  ])('says where and why for body %#', (fields, message) => {
    expect(() => decodeProtobuf('logs', inScope(record(fields)))).toThrow(message);
  });

  it.each([
    ['arrays', (inner) => delimited(5, delimited(1, inner))],
    ['maps', (inner) => delimited(6, entry(1, 'k', inner))],
  ])('takes %s nested to the limit, and no deeper', (_, wrap) => {
    const nested = (depth) => (depth === 1 ? text('v') : wrap(nested(depth - 1)));
    expect(decodeProtobuf('logs', inScope(record(body(nested(MAX_DEPTH))))).payload.count).toBe(1);
    expect(() => decodeProtobuf('logs', inScope(record(body(nested(MAX_DEPTH + 1)))))).toThrow('more than 32 deep');
  });

  it('refuses a message in more pieces than it can hold', () => {
    const pieces = Buffer.alloc(4 * 10_001, body(text('')));
    expect(() => decodeProtobuf('logs', inScope(record(pieces)))).toThrow('body occurs more than 10000 times');
  });

  it('takes records up to the limit, and no more', () => {
    const many = (count) => inScope(Buffer.alloc(2 * count, record()));
    expect(decodeProtobuf('logs', many(MAX_RECORDS)).payload.count).toBe(MAX_RECORDS);
    expect(() => decodeProtobuf('logs', many(MAX_RECORDS + 1))).toThrow(TooLarge);
  });
});
