/** The `otlp` source in workerd: paths, content types, encodings and limits. */
import { request } from 'node:http';
import { deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { encodeJson } from '../../src/otlp/json/encode.ts';
import { startBackend } from '../support/backend.ts';
import { readAnswer } from '../support/client.ts';
import { encode, flatten, payloadOf } from '../support/oracle.ts';
import { inWorkerd } from '../support/runtime.ts';
import { attributes, log, logs, metrics, span, traces } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const MIB = 1024 * 1024;
const DATA = logs([log('hello', { n: 1 })]);
const PROTOBUF = encode('logs', DATA);
const JSON_TEXT = encodeJson(payloadOf('logs', DATA));
const LIMITER = { per: 'ip', binding: 'LIMITER' };

let backend;
let weir;

beforeAll(async () => {
  backend = await startBackend();
  const sources = [
    { name: 'root', type: 'otlp' },
    { name: 'small', type: 'otlp', spec: { path: '/small', max_body_bytes: '1KiB' } },
    { name: 'medium', type: 'otlp', spec: { path: '/medium', max_body_bytes: 100_000 } },
    { name: 'limited', type: 'otlp', spec: { path: '/limited', rate_limit: inWorkerd ? LIMITER : [] } },
    { name: 'address', type: 'otlp', spec: { path: '/address' } },
  ];
  const sinks = [{ name: 'out', type: 'otlp', spec: { url: backend.url } }];
  const stages = [
    { name: 'who', type: 'transform', spec: { steps: [{ set: 'body', value: "request.ip + ' ' + request.country" }] } },
  ];
  const streams = [
    { name: 'main', source: ['root', 'small', 'medium', 'limited'], sinks },
    { name: 'address', source: 'address', stages, sinks },
  ];
  weir = await startWeir({ sources, streams }, { ratelimits: { LIMITER: { simple: { limit: 2, period: 60 } } } });
});
afterAll(() => Promise.all([weir?.stop(), backend.close()]));
beforeEach(() => backend.reset());

const send = async (body, headers = {}, path = '/v1/logs') =>
  readAnswer(await weir.fetch(path, { method: 'POST', body: Buffer.from(body), headers }));

/** One frame of raw blocks, which is all that zstd needs to be valid. Node 20 has no encoder. */
function zstd(bytes) {
  const header = Buffer.alloc(3);
  header.writeUIntLE((bytes.length << 3) | 1, 0, 3);
  return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x58]), header, bytes]);
}

test('all three signals and all five metric types arrive as they were sent, in either encoding', async () => {
  const point = { time_unix_nano: 1766620800123456789n, attributes: attributes({ a: 'b' }) };
  const kinds = {
    gauge: { data_points: [{ ...point, as_int: -3n }] },
    sum: { data_points: [{ ...point, as_double: 0 }], is_monotonic: true, aggregation_temporality: 2 },
    histogram: { data_points: [{ ...point, count: 3n, bucket_counts: [1n, 2n], explicit_bounds: [0.5] }] },
    exponential_histogram: { data_points: [{ ...point, scale: -2, positive: { offset: -1, bucket_counts: [4n] } }] },
    summary: { data_points: [{ ...point, quantile_values: [{ quantile: 0.5, value: 2 }] }] },
  };
  const all = {
    logs: DATA,
    traces: traces([span('s', { a: 1 })]),
    metrics: metrics(Object.entries(kinds).map(([name, data]) => ({ name, [name]: data }))),
  };
  for (const [signal, data] of Object.entries(all)) {
    expect((await weir.post(signal, data)).status).toBe(200);
    expect(
      (await send(encodeJson(payloadOf(signal, data)), { 'content-type': 'application/json' }, `/v1/${signal}`)).status,
    ).toBe(200);
    expect(backend.records(signal)).toEqual([...flatten(data), ...flatten(data)]);
  }
});

