import { deflateSync, gzipSync } from 'node:zlib';
import { client, v1, v2 } from '@datadog/datadog-api-client';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { encodeAgent, LOGS, SERIES, SKETCHES, TRACES } from '../support/datadog.ts';
import { API_KEY, startIntake } from '../support/datadog-intake.ts';
import { INDEXED_TRACER, LOG, RATE, SKETCH } from '../support/datadog-samples.ts';
import { plainAttributes } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const AGENT_KEY = 'the-key-of-the-agents';
const backend = await startBackend();
const intake = await startIntake();
const weir = await startWeir(
  {
    sources: [{ name: 'agents', type: 'datadog_agent', spec: { keys: [{ name: 'fleet', key: AGENT_KEY }] } }],
    streams: [
      {
        name: 'main',
        source: 'agents',
        sinks: [
          { name: 'otlp', type: 'otlp', spec: { url: backend.url } },
          { name: 'datadog', type: 'datadog', spec: { url: intake.url, api_key: '${env:DD_API_KEY}' } },
        ],
      },
    ],
  },
  { env: { DD_API_KEY: API_KEY } },
);

afterAll(() => Promise.all([weir.stop(), backend.close(), intake.close()]));
beforeEach(() => {
  backend.reset();
  intake.reset();
});

/** A zstd frame of one stored block, since Node 20 cannot compress one. */
function zstd(body) {
  const bytes = Buffer.from(body);
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0, 0, 0]);
  head.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return Buffer.concat([head, bytes]);
}

const configuration = (key = AGENT_KEY) =>
  client.createConfiguration({
    baseServer: new client.BaseServerConfiguration(weir.url, {}),
    authMethods: { apiKeyAuth: key },
    zstdCompressorCallback: zstd,
  });

const post = (path, body, headers = {}) =>
  weir.fetch(path, { method: 'POST', body, headers: { 'dd-api-key': AGENT_KEY, ...headers } });

describe("Datadog's own client", () => {
  const logs = new v2.LogsApi(configuration());
  const item = { message: 'paid', service: 'checkout', hostname: 'web-1', additionalProperties: { status: 'warn' } };

  test.each([undefined, 'gzip', 'deflate'])('sends logs with the encoding %s', async (contentEncoding) => {
    await logs.submitLog({ body: [item], ddtags: 'env:prod', contentEncoding });
    const [{ resource, record }] = backend.records('logs');
    expect(record).toMatchObject({ body: { string_value: 'paid' }, severity_number: 13 });
    expect(plainAttributes(resource.attributes)).toEqual({
      'service.name': 'checkout',
      'host.name': 'web-1',
      'deployment.environment.name': 'prod',
    });
    expect(intake.content(LOGS)).toMatchObject([{ message: 'paid', status: 'warn', ddtags: 'env:prod' }]);
  });

  test.each([undefined, 'zstd1'])('sends v2 series with the encoding %s', async (contentEncoding) => {
    const series = { metric: 'jobs', type: 1, points: [{ timestamp: Math.floor(Date.now() / 1000), value: 3 }] };
    const answer = await new v2.MetricsApi(configuration()).submitMetrics({
      body: { series: [series] },
      contentEncoding,
    });
    expect(answer.errors).toEqual([]);
    expect(backend.records('metrics')).toMatchObject([{ kind: 'sum', record: { as_double: 3 } }]);
    expect(intake.content(SERIES)).toMatchObject([series]);
  });

  test('sends v1 series', async () => {
    const body = { series: [{ metric: 'load', host: 'web-1', points: [[1_700_000_000.5, 0.7]] }] };
    expect((await new v1.MetricsApi(configuration()).submitMetrics({ body })).status).toBe('ok');
    expect(backend.records('metrics')).toMatchObject([
      { kind: 'gauge', record: { as_double: 0.7, time_unix_nano: 1_700_000_000_500_000_000n } },
    ]);
  });

  test('learns whether its key is valid', async () => {
    expect((await new v1.AuthenticationApi(configuration()).validate()).valid).toBe(true);
    await expect(new v1.AuthenticationApi(configuration('wrong')).validate()).rejects.toMatchObject({ code: 403 });
  });

  test('delivers nothing with a wrong key', async () => {
    await expect(new v2.LogsApi(configuration('wrong')).submitLog({ body: [item] })).rejects.toMatchObject({
      code: 401,
    });
    expect(backend.requests).toEqual([]);
  });

  test('is told to retry when Datadog fails, and to give up when Datadog refuses the data', async () => {
    intake.answerNext({ status: 403, body: `no such key: ${API_KEY}` }, { status: 400 });
    await expect(logs.submitLog({ body: [item] })).rejects.toMatchObject({ code: 503 });
    await expect(logs.submitLog({ body: [item] })).rejects.toMatchObject({ code: 400 });
    await expect.poll(weir.output).toContain('check the credentials');
    expect(weir.output()).not.toContain(API_KEY);
  });
});

describe("requests like the Agent's", () => {
  test('its start-up checks pass, and deliver nothing', async () => {
    expect((await weir.fetch(`/api/v1/validate?api_key=${AGENT_KEY}`)).status).toBe(200);
    expect((await post(LOGS, '{}', { 'content-type': 'application/json' })).status).toBe(202);
    expect([...backend.requests, ...intake.requests]).toEqual([]);
  });

  test.each([
    [LOGS, 'logs', 1, 'zstd', zstd(JSON.stringify([LOG]))],
    [SERIES, 'metrics', 1, 'zstd', zstd(encodeAgent('SeriesPayload', { series: [RATE] }))],
    [SKETCHES, 'metrics', 1, 'deflate', deflateSync(encodeAgent('SketchPayload', { sketches: [SKETCH] }))],
    [TRACES, 'traces', 2, 'gzip', gzipSync(encodeAgent('TracePayload', { indexed: [INDEXED_TRACER] }))],
  ])('what it sends to %s reaches both sinks', async (path, signal, count, encoding, body) => {
    const type = path === LOGS ? 'application/json' : 'application/x-protobuf';
    expect((await post(path, body, { 'content-type': type, 'content-encoding': encoding })).status).toBe(202);
    expect(backend.records(signal)).toHaveLength(count);
    expect(intake.content(path)).toHaveLength(count);
  });

  test('an unreadable record is reported and counted', async () => {
    const answer = await post(LOGS, JSON.stringify([LOG, 7]));
    expect([answer.status, (await answer.json()).left_out]).toEqual([202, 1]);
    expect((await weir.counts('agents')).dropped).toEqual({ unreadable: 1 });
  });

  test.each(['/intake/', '/api/v1/check_run', '/api/v1/metadata', '/api/v0.2/stats', '/api/intake/metrics/v3/series'])(
    '%s is not decoded, and gets 404',
    async (path) => {
      const answer = await post(path, '{}');
      expect([answer.status, (await answer.json()).errors]).toEqual([404, [expect.stringContaining(SERIES)]]);
    },
  );
});
