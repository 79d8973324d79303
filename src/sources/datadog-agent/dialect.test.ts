import { describe, expect, test } from 'vitest';
import {
  LOGS,
  read,
  receive,
  SERIES,
  SKETCHES,
  series,
  sketches,
  TRACES,
  traces,
} from '../../../test/support/datadog.ts';
import { INDEXED_TRACER, LOG, RATE, SKETCH, TRACER } from '../../../test/support/datadog-samples.ts';
import { plainAttributes, plainValue } from '../../../test/support/telemetry.ts';
import { Malformed } from '../../otlp/limits.ts';
import { dialect } from './dialect.ts';

const hex = (id) => Buffer.from(id ?? []).toString('hex');

describe('logs', () => {
  test('service, host, status and tags land in the usual places', () => {
    const [record] = read(LOGS, [LOG]).records;
    expect(record).toMatchObject({
      body: { string_value: 'payment failed' },
      severity_text: 'error',
      severity_number: 17,
      time_unix_nano: 1_700_000_000_123_000_000n,
    });
    expect(record.attributes).toEqual({});
    expect(record.resource).toEqual({
      'service.name': 'checkout',
      'host.name': 'web-1',
      'datadog.log.source': 'nodejs',
      'deployment.environment.name': 'prod',
      'service.version': '1.4',
      'k8s.pod.name': 'checkout-7d',
      team: ['pay', 'risk'],
      canary: '',
    });
  });

  test('other fields become attributes, with their types and every digit', () => {
    const body =
      '{"message":"m","id":9007199254740993,"http":{"ok":false,"ms":[1.5,null]},"status":404,"timestamp":"x"}';
    expect(read(LOGS, body).records[0].attributes).toEqual({
      id: 9007199254740993n,
      http: { ok: false, ms: [1.5, null] },
      status: 404n,
      timestamp: 'x',
    });
  });

  test('an unsigned id that is written as a number keeps its digits', () => {
    const { records, warnings } = read(LOGS, '{"dd.trace_id":13088165645273925489}');
    expect([records[0].attributes, warnings]).toEqual([{ 'dd.trace_id': '13088165645273925489' }, []]);
  });

  test('the query adds tags to every log, and gives a service to those without one', () => {
    const { records } = read(`${LOGS}?ddtags=a:1&service=q`, [{ ddtags: 'b:2' }, { service: 'own' }]);
    expect(records.map(({ resource }) => resource)).toEqual([
      { 'service.name': 'q', a: '1', b: '2' },
      { 'service.name': 'own', a: '1' },
    ]);
  });

  test("the Agent's connectivity check is no record", () => {
    expect(read(LOGS, '{}')).toEqual({ records: [], unreadable: 0, warnings: [] });
  });

  test('a BOM, CRLF and one object per line read like an array', () => {
    const { records } = read(LOGS, '\ufeff{"message":"a"}\r\n\r\n{"message":"b"}\r\n', 'text/plain');
    expect(records.map(({ body }) => plainValue(body))).toEqual(['a', 'b']);
  });

  test('a log that is no object or holds too many values is counted, and its neighbours are delivered', () => {
    const crowded = [{ list: new Array(70_000).fill(0) }, { ddtags: 'a,'.repeat(70_000) }];
    const { records, unreadable, warnings } = read(LOGS, [LOG, 7, ...crowded, LOG]);
    expect([records.length, unreadable]).toEqual([2, 3]);
    expect(warnings).toEqual([expect.stringMatching(/^3 unreadable records left out: .* is not an object$/)]);
  });

  test('keys that differ only in half a surrogate pair become one, with a warning', () => {
    const { records, warnings } = read(LOGS, '{"\\ud800":1,"\\ud801":2}');
    expect(records[0].attributes).toEqual({ '\ufffd': 2n });
    expect(warnings).toHaveLength(2);
  });

  test('values may nest 32 deep and no deeper', () => {
    const nested = (depth) => `{"a":${'['.repeat(depth - 1)}1${']'.repeat(depth - 1)}}`;
    expect(read(LOGS, nested(32)).records).toHaveLength(1);
    expect(() => receive(LOGS, nested(33))).toThrow(/nested more than 32 deep/);
  });
});