describe('gives the same output as the clean form', () => {
  const typed = (type) => ({ 'content-type': type });
  const packed = (encoding) => ({ ...typed('application/x-protobuf'), 'content-encoding': encoding });
  const halves = [PROTOBUF.subarray(0, 9), PROTOBUF.subarray(9)];

  test.each([
    ['a content type in capitals, with parameters', JSON_TEXT, typed('Application/JSON; charset=utf-8')],
    ['application/protobuf', PROTOBUF, typed('application/protobuf')],
    ['a beacon', JSON_TEXT, typed('text/plain;charset=UTF-8')],
    ['protobuf with no content type', PROTOBUF, {}],
    ['JSON with no content type', `\uFEFF\n${JSON_TEXT}`, {}],
    ['gzip', gzipSync(PROTOBUF), packed('GZIP')],
    ['gzip in several members', Buffer.concat(halves.map((half) => gzipSync(half))), packed('gzip')],
    ['gzip from a beacon, which cannot label it', gzipSync(JSON_TEXT), typed('text/plain')],
    ['zlib deflate', deflateSync(PROTOBUF), packed('deflate')],
    ['raw deflate', deflateRawSync(PROTOBUF), packed('deflate')],
    ['zstd', zstd(PROTOBUF), packed('zstd')],
    ['zstd in several frames', Buffer.concat(halves.map(zstd)), packed('zstd')],
    ['deflate in several streams', Buffer.concat(halves.map((half) => deflateSync(half))), packed('deflate')],
    ['identity', PROTOBUF, packed('identity')],
    ['a trailing slash', PROTOBUF, {}, '/v1/logs/'],
    ['a doubled slash', PROTOBUF, {}, '//small//v1/logs'],
  ])('%s', async (_, body, headers, path?) => {
    expect(await send(body, headers, path)).toMatchObject({ status: 200, message: '' });
    expect(backend.requests.map((received) => new Uint8Array(received.body))).toEqual([PROTOBUF]);
  });

  test('unlabelled protobuf that starts like JSON', async () => {
    const sized = Array.from({ length: 200 }, (_, n) => encode('logs', logs([log('x'.repeat(n))])));
    const body = sized.find((bytes) => bytes[1] === '{'.charCodeAt(0));
    expect((await send(body)).headers.get('content-type')).toBe('application/x-protobuf');
    expect(backend.records('logs')).toHaveLength(1);
  });

  test('a body in chunks, with no length', async () => {
    const body = new Blob([PROTOBUF]).stream();
    expect((await weir.fetch('/v1/logs', { method: 'POST', body, duplex: 'half' })).status).toBe(200);
    expect(backend.records('logs')).toHaveLength(1);
  });
});

test.each([
  ['', 'application/x-protobuf'],
  ['', 'application/json'],
  ['{}', 'application/json'],
])('the empty request %j as %s is answered 200 in its own encoding, and calls no sink', async (body, type) => {
  const answer = await send(body, { 'content-type': type });
  expect([answer.status, answer.message, answer.headers.get('content-type'), backend.requests]).toEqual([
    200,
    '',
    type,
    [],
  ]);
});

