import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seeded, text } from '../../../test/support/arbitrary.ts';
import { decode, flatten } from '../../../test/support/oracle.ts';
import { plainAttributes, plainValue } from '../../../test/support/telemetry.ts';
import { MAX_DEPTH, MAX_RECORDS, Malformed, TooLarge } from '../../otlp/limits.ts';
import { scan } from '../../otlp/scan.ts';
import { ROOT } from '../../otlp/schema.ts';
import { type Declared, decodeLogs } from './decode.ts';

const NOW = 1_800_000_000_000;

function read(body: string | Uint8Array, declared: Declared = 'json') {
  const { payload, unreadable, warnings } = decodeLogs(new Uint8Array(Buffer.from(body)), declared, NOW);
  expect(scan(ROOT.logs, payload.bytes)).toMatchObject({ clean: true, records: payload.count });
  const records = flatten(decode('logs', payload.bytes)).map(({ record }) => ({
    ...record,
    body: plainValue(record.body),
    attributes: plainAttributes(record.attributes),
  }));
  return { records, bodies: records.map((record) => record.body), unreadable, warnings };
}

const one = (json: string) => read(json).records[0];

describe('an object', () => {
  it('gives its message, time and level to the record, and the rest to attributes', () => {
    expect(one('{"user":{"id":7},"message":"paid","time":"2023-11-14T22:13:20Z","level":"WARN","ok":true}')).toEqual({
      body: 'paid',
      time_unix_nano: 1_700_000_000_000_000_000n,
      observed_time_unix_nano: BigInt(NOW) * 1_000_000n,
      severity_text: 'WARN',
      severity_number: 13,
      attributes: { user: { id: 7n }, ok: true },
    });
  });

  it.each([
    ['pino', '{"level":50,"time":1700000000000,"msg":"m"}'],
    ['zap', '{"level":"error","ts":1700000000.0,"msg":"m"}'],
    ['Logstash', '{"@timestamp":"2023-11-14T22:13:20.000Z","log.level":"error","message":"m"}'],
    ['Fluent Bit', '{"date":1700000000.000000,"log":"m","severity":"err"}'],
    ['Serilog', '{"@t":"2023-11-14T22:13:20.0000000Z","@m":"m","@l":"Error"}'],
    ['Python', '{"asctime":"2023-11-14 22:13:20,000","levelname":"ERROR","message":"m"}'],
    ['PowerShell', '{"Timestamp":"1700000000","Level":"Error","Message":"m"}'],
  ])('is understood as %s writes it', (_, json) => {
    const { attributes, ...record } = one(json);
    expect(record).toMatchObject({ body: 'm', severity_number: 17, time_unix_nano: 1_700_000_000_000_000_000n });
    expect(attributes).toEqual({});
  });

  it('keeps the less usual of two names as an attribute, in either order', () => {
    for (const json of ['{"msg":"b","message":"a"}', '{"message":"a","msg":"b"}']) {
      expect(one(json)).toMatchObject({ body: 'a', attributes: { msg: 'b' } });
    }
  });

  it('keeps a time or a level that it cannot read as an attribute, and tries the next name', () => {
    const record = one('{"timestamp":"soon","time":12.5,"ts":1700000000,"level":{"n":1},"message":null}');
    expect(record.time_unix_nano).toBe(1_700_000_000_000_000_000n);
    expect(record.attributes).toEqual({ timestamp: 'soon', time: 12.5, level: { n: 1n }, message: null });
  });

  it('keeps every digit of an integer', () => {
    const record = one(
      '{"a":9007199254740993,"b":-9223372036854775808,"c":18446744073709551615,"d":2.0,"time":1700000000123456789}',
    );
    expect(record.attributes).toEqual({ a: 9007199254740993n, b: -(2n ** 63n), c: '18446744073709551615', d: 2 });
    expect(record.time_unix_nano).toBe(1700000000123456789n);
  });

  it('keeps the last of duplicate keys, at any depth, and says so', () => {
    const { records, warnings } = read('{"a":1,"o":{"b":1,"b":2},"a":3}');
    expect(records[0].attributes).toEqual({ a: 3n, o: { b: 2n } });
    expect(warnings.join()).toContain('duplicate');
  });
});

