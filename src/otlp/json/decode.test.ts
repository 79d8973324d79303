import { describe, expect, it } from 'vitest';
import { decode, flatten } from '../../../test/support/oracle.ts';
import { plainAttributes, plainValue } from '../../../test/support/telemetry.ts';
import { MAX_ATTRIBUTES, MAX_DEPTH, MAX_RECORDS, Malformed, TooLarge } from '../limits.ts';
import { decodeJson } from './decode.ts';

const logs = (records, resource = '{}') =>
  `{"resourceLogs":[{"resource":${resource},"scopeLogs":[{"logRecords":[${records}]}]}]}`;
const spans = (records) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${records}]}]}]}`;
const metrics = (list) => `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[${list}]}]}]}`;
const attribute = (key, text) => `{"key":"${key}","value":{"stringValue":"${text}"}}`;

function read(body, signal = 'logs') {
  const { payload, unreadable, warnings } = decodeJson(signal, Buffer.from(body));
  const items = flatten(decode(signal, payload.bytes));
  expect(payload.count).toBe(items.length);
  return { items, records: items.map(({ record }) => record), unreadable, warnings };
}

describe('repairs', () => {
  it.each([
    '"undefined"',
    '"5b8efff798038103"',
    '"5b8efff798038103d269b6"',
    '"5b8efff798038103d269b633813fc60g"',
    '"7uGbfsPBsXQ="',
    '17',
    '{"0":1}',
  ])('empties the trace id %s and keeps its record', (id) => {
    expect(read(spans(`{"traceId":${id},"name":"a"}`), 'traces')).toMatchObject({
      records: [expect.toSatisfy((span) => span.name === 'a' && !span.trace_id)],
      warnings: ['an id that is unreadable or of the wrong length was emptied'],
    });
  });

  it('keeps the last of duplicate attribute keys at every depth, also when repair made them equal', () => {
    const twice = [attribute('a\\ud83d', 1), attribute('b', 2), attribute('a\\ud83e', 3)];
    const body = `{"kvlistValue":{"values":[${twice}]}}`;
    const { items, warnings } = read(logs(`{"attributes":[${twice}],"body":${body}}`, `{"attributes":[${twice}]}`));
    const [{ resource, record }] = items;
    for (const list of [resource.attributes, record.attributes, record.body.kvlist_value.values]) {
      expect(list.map(({ key, value }) => `${key}=${value.string_value}`)).toEqual(['b=2', 'a\ufffd=3']);
    }
    expect(warnings).toEqual([
      'broken UTF-8 was replaced with U+FFFD (6 times)',
      'of duplicate attribute keys the last was kept (3 times)',
    ]);
  });

  it('finds one duplicate among 100,000 attributes', () => {
    const many = Array.from({ length: 100_000 }, (_, i) => attribute(`k${i % 99_999}`, i));
    const bytes = (list) => decodeJson('logs', Buffer.from(logs(`{"attributes":[${list}]}`))).payload.bytes;
    expect(Buffer.compare(bytes(many), bytes(many.slice(1)))).toBe(0);
  });

  it('keeps the last of a field that occurs twice, even an empty one', () => {
    const record = '{"severityText":"a","severity_text":"","body":{"stringValue":"a","intValue":2}}';
    expect(read(logs(record))).toMatchObject({
      records: [expect.toSatisfy((found) => !found.severity_text && plainValue(found.body) === 2n)],
      warnings: ['of a field that occurs twice the last was kept (2 times)'],
    });
  });

  it('loses no record when their list occurs twice', () => {
    expect(read('{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}],"scope":{},"logs":[{}]}]}]}').items).toHaveLength(2);
  });

  it('delivers scopes once when an exporter sends them under the old name and the new', () => {
    const scopes = '[{"logRecords":[{}]}]';
    expect(
      read(`{"resourceLogs":[{"instrumentationLibraryLogs":${scopes},"scopeLogs":${scopes}}]}`).items,
    ).toHaveLength(1);
  });

  it('counts the points that a second kind of data in their metric replaces', () => {
    const metric = '{"gauge":{"dataPoints":[{},{}]},"sum":{"dataPoints":[{"asInt":1}]}}';
    expect(read(metrics(metric), 'metrics')).toMatchObject({ records: [{ as_int: 1n }], unreadable: 2 });
  });

  it('makes a double of a data point or exemplar past 64 bits', () => {
    const point = '{"asInt":"9223372036854775808","exemplars":[{"asInt":-1e21,"spanId":"0102030405060708"}]}';
    expect(read(metrics(`{"sum":{"dataPoints":[${point}]}}`), 'metrics')).toMatchObject({
      records: [{ as_double: 2 ** 63, exemplars: [{ as_double: -1e21 }] }],
      warnings: ['an integer past 64 bits became a double (2 times)'],
    });
  });

  it.each([Uint8Array.of(104, 255), Buffer.of(104, 255)])('reads bytes as JSON.stringify writes them: %j', (bytes) => {
    expect(read(logs(JSON.stringify({ body: { bytesValue: bytes } }))).records).toEqual([
      { body: { bytes_value: Uint8Array.of(104, 255) } },
    ]);
  });

  it('reads a line break that nobody escaped', () => {
    expect(read(logs('{"severityText":"a\nb"}')).records).toEqual([{ severity_text: 'a\nb' }]);
  });

  it('reads UTF-16 with a byte order mark', () => {
    const little = Buffer.from(`\ufeff${logs('{"severityText":"é🙂"}')}`, 'utf16le');
    for (const body of [little, Buffer.from(little).swap16()]) {
      expect(read(body).records).toEqual([{ severity_text: 'é🙂' }]);
    }
  });
});

describe('a value that cannot be read', () => {
  it.each([
    ['{"timeUnixNano":"yesterday"}', 'LogRecord.timeUnixNano at byte 94 is not an unsigned 64-bit integer'],
    ['{"timeUnixNano":-1}', 'not an unsigned 64-bit integer'],
    ['{"timeUnixNano":18446744073709551616}', 'not an unsigned 64-bit integer'],
    ['{"timeUnixNano":1e999999999}', 'not an unsigned 64-bit integer'],
    ['{"timeUnixNano":{"low":{"low":1,"high":0},"high":0}}', 'not an unsigned 64-bit integer'],
    ['{"timeUnixNano":""}', 'not an unsigned 64-bit integer'],
    ['{"flags":4294967296}', 'not an unsigned 32-bit integer'],
    ['{"severityNumber":"LOUD"}', 'not a number or a name such as SEVERITY_NUMBER_TRACE'],
    ['{"severityText":9}', 'not a string'],
    ['{"body":"text"}', 'not an object'],
    ['{"body":{"intValue":1.5}}', 'not a 64-bit integer'],
    ['{"body":{"doubleValue":"0x10"}}', 'not a number'],
    ['{"body":{"boolValue":"yes"}}', 'not true or false'],
    ['{"body":{"bytesValue":"a b"}}', 'not base64'],
    ['{"attributes":{"a":1}}', 'not an array'],
    ['{"attributes":[{"key":"a","value":{"arrayValue":{"values":[{"intValue":"x"}]}}}]}', 'AnyValue.intValue'],
    ['"a record"', 'ScopeLogs.logRecords at byte 78 is not an object'],
  ])('costs only its own record: %s', (flawed, why) => {
    expect(read(logs(`{"eventName":"a"},${flawed},{"eventName":"b"}`))).toMatchObject({
      records: [{ event_name: 'a' }, { event_name: 'b' }],
      unreadable: 1,
      warnings: [expect.toSatisfy((text) => text.startsWith('1 unreadable record left out: ') && text.includes(why))],
    });
  });

  it('costs the span when it is in an event or a link', () => {
    const list = '{"events":[{"timeUnixNano":"x"}]},{"name":"kept"},{"links":[7]}';
    expect(read(spans(list), 'traces')).toMatchObject({ records: [{ name: 'kept' }], unreadable: 2 });
  });

  it('costs a histogram point when it is one of its buckets, which would otherwise shift', () => {
    const points = '{"bucketCounts":[1,null,2]},{"bucketCounts":["3"]}';
    expect(read(metrics(`{"histogram":{"dataPoints":[${points}]}}`), 'metrics')).toMatchObject({
      records: [{ bucket_counts: [3n] }],
      unreadable: 1,
    });
  });

  it('costs the points of a metric when they would mean something else without it', () => {
    const flawed = '{"sum":{"dataPoints":[{},{"asInt":"x"},{}],"aggregationTemporality":"often"}}';
    const { items, unreadable } = read(metrics(`${flawed},{"name":"kept","gauge":{"dataPoints":[{}]}}`), 'metrics');
    expect([items.map(({ metric }) => metric.name), unreadable]).toEqual([['kept'], 3]);
  });

  it('costs only its attribute or field in a resource', () => {
    const list = `{"key":"pid","value":{"intValue":"none"}},${attribute('service.name', 'shop')}`;
    const { items, unreadable, warnings } = read(logs('{},{}', `{"droppedAttributesCount":-1,"attributes":[${list}]}`));
    expect(items.map(({ resource }) => plainAttributes(resource.attributes))).toEqual(
      Array(2).fill({ 'service.name': 'shop' }),
    );
    expect(unreadable).toBe(0);
    expect(warnings).toEqual([expect.stringContaining('its records kept: Resource.droppedAttributesCount at byte')]);
  });

  it('is counted, and not refused, when its record is the only one', () => {
    expect(read(logs('{"flags":"x"}'))).toMatchObject({ records: [], unreadable: 1 });
  });

  it('refuses a misshapen list only when nothing else can be delivered', () => {
    expect(() => read('{"resourceLogs":{}}')).toThrow('LogsData.resourceLogs at byte 16 is not an array');
    expect(read('{"resourceLogs":[{"scopeLogs":[7,{"logRecords":[{}]}]}]}')).toMatchObject({
      records: [{}],
      unreadable: 1,
    });
  });
});

describe('a body without records', () => {
  it.each(['', ' \r\n', '{}', '{"resourceLogs":[]}', '{"resourceLogs":null,"resourceSpans":[]}'])(
    'is an empty request: %j',
    (body) => expect(read(body)).toMatchObject({ records: [], unreadable: 0, warnings: [] }),
  );

  it('is counted and pointed to its path when it holds another signal', () => {
    const { records, unreadable, warnings } = read(spans('{},{}'));
    expect([records, unreadable]).toEqual([[], 2]);
    expect(warnings[0]).toBe('the body holds traces, not logs: send it to /v1/traces');
  });

  it.each(['{"message":"hello"}', '{"resourceLogs":[{"scopelogs":[]}]}'])('is warned about: %s', (body) => {
    expect(read(body).warnings).toEqual(['the body holds only unknown fields, and no records']);
  });
});

describe('refusals', () => {
  it.each([
    ['[]', "at byte 0: expected an object, found '['"],
    ['{"resourceLogs":[', 'at byte 17: expected a value, but the data ends'],
    ['{"resourceLogs":[],}', "at byte 19: expected a string in double quotes, found '}'"],
    ['{"a" 1}', "at byte 5: expected ':', found '1'"],
    ['{"a":tru}', "at byte 5: expected a value, found 't'"],
    ['{"a":"b', 'at byte 5: the string that begins here never ends'],
    ['{}{}', "at byte 2: expected the end of the data, found '{'"],
    ['\x1f\x8b', 'at byte 0: expected an object, found byte 0x1f'],
    [logs('{"eventName":"\\x"}'), 'at byte 74: a backslash begins no valid escape'],
    [`{"a":${'['.repeat(100_000)}`, 'brackets are nested more than 256 deep'],
  ])('says where and why for body %#', (body, message) => {
    expect(() => read(body)).toThrow(Malformed);
    expect(() => read(body)).toThrow(message);
  });

  it('refuses every prefix of a body', () => {
    const body = logs(`{"flags":1,"body":{"doubleValue":1.5},"attributes":[${attribute('é', '\\u00e9')}]}`);
    const bytes = Buffer.from(body);
    for (let end = 1; end < bytes.length; end++) {
      expect(() => decodeJson('logs', bytes.subarray(0, end))).toThrow(Malformed);
    }
  });

  it.each([
    ['arrays', '{"arrayValue":{"values":[', 'null', ']}}'],
    ['maps', '{"kvlistValue":{"values":[{"key":"k","value":', '{"stringValue":"v"}', '}]}}'],
    ['maps in another order', '{"kvlistValue":{"values":[{"value":', '{}', ',"key":"k"}]}}'],
  ])('takes %s nested to the limit, and no deeper', (_, open, innermost, close) => {
    const nested = (depth) => `${open.repeat(depth - 1)}${innermost}${close.repeat(depth - 1)}`;
    const exemplar = (depth) => `{"filteredAttributes":[{"key":"k","value":${nested(depth)}}]}`;
    const body = (depth) => Buffer.from(metrics(`{"sum":{"dataPoints":[{"exemplars":[${exemplar(depth)}]}]}}`));
    expect(decodeJson('metrics', body(MAX_DEPTH)).payload.count).toBe(1);
    expect(() => decodeJson('metrics', body(MAX_DEPTH + 1))).toThrow('values are nested more than 32 deep');
  });

  it.each(['{}', '7'])('takes records up to the limit, and no more: %s', (record) => {
    const body = (count) => Buffer.from(logs(Array(count).fill(record)));
    const { payload, unreadable } = decodeJson('logs', body(MAX_RECORDS));
    expect(payload.count + unreadable).toBe(MAX_RECORDS);
    expect(() => decodeJson('logs', body(MAX_RECORDS + 1))).toThrow(TooLarge);
  });

  it('refuses more attributes in one list than it can compare', () => {
    expect(() => read(logs(`{"attributes":[${'{},'.repeat(MAX_ATTRIBUTES)}{}]}`))).toThrow(TooLarge);
  });

  it('refuses more UTF-16 than it can convert', () => {
    expect(() => read(Buffer.from('\ufeff{}'.padEnd(3 << 20), 'utf16le'))).toThrow('must be UTF-8');
  });

  it('refuses a body that repairs would grow past the limit', () => {
    const [before, after] = logs('{"eventName":"|"}').split('|');
    const body = Buffer.concat([Buffer.from(before), Buffer.alloc(11 << 20, 0xff), Buffer.from(after)]);
    expect(() => decodeJson('logs', body)).toThrow(TooLarge);
  });
});

describe('buffers', () => {
  it('orders the fields of a record that fills most of its body', () => {
    const text = 'x'.repeat(2 << 20);
    const body = (record) => decodeJson('logs', Buffer.from(logs(record))).payload.bytes;
    const sorted = body(`{"severityText":"a","eventName":"${text}"}`);
    expect(Buffer.compare(body(`{"eventName":"${text}","severityText":"a"}`), sorted)).toBe(0);
  });

  it('writes over a body only when it may, and only where the records fit', () => {
    const zeros = Array(100).fill(0);
    const longer = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"histogram":{"dataPoints":[{"explicitBounds":[${zeros}]}]}}]}]}]}`;
    for (const [signal, text, fits] of [
      ['logs', logs('{"eventName":"a"}'), true],
      ['metrics', longer, false],
    ]) {
      const body = new TextEncoder().encode(text);
      const { bytes } = decodeJson(signal, body).payload;
      expect(new TextDecoder().decode(body)).toBe(text);
      const reused = decodeJson(signal, body, true).payload.bytes;
      expect([reused, reused.buffer === body.buffer]).toEqual([bytes, fits]);
    }
  });

  it('leaves an earlier payload as it was', () => {
    const { payload } = decodeJson('logs', Buffer.from(logs('{"eventName":"first"}')));
    read(logs('{"eventName":"other"}'));
    expect(flatten(decode('logs', payload.bytes))[0].record).toEqual({ event_name: 'first' });
  });
});