test.each([
  [400, /at byte \d+.*needs \d+ bytes/, PROTOBUF.subarray(0, -3), { 'content-type': 'application/x-protobuf' }],
  [400, /byte \d+/, JSON_TEXT.slice(0, -3), { 'content-type': 'application/json' }],
  [400, /not valid gzip/, gzipSync(PROTOBUF).subarray(0, -12), { 'content-encoding': 'gzip' }],
  [400, /not valid gzip/, PROTOBUF, { 'content-encoding': 'gzip' }],
  [400, /not valid gzip/, Buffer.concat([gzipSync(PROTOBUF), PROTOBUF]), { 'content-encoding': 'gzip' }],
  [400, /not valid gzip/, Buffer.concat([gzipSync(PROTOBUF), Buffer.of(0), gzipSync(PROTOBUF)]), {}],
  [400, /not valid zstd/, zstd(PROTOBUF).subarray(0, -5), { 'content-encoding': 'zstd' }],
  [400, /not valid deflate/, deflateRawSync(PROTOBUF).subarray(0, 20), { 'content-encoding': 'deflate' }],
  [404, /\/v1\/logs, \/v1\/metrics, \/v1\/traces, \/small\/v1\/logs/, PROTOBUF, {}, '/v1/traces/v1/logs'],
  [413, /limit of 1024 bytes;/, Buffer.alloc(1025), {}, '/small/v1/logs'],
  [413, /once decompressed/, gzipSync(Buffer.alloc(1025)), { 'content-encoding': 'gzip' }, '/small/v1/logs'],
  [
    413,
    /once decompressed/,
    Buffer.from('28b52ffd0058833e0078', 'hex'),
    { 'content-encoding': 'zstd' },
    '/small/v1/logs',
  ],
  [
    413,
    /more than 250000 records/,
    `{"resourceLogs":[{"scopeLogs":[{"logRecords":[${'{},'.repeat(250_000)}{}]}]}]}`,
    {},
  ],
  [415, /content type "text\/xml"/, PROTOBUF, { 'content-type': 'text/xml' }],
  [415, /content encoding "br"/, PROTOBUF, { 'content-encoding': 'br' }],
])('%i says %s, and nothing is delivered', async (status, message, body, headers, path?) => {
  expect(await send(body, headers, path)).toMatchObject({ status, message: expect.stringMatching(message) });
  expect(backend.requests).toEqual([]);
});

test('another method gets 405, and /healthz 200', async () => {
  const wrong = await weir.fetch('/v1/logs');
  expect([wrong.status, wrong.headers.get('allow'), (await weir.fetch('/healthz')).status]).toEqual([405, 'POST', 200]);
});

test('a client that is still sending a body over the limit gets its 413', async () => {
  for (let i = 0; i < 5; i++) expect((await send(Buffer.alloc(21 * MIB))).status).toBe(413);
});

test('a body over the limit is refused on its declared length alone', async () => {
  const status = await new Promise((resolve, reject) => {
    const sending = request(
      `${weir.url}/v1/logs`,
      { method: 'POST', headers: { 'content-length': 100 * MIB } },
      (response) => {
        resolve(response.statusCode);
        sending.destroy();
      },
    );
    sending.on('error', reject).flushHeaders();
  });
  expect(status).toBe(413);
});

test('a request of nearly 20 MiB is delivered whole', async () => {
  const one = encode('logs', logs([log('x'.repeat(MIB - 100))]));
  const body = Buffer.concat(Array(20).fill(one));
  expect((await send(body)).status).toBe(200);
  expect(Buffer.concat(backend.requests.map((request) => request.body)).equals(body)).toBe(true);
});

test('the front overwrites the address and the place that a client claims', async () => {
  const headers = { 'cf-connecting-ip': '203.0.113.9', 'mf-cf-blob': '{"country":"AQ"}' };
  await weir.post('logs', DATA, { path: '/address', headers });
  expect(backend.records('logs')[0].record.body.string_value).toBe('127.0.0.1 ');
});

test("the platform's limiter is used where one is configured", async () => {
  // Its window follows the wall clock, so one may end among these requests.
  const answers = [];
  for (let i = 0; i < 5; i++) answers.push(await weir.post('logs', DATA, { path: '/limited' }));
  expect(answers[0].status).toBe(200);
  expect(answers.find(({ status }) => status === 429)?.headers.get('retry-after')).toBe('10');
});

test.for([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
])('a %s body is taken up to the very limit, and no further', async ([encoding, pack]) => {
  const overhead = encode('logs', logs([log('x'.repeat(90_000))])).length - 90_000;
  const statuses = [];
  for (const size of [90_000, 100_000, 100_001]) {
    const body = pack(encode('logs', logs([log('x'.repeat(size - overhead))])));
    const headers = { 'content-encoding': encoding };
    statuses.push((await weir.fetch('/medium/v1/logs', { method: 'POST', body, headers })).status);
  }
  expect(statuses).toEqual([200, 200, 413]);
});
