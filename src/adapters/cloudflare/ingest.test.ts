/** What only the platform can cause: here the control plane, the bindings and the connection are stand-ins. */
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { topologyText } from '../../../test/support/client.ts';
import { pass, useFakeClock } from '../../../test/support/fake-clock.ts';
import { createWorker } from '../../create-worker.ts';
import { digestOf } from '../../runtime/versions.ts';
import { wait } from '../../util/wait.ts';

useFakeClock();

const worker = createWorker({ topology: '' });
const BODY = JSON.stringify({ resourceLogs: [{ scopeLogs: [{ logRecords: [{ body: { stringValue: 'a' } }] }] }] });

const tree = { width: 0, age: 0, deployed: { digests: [digestOf('')], time: 0 } };

function envOf(spec, variables, answerMs = 0) {
  const text = topologyText({ spec, filter: 'false', sinks: [{ name: 'out', type: 'debug' }] });
  const answer = { latest: { version: 1, digest: 'one', file: 'weir.yaml', text }, watched: [], tree };
  const fetch = async () => {
    if (answerMs > 0) await wait(answerMs);
    return Response.json(answer);
  };
  return { WEIR_CONTROL: { idFromName: String, get: () => ({ fetch }) }, ...variables };
}

const post = (env, init, waitUntil = () => {}) =>
  worker.fetch(new Request('http://weir/v1/logs', { method: 'POST', body: BODY, ...init }), env, { waitUntil });

// The first request of all loads the engine, and needs the real clock for that.
beforeAll(() => post(envOf({}, { CASE: 'first' })));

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

test('with no topology in force, a preflight passes, so that the page can read the 503', async () => {
  const env = {
    WEIR_CONTROL: { idFromName: String, get: () => ({ fetch: async () => Response.json({ watched: [], tree }) }) },
  };
  const headers = { origin: 'https://shop.example' };
  const preflight = await post(env, { method: 'OPTIONS', body: null, headers });
  const answer = await post(env, { headers });
  expect([preflight, answer].map((each) => [each.status, each.headers.get('access-control-allow-origin')])).toEqual([
    [204, headers.origin],
    [503, headers.origin],
  ]);
});

/**
 * Sends a whole body and closes at once. As in workerd, what has not been read by then is lost, and
 * only what `waitUntil` holds goes on.
 */
async function beacon(env) {
  const client = new AbortController();
  const body = new ReadableStream(
    {
      pull(controller) {
        client.signal.throwIfAborted();
        controller.enqueue(new TextEncoder().encode(BODY));
        controller.close();
      },
    },
    { highWaterMark: 0 },
  );
  const kept = [];
  post(env, { body, duplex: 'half', signal: client.signal }, (work) => kept.push(work));
  await pass();
  client.abort();
  const keptAtClose = kept.at(-1);
  await pass(100);
  return (await keptAtClose)?.status;
}

test('a page that closes while the isolate asks for the topology is still delivered', async () => {
  expect(await beacon(envOf({ on_disconnect: 'deliver' }, { CASE: 'idle' }, 100))).toBe(200);
});

test("so is one that closes while the platform's rate limiter is asked", async () => {
  const LIMIT = { limit: async () => ({ success: await wait(100) }) };
  const env = envOf({ on_disconnect: 'deliver', rate_limit: { binding: 'LIMIT' } }, { LIMIT });
  await worker.fetch(new Request('http://weir/healthz'), env, { waitUntil: () => {} });
  expect(await beacon(env)).toBe(200);
});

test('what nobody foresaw is answered 503 with Retry-After, on every path', async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const env = envOf({}, { WEIR_ADMIN_TOKEN: 'token' });
  const get = (path, waitUntil = () => {}) =>
    worker.fetch(new Request(`http://weir${path}`, { headers: { authorization: 'Bearer token' } }), env, { waitUntil });
  const used = new Request('http://weir/v1/logs', { method: 'POST', body: BODY });
  await used.text();
  const answers = [
    await post(null),
    await worker.fetch(used, { ...env, CASE: 'used' }, { waitUntil: () => {} }),
    await get('/healthz', null),
    // The stand-in's answer has no counters.
    await get('/admin/stats'),
  ];
  expect(answers.map(({ status, headers }) => [status, headers.get('retry-after')])).toEqual(Array(4).fill([503, '2']));
});