describe('series', () => {
  test('a rate becomes the delta sum that it was worked out from', () => {
    const [point] = read(SERIES, series(RATE)).records;
    expect(point).toMatchObject({
      metric: { name: 'cart.added', unit: 'item', sum: { aggregation_temporality: 1 } },
      as_double: 5,
      start_time_unix_nano: 1_700_000_000_000_000_000n,
      time_unix_nano: 1_700_000_010_000_000_000n,
    });
    expect(point.resource).toEqual({
      'host.name': 'web-1',
      'service.name': 'checkout',
      'deployment.environment.name': 'prod',
    });
    expect(point.attributes).toEqual({ 'datadog.resource.device': 'eth0', url: 'http://shop/a' });
  });

  test('a count is a delta sum, and anything without a way to be one a gauge', () => {
    const list = [{ type: 1 }, { type: 3 }, { type: 0 }, { type: 2, interval: 0 }].map((one) => ({ ...RATE, ...one }));
    expect(read(SERIES, series(...list)).records.map(({ metricKind, as_double }) => [metricKind, as_double])).toEqual([
      ['sum', 0.5],
      ['gauge', 0.5],
      ['gauge', 0.5],
      ['gauge', 0.5],
    ]);
  });

  test('both JSON versions give what protobuf gives, labelled or not', () => {
    const expected = read(SERIES, series(RATE));
    const v1 = {
      ...RATE,
      resources: null,
      host: 'web-1',
      device: 'eth0',
      type: 'rate',
      points: [[1_700_000_010, 0.5]],
    };
    expect(read(SERIES, { series: [RATE] })).toEqual(expected);
    expect(read('/api/v1/series', { series: [v1] }, 'text/json')).toEqual(expected);
    expect(read(SERIES, { series: [RATE] }, '')).toEqual(expected);
    expect(read(SERIES, series(RATE), '')).toEqual(expected);
  });

  test('a type may be spelled as a number or a name, and an unknown one is a gauge with a warning', () => {
    const { records, warnings } = read(SERIES, { series: ['1', 'Count', 'meter'].map((type) => ({ ...RATE, type })) });
    expect(records.map(({ metricKind }) => metricKind)).toEqual(['sum', 'sum', 'gauge']);
    expect(warnings).toEqual(['a series of an unknown type was taken for a gauge']);
  });

  test('a bad point costs itself, and a bad series its points', () => {
    const points = [RATE.points[0], { value: 1, timestamp: 1_700_000_010_000 }];
    const list = [{ ...RATE, points }, { ...RATE, metric: '', points }, RATE];
    for (const body of [series(...list), { series: list }]) {
      const { records, unreadable, warnings } = read(SERIES, body);
      expect([records.length, unreadable]).toEqual([2, 3]);
      expect(warnings[0]).toContain('a timestamp is not in seconds');
    }
  });

  test('broken framing inside one series spares the others', () => {
    const body = Buffer.concat([series(RATE), Uint8Array.of(0x0a, 2, 0x12, 0x7f), series(RATE)]);
    const { records, unreadable, warnings } = read(SERIES, body);
    expect([records.length, unreadable]).toEqual([2, 1]);
    expect(warnings[0]).toMatch(/invalid protobuf at byte \d+: the data ends inside a field/);
  });

  test('a body in another format is refused, not taken for an empty one', () => {
    expect(() => receive(SERIES, Uint8Array.of(0x1a, 0))).toThrow(Malformed);
    expect(() => receive(SERIES, { metrics: [RATE] })).toThrow(/expected "series"/);
  });
});

describe('sketches', () => {
  test('each bin lands in the bucket that holds its value', () => {
    const [point] = read(SKETCHES, sketches(SKETCH)).records;
    expect(point).toMatchObject({ count: 8n, sum: 202, min: -2, max: 100, zero_count: 1n, scale: 6 });
    expect(point.metric.exponential_histogram).toEqual({ aggregation_temporality: 1 });
    expect(point.resource).toEqual({ 'host.name': 'web-1', 'service.name': 'checkout' });
    const near = (value) => expect.toSatisfy((bound) => Math.abs(bound / value - 1) < 0.02);
    const filled = ({ offset = 0, bucket_counts }) =>
      bucket_counts.flatMap((count, i) => (count > 0n ? [[2 ** ((offset + i + 1) / 64), count]] : []));
    expect(filled(point.negative)).toEqual([[near(2), 1n]]);
    expect(filled(point.positive)).toEqual([
      [near(1), 4n],
      [near(100), 2n],
    ]);
  });

  test('bins that lie far apart lower the scale instead of filling memory', () => {
    const [point] = read(SKETCHES, sketches({ ...SKETCH, points: [{ k: [1, 32_767], n: [1, 1] }] })).records;
    expect(point.scale).toBe(1);
    expect(point.positive.bucket_counts.length).toBeLessThanOrEqual(2048);
  });

  test('a sketch whose bins and counts do not pair up is counted', () => {
    const { records, unreadable } = read(SKETCHES, sketches({ ...SKETCH, points: [{ k: [1] }, ...SKETCH.points] }));
    expect([records.length, unreadable]).toEqual([1, 1]);
  });
});