describe('a body', () => {
  const [a, b] = ['{"message":"a"}', '{"message":"b"}'];

  it.each([
    ['an array', `[${a},${b}]`],
    ['an array of strings', '["a","b"]'],
    ['an indented array', JSON.stringify([{ message: 'a' }, { message: 'b' }], null, 2)],
    ['NDJSON', `${a}\n${b}\n`],
    ['NDJSON with a BOM, CRLF and blank lines', `\ufeff\r\n${a}\r\n \r\n${b}`],
    ['objects with nothing between them', a + b],
    ['indented objects one after another', '{\n "message": "a"\n}\n{\n "message": "b"\n}'],
    ['UTF-16', Buffer.from(`\ufeff${a}\n${b}`, 'utf16le')],
  ])('may be %s, however it is labelled', (_, body) => {
    for (const declared of ['json', 'text', 'unknown'] as const) {
      expect(read(body, declared)).toMatchObject({ bodies: ['a', 'b'], unreadable: 0, warnings: [] });
    }
  });

  it.each(['', ' \r\n', '[]'])('that is %j holds no records', (body) => {
    expect(read(body)).toMatchObject({ records: [], unreadable: 0 });
  });

  it('of text gives a record per line, and keeps what only looks like JSON', () => {
    const lines = ['[INFO] up', '  at main', '{a b}', '42', '{"cut":', '{"a":1} 2'];
    expect(read(`${lines.join('\r\n')}\n\n${a}`, 'text').bodies).toEqual([...lines, 'a']);
  });

  it('of text may end its lines in CR alone, and hold a stray zero byte', () => {
    expect(read('one\0\rtwo\r', 'text').bodies).toEqual(['one\0', 'two']);
  });

  it('has its broken UTF-8 repaired', () => {
    for (const line of ['caf\xe9', '{"message":"caf\xe9"}']) {
      const { bodies, warnings } = read(Buffer.from(line, 'latin1'), 'unknown');
      expect(bodies).toEqual(['caf\ufffd']);
      expect(warnings.join()).toContain('UTF-8');
    }
  });

  it.each(['{"message":"cut', '{"message":', 'oops', '17', '{"a":1}}', '[1,'])('loses only its bad line %s', (bad) => {
    const { bodies, unreadable, warnings } = read(`${a}\n${bad}\n${b}\n`);
    expect({ bodies, unreadable }).toEqual({ bodies: ['a', 'b'], unreadable: 1 });
    expect(warnings[0]).toMatch(/line 2|byte 16/);
  });

  it('loses only its first line, when that is the bad one', () => {
    expect(read(`{"message":\n${a}\n${b}`)).toMatchObject({ bodies: ['a', 'b'], unreadable: 1 });
  });

  it('counts the elements of an array that make no record', () => {
    expect(read(`[${a},null,3,${b}]`)).toMatchObject({ bodies: ['a', 'b'], unreadable: 2 });
  });

  it.each([
    ['a broken array', `[\n${a},\n${b}\n`, /at byte 35: expected ',' or '\]'/],
    ['a broken indented object', `{\n"list": [\n${a}\n],\n}`, /expected a string/],
    ['text that is labelled JSON', 'hello\nworld', /at byte 0/],
    ['an indented array below a comment', '// exported\n[\n{\n"tags": [\n"a"\n]\n}\n]', /at byte 0/],
    ['only numbers', '[1,2]', /neither an object nor a string/],
    ['compressed and not labelled so', Uint8Array.of(0x1f, 0x8b, 8, 0, 0), /Content-Encoding/],
    ['broken in a thousand lines', `${a}\n${'{x}\n'.repeat(1000)}`, /1000 lines are broken/],
  ])('that is %s is refused with the cause', (_, body, message) => {
    expect(() => read(body)).toThrow(Malformed);
    expect(() => read(body)).toThrow(message);
  });
});

describe('the limits', () => {
  const nested = (key: string, depth: number) => `{"${key}":${'['.repeat(depth)}${']'.repeat(depth)}}`;

  it.each(['message', 'other'])('let %s nest as deep as OTLP does, and no deeper', (key) => {
    expect(read(nested(key, MAX_DEPTH)).records).toHaveLength(1);
    expect(() => read(nested(key, MAX_DEPTH + 1))).toThrow(/nested more than 32 deep/);
    expect(() => read(nested(key, 100_000))).toThrow(Malformed);
  });

  it.each([
    ['{}\n', 'json'],
    ['x\n', 'text'],
    ['1\n', 'json'],
  ] as const)('refuse too many of %j', (line, declared) => {
    expect(() => decodeLogs(Buffer.from(line.repeat(MAX_RECORDS + 1)), declared, NOW)).toThrow(TooLarge);
  });
});

describe('for any input', () => {
  const key = text.map((name) => `k${name}`);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.constantFrom(null, true, false),
      fc.integer(),
      fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((n) => n + 0),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const objects = fc.array(fc.record({ message: text, rest: fc.dictionary(key, value, { maxKeys: 5 }) }), {
    minLength: 1,
    maxLength: 4,
  });
  const lines = (list) => list.map(({ message, rest }) => JSON.stringify({ ...rest, message })).join('\n');
  const asJson = (any) => JSON.stringify(any, (_, item) => (typeof item === 'bigint' ? Number(item) : item));

  it('every value arrives as JSON.parse reads it', () => {
    fc.assert(
      fc.property(objects, (list) => {
        const got = read(lines(list)).records.map(({ body, attributes }) => ({ message: body, rest: attributes }));
        expect(asJson(got)).toBe(asJson(list));
      }),
      seeded(200),
    );
  });

  it('damage gives clean records or a refusal, and never another error', () => {
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('{}[]",:\\\n')));
    const damage = fc.array(fc.tuple(fc.nat(), byte), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(objects, damage, fc.constantFrom<Declared>('json', 'text'), (list, changes, declared) => {
        const body = Buffer.from(lines(list));
        for (const [at, to] of changes) body[at % body.length] = to;
        try {
          read(body, declared);
        } catch (error) {
          if (!(error instanceof Malformed)) throw error;
        }
      }),
      seeded(500),
    );
  });
});

it.each(['[INFO] starting', '[2026-03-01 12:00:00] starting'])('a first line %j costs NDJSON only itself', (line) => {
  expect(read(`${line}\n{"message":"a"}\n`)).toMatchObject({ bodies: ['a'], unreadable: 1 });
});

it('a number keeps its value however many digits it has', () => {
  expect(one(`{"a":1.5${'0'.repeat(2000)}}`).attributes).toEqual({ a: 1.5 });
});
