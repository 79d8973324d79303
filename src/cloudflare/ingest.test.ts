/** What only the platform can cause: here the control plane, the bindings and the connection are stand-ins. */
import { expect, test, vi } from 'vitest';
import { topologyText } from '../../test/support/client.ts';
import { useFakeClock } from '../../test/support/fake-clock.ts';
import { createWorker } from '../create-worker.ts';
import { wait } from '../pipeline/wait.ts';

vi.mock('cloudflare:sockets', () => ({ connect: () => {} }));
useFakeClock();

const worker = createWorker({ topology: '' });
const BODY = JSON.stringify({ resourceLogs: [{ scopeLogs: [{ logRecords: [{ body: { stringValue: 'a' } }] }] }] });

function envOf(spec, variables, answerMs = 0) {
  const text = topologyText({ spec, filter: 'false', sinks: [{ name: 'out', type: 'debug' }] });
  const answer = { latest: { version: 1, digest: 'one', file: 'weir.yaml', text }, watched: [] };
  const fetch = async () => {
    if (answerMs > 0) await wait(answerMs);
    return Response.json(answer);
  };
  return { WEIR_CONTROL: { idFromName: String, get: () => ({ fetch }) }, ...variables };
}

const post = (env, init, waitUntil = () => {}) =>
  worker.fetch(new Request('http://weir/v1/logs', { method: 'POST', body: BODY, ...init }), env, { waitUntil });

test('a secret that changes under a running isolate is in force for the next request', async () => {
  const spec = { keys: [{ name: 'app', key: '${env:KEY}' }] };
  const status = async (KEY, offered) =>
    (await post(envOf(spec, { KEY }), { headers: { 'x-api-key': offered } })).status;
  expect([await status('old', 'old'), await status('new', 'old'), await status('new', 'new')]).toEqual([200, 401, 200]);
});

test('the same variables in another object share what the isolate keeps', async () => {
  const env = envOf({ rate_limit: { requests: 1, window: '1h' } }, { CASE: 'copied' });
  expect([(await post(env)).status, (await post({ ...env })).status]).toEqual([200, 429]);
});