describe('traces', () => {
  test('spans get whole trace ids, kinds, statuses, links and events', () => {
    const [query, request] = read(TRACES, traces({ host: 'agent', tracers: [TRACER] })).records;
    expect([query, request].map(({ trace_id }) => hex(trace_id))).toEqual([
      '6553f10000000000fffffffffffffffe',
      '6553f10000000000fffffffffffffffe',
    ]);
    expect(hex(query.parent_span_id)).toBe(hex(request.span_id));
    expect(query.resource).toEqual({
      'service.name': 'postgres',
      'host.name': 'web-1',
      'deployment.environment.name': 'prod',
      'service.version': '1.4',
      'container.id': 'c0ffee',
      'telemetry.sdk.language': 'go',
      '_dd.tags.container': 'pod_name:checkout-7d',
    });
    expect(request).toMatchObject({
      name: 'http.request',
      kind: 2,
      end_time_unix_nano: 1_700_000_000_000_001_500n,
      status: { code: 2, message: 'boom' },
      resource: { 'service.name': 'checkout', 'deployment.environment.name': 'canary' },
      attributes: { 'resource.name': 'GET /cart', 'span.type': 'web', 'http.status_code': 500, '_dd.origin': 'rum' },
      links: [{ trace_state: 'dd=s:1', flags: 1 }],
    });
    expect(hex(request.links[0].trace_id)).toBe('00000000000000080000000000000007');
    expect(plainAttributes(request.events[0].attributes)).toEqual({ lines: [-3n, 'x'] });
  });

  test('the format with a string table gives the same spans', () => {
    expect(read(TRACES, traces({ indexed: [INDEXED_TRACER] }))).toEqual(read(TRACES, traces({ tracers: [TRACER] })));
  });

  test("a tracer without a host or an environment has the Agent's", () => {
    const tracers = [{ chunks: [{ spans: [{ span_id: 1 }] }] }];
    expect(read(TRACES, traces({ host: 'agent', env: 'dev', tracers })).records[0].resource).toEqual({
      'host.name': 'agent',
      'deployment.environment.name': 'dev',
    });
  });

  test('a span that points outside the string table is counted', () => {
    const indexed = [{ strings: ['', 'a'], chunks: [{ spans: [{ name: 1 }, { name: 2 }] }] }];
    const { records, warnings } = read(TRACES, traces({ indexed }));
    expect(records.map(({ name }) => name)).toEqual(['a']);
    expect(warnings).toEqual(['1 unreadable record left out: string 2 is not in a table of 2']);
  });

  test('a format that is not decoded gets 404', () => {
    expect(() => receive(TRACES, Uint8Array.of(0x1a, 0))).toThrow(expect.objectContaining({ status: 404 }));
  });
});

describe('statuses', () => {
  const answer = (path, status) =>
    dialect.open(dialect.routes[path], new Request('http://127.0.0.1/')).refuse(status, 'why').status;

  test('what should be retried gets a status on which the Agent keeps its data', () => {
    expect([LOGS, SERIES, SKETCHES, TRACES].map((path) => [answer(path, 429), answer(path, 503)])).toEqual([
      [429, 503],
      [429, 503],
      [429, 503],
      [503, 503],
    ]);
  });

  test('what will never succeed gets a status on which the Agent gives up', () => {
    expect([400, 413, 415, 422].map((status) => answer(LOGS, status))).toEqual([400, 413, 400, 400]);
  });
});

test('a body on the path of sketches that holds none is warned about', () => {
  expect(receive(SKETCHES, Uint8Array.of(0x7a, 1, 0)).warnings).toEqual([expect.stringContaining('unknown fields')]);
});
