/** What all sinks that speak HTTP have in common. */
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { startBackend } from '../../test/support/backend.ts';
import { logEvent, openSink, problemsOf } from '../../test/support/open-sink.ts';
import { Variables } from '../topology/variables.ts';
import datadog from './datadog/index.ts';
import http from './http/index.ts';
import opensearch from './opensearch/index.ts';
import otlp from './otlp/index.ts';
import s3 from './s3/index.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());

const BUCKET = { bucket: 'archive', access_key_id: 'AKID', secret_access_key: 'shh' };

describe.each([
  ['otlp', otlp, (url) => ({ url })],
  ['http', http, (url) => ({ url })],
  ['s3', s3, (endpoint) => ({ endpoint, ...BUCKET })],
  ['opensearch', opensearch, (hosts) => ({ hosts })],
  ['datadog', datadog, (url) => ({ url, api_key: 'key' })],
])('the %s sink', (_, type, specOf) => {
  const send = (spec, env = {}) => openSink(type, { ...specOf(backend.url), ...spec }, env).send(logEvent('a'));

  it.each([500, 413])('rejects on a %i that is among its reject_statuses', async (status) => {
    backend.answer({ status });
    expect((await send({ reject_statuses: [status] })).failure?.kind).toBe('reject');
  });

  it('needs the binding that it sends via, and no public address', () => {
    const { needsDeltas: _, ...traits } = type.traits(type.spec.parse({ ...specOf('http://private'), via: 'VPC' }));
    expect(traits).toEqual({ bindings: ['VPC'] });
  });

  it('sends nothing when via names something that is no service', async () => {
    const { failure } = await send({ via: 'VPC' }, { VPC: 'a variable' });
    expect(failure).toMatchObject({ kind: 'retry', detail: 'VPC is not a service or VPC binding' });
    expect(backend.requests).toEqual([]);
  });

  it("sets x-real-ip, so that Cloudflare does not put the visitor's address there", async () => {
    await send({});
    expect(backend.requests[0].headers['x-real-ip']).toBe('0.0.0.0');
  });

  it.each(['tok3n', 'a-long-tok3n', 'tok3n%2Fin%20code'])('hides the token %s of its path', async (token) => {
    const echo = (path: string) => (token.length < 7 ? path : `${decodeURIComponent(path)} ${path.split('/')[2]}`);
    backend.answer(({ path }) => ({ status: 404, body: `no route ${path} ${echo(path)}` }));
    const { failure } = await send(specOf(`${backend.url}/in/${token}`));
    expect(failure?.detail).toContain('no route [hidden]');
    expect(failure?.detail).not.toContain('tok3n');
  });
});

it('reject_statuses adds to 400 and 422, and takes only statuses of failure', async () => {
  backend.answer({ status: 400 });
  const { failure } = await openSink(otlp, { url: backend.url, reject_statuses: [500] }).send(logEvent('a'));
  expect(failure?.kind).toBe('reject');
  expect(problemsOf(otlp, { url: backend.url, reject_statuses: [200] })).toHaveLength(1);
});

it('partial_statuses makes a refusal final, counts its records and tells only the operator why', async () => {
  backend.answer({ status: 400, body: 'entry too far behind' });
  const sink = openSink(otlp, { url: backend.url, partial_statuses: [400] });
  const { failure, leftOut, warnings } = await sink.send(logEvent('a', 'b'));
  expect({ failure, leftOut }).toEqual({ failure: undefined, leftOut: { partly_rejected: 2 } });
  expect([warnings.join().includes('behind'), sink.complaints.join().includes('behind')]).toEqual([false, true]);
});

it('a token in the path does not reach the client through partial_success', async () => {
  backend.answer(({ path }) => ({
    body: { partialSuccess: { rejectedLogRecords: 1, errorMessage: `old metrics at ${path}` } },
  }));
  const { warnings } = await openSink(otlp, { url: `${backend.url}/tok3n` }).send(logEvent('a'));
  expect(warnings).toEqual(['the destination rejected records: old metrics at [hidden]/v1/logs']);
});

it("the token of a cluster's second host is hidden too", async () => {
  backend.answerNext({ fault: 'reset' }, ({ path }) => ({ status: 404, body: path }));
  const sink = openSink(opensearch, { hosts: [`${backend.url}/first`, `${backend.url}/tok3n`] });
  expect((await sink.send(logEvent('a'))).failure?.detail).toContain('[hidden]/_bulk');
});

it("a variable's URL has the tokens of its path and query masked, and its plain words left", () => {
  const ignore = () => {};
  const env = { URL: 'https://example.test/telemetry/s3cr3t-t0ken?key=an0ther%20one' };
  const variables = new Variables(env, false, ignore, ignore);
  variables.resolve('${env:URL}', []);
  expect(variables.mask('/telemetry/s3cr3t-t0ken an0ther one')).toBe('/telemetry/${env:URL} ${env:URL}');
});
