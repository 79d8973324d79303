import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyData, anyMessage, seeded } from '../../test/support/arbitrary.ts';
import { decode, decodeMessage, encode, flatten, payloadOf } from '../../test/support/oracle.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import * as objects from './objects.ts';
import { Payload } from './payload.ts';
import { decodeProtobuf } from './protobuf.ts';
import { ROOT } from './schema.ts';
import { Writer } from './writer.ts';

const recordsOf = (payload) => flatten(decode(payload.signal, payload.bytes));
const coins = fc.array(fc.boolean(), { minLength: 1, maxLength: 7 });

test('a clean body is counted and kept as it is', () => {
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const bytes = encode(signal, data);
      const count = flatten(data).length;
      const { payload, warnings } = decodeProtobuf(signal, bytes);
      expect(payload.count).toBe(count);
      if (count > 0) expect([payload.bytes === bytes, warnings]).toEqual([true, []]);
    }),
    seeded(150),
  );
});

test('selecting twice gives the chosen records in their own containers', () => {
  fc.assert(
    fc.property(anyData, coins, coins, ({ signal, data }, first, second) => {
      const pick = (list) => (_, position) => list[position % list.length];
      const whole = payloadOf(signal, data);
      const chosen = whole.filter((at) => pick(first)(0, at.position)).filter((at) => pick(second)(0, at.position));
      const { size } = chosen;
      expect(recordsOf(chosen)).toEqual(recordsOf(whole).filter(pick(first)).filter(pick(second)));
      expect(chosen.bytes).toEqual(encode(signal, decode(signal, chosen.bytes)));
      expect(size).toBeGreaterThanOrEqual(chosen.bytes.length);
    }),
    seeded(150),
  );
});

test('a container that is left with no record is removed', () => {
  const data = { resource_logs: [logs([log('a')]), logs([log('b')], { other: 1 })].flatMap((d) => d.resource_logs) };
  expect(payloadOf('logs', data).slice(1).bytes).toEqual(encode('logs', logs([log('b')], { other: 1 })));
});

test('concatenating keeps every record in order', () => {
  fc.assert(
    fc.property(fc.array(anyMessage(ROOT.metrics), { minLength: 1, maxLength: 3 }), (list) => {
      const payloads = list.map((data) => payloadOf('metrics', data));
      expect(recordsOf(Payload.concat(payloads).slice(0))).toEqual(payloads.flatMap(recordsOf));
    }),
    seeded(30),
  );
});

test('payloads that are spliced together get the bytes that each would get alone', () => {
  fc.assert(
    fc.property(fc.array(anyData, { maxLength: 4 }), coins, (list, kept) => {
      const selections = () =>
        list.map(({ signal, data }) => payloadOf(signal, data).filter((at) => kept[at.position % kept.length]));
      expect(Payload.bytesOf(selections())).toEqual(selections().map(({ bytes }) => bytes));
    }),
    seeded(30),
  );
});

test('splitting gives pieces that fit, and loses only the records that cannot', () => {
  fc.assert(
    fc.property(anyData, fc.integer({ min: 50, max: 2000 }), ({ signal, data }, maxBytes) => {
      const whole = payloadOf(signal, data);
      fc.pre(whole.count > 0);
      const { pieces, oversized } = whole.split(maxBytes);
      const fitting = recordsOf(whole).filter((_, i) => whole.slice(i, i + 1).size <= maxBytes);
      for (const piece of pieces) expect(piece.bytes.length).toBeLessThanOrEqual(maxBytes);
      expect(pieces.flatMap(recordsOf)).toEqual(fitting);
      expect(oversized).toBe(whole.count - fitting.length);
    }),
    seeded(60),
  );
});

test('plain objects encode back to the data that they were decoded from', () => {
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const bytes = encode(signal, data);
      const again = objects.encode(new Writer(), ROOT[signal], objects.decode(ROOT[signal], bytes)).finish();
      expect(decodeMessage(ROOT[signal], again)).toEqual(decode(signal, bytes));
    }),
    seeded(100),
  );
});
