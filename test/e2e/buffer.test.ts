/** A buffer on the rig: the edges, the objects and the control plane each have an isolate of their own. */
import { randomBytes } from 'node:crypto';
import parsePrometheus from 'parse-prometheus-text-format';
import { test } from 'vitest';
import { recordsOf, startBackend } from '../support/backend.ts';
import { topologyText } from '../support/client.ts';
import { bodiesOf, PATIENTLY } from '../support/nats-topology.ts';
import { startRig } from '../support/rig.ts';
import { log, logs } from '../support/telemetry.ts';

async function given({ onTestFinished }, buffer = true, spec = {}, env = {}) {
  const backend = await startBackend({ status: 503 });
  const topology = (more = {}, sink = {}) => ({
    sinks: [{ name: 'out', type: 'otlp', buffer, spec: { url: backend.url, ...spec }, ...sink }],
    ...more,
  });
  const rig = await startRig(topology(), { env });
  onTestFinished(() => Promise.all([rig.stop(), backend.close()]));
  const call = async (path, body, method = 'POST') => {
    const answer = await rig.admin(path, { method, body: typeof body === 'string' ? body : JSON.stringify(body) });
    return { status: answer.status, ...(await answer.json()) };
  };
  return {
    rig,
    backend,
    topology,
    call,
    push: (next) => call('/topology', topologyText(next), 'PUT'),
    send: async (bodies, edge = 0) =>
      (await rig.edges[edge].post('logs', logs(bodies.map((body) => log(body))))).status,
    stored: async () => (await rig.report().then(() => call('/stored', undefined, 'GET'))).stored,
    arrived: () => bodiesOf(backend.accepted().flatMap(recordsOf)).sort(),
  };
}

test.concurrent('an outage is ridden out across a kill, shown meanwhile, and needs no request to end', async (context) => {
  const { expect } = context;
  const weir = await given(context);
  const startedAt = Date.now();
  expect([await weir.send(['a', 'b']), await weir.send(['c'], 1)]).toEqual([200, 200]);
  const [entry] = await weir.stored();
  expect(entry).toEqual({
    node: 'main/out',
    tenant: null,
    records: 3,
    bytes: expect.any(Number),
    oldest_at: expect.toSatisfy((time) => time >= startedAt && time <= Date.now()),
    set_aside: 0,
    last_error: expect.stringContaining('status 503'),
  });
  const gauge = async (name) =>
    parsePrometheus(await (await weir.rig.admin('/metrics')).text()).find((family) => family.name === name).metrics;
  expect(await gauge('weir_stored_records')).toEqual([{ labels: { stream: 'main', node: 'out' }, value: '3' }]);

  await weir.rig.kill();
  weir.backend.answer({});
  await weir.rig.restart();
  await expect.poll(weir.arrived, PATIENTLY).toEqual(['a', 'b', 'c']);
  await expect.poll(weir.stored, PATIENTLY).toEqual([]);
  expect(await gauge('weir_stored_records')).toMatchObject([{ value: '0' }]);
});

test.concurrent('stored requests of any size are read back', async (context) => {
  const { expect } = context;
  const weir = await given(context);
  const sizes = Array.from({ length: 24 }, (_, power) => Math.round(100 * 1.55 ** power));
  for (const size of sizes) expect(await weir.send([randomBytes(size).toString('base64').slice(-size)])).toBe(200);
  await weir.rig.kill();
  weir.backend.answer({});
  await weir.rig.restart();
  const lengths = () => weir.arrived().map(({ length }) => length);
  await expect.poll(() => lengths().sort((a, b) => a - b), PATIENTLY).toEqual(sizes);
});

test.concurrent('a backend that hangs costs no caller its answer', async (context) => {
  const { expect } = context;
  const weir = await given(context, true, { timeout: '1m' });
  await weir.push({
    sources: [{ name: 'in', type: 'otlp', spec: { delivery_timeout: '1500ms' } }],
    streams: [{ name: 'main', source: 'in', ...weir.topology() }],
  });
  weir.backend.answer({ fault: 'hang' });
  expect(await weir.send(['a'])).toBe(200);
  expect(await weir.stored()).toMatchObject([{ records: 1, last_error: expect.stringContaining('in time') }]);
});

test.concurrent('what is set aside can be retried, and a backlog purged', async (context) => {
  const { expect } = context;
  const weir = await given(context, { store: 'always' });
  weir.backend.answer(({ body }) => (body.includes('bad') ? { status: 400, body: 'no such field' } : {}));
  expect(await weir.send(['a', 'bad', 'b'])).toBe(200);
  const aside = { records: 0, set_aside: 1, last_error: expect.stringContaining('no such field') };
  await expect.poll(weir.stored, PATIENTLY).toMatchObject([aside]);
  await expect.poll(weir.arrived, PATIENTLY).toEqual(['a', 'b']);

  weir.backend.answer({});
  expect(await weir.call('/stored/retry', { node: 'main/out' })).toEqual({ status: 200, node: 'main/out', records: 1 });
  await expect.poll(weir.arrived, PATIENTLY).toEqual(['a', 'b', 'bad']);

  weir.backend.answer({ status: 503, headers: { 'retry-after': '600' } });
  await weir.send(['c', 'd']);
  await expect.poll(weir.stored, PATIENTLY).toMatchObject([{ records: 2, last_error: expect.stringContaining('503') }]);
  expect(await weir.call('/stored/purge', { node: 'out' })).toMatchObject({ status: 200, records: 2 });
  expect(await weir.stored()).toEqual([]);
  expect(await weir.rig.counts('main/out')).toMatchObject({ in: 5, out: 3, dropped: { purged: 2 } });

  expect(await weir.call('/stored/purge', { node: 'main/other' })).toEqual({
    status: 404,
    message: 'there is no node "main/other" that stores; use main/out',
  });
  expect(await weir.call('/stored/purge', { node: 'out', tenant: 'acme' })).toMatchObject({ status: 404 });
  expect(await weir.call('/stored/retry', {})).toMatchObject({ status: 400 });
});

test.concurrent('a push names the backlog that it leaves behind, and one that mends the token drains it', async (context) => {
  const { expect } = context;
  const weir = await given(context);
  const refusal = { status: 401, headers: { 'retry-after': '600' } };
  weir.backend.answer(({ headers }) => (headers.authorization === 'right' ? {} : refusal));
  await weir.send(['a']);
  await weir.rig.report();
  const warnings = async (next) => (await weir.push(next)).problems.map(({ message }) => message).join('\n');
  expect(await warnings(weir.topology({ active: false }))).toContain(
    'main/out holds 1 record; its stream is switched off',
  );
  expect(await warnings(weir.topology({}, { name: 'new' }))).toContain(
    'main/out holds 1 record; this version no longer',
  );
  const spec = { url: weir.backend.url, headers: { authorization: 'right' } };
  expect(await warnings(weir.topology({}, { spec }))).not.toContain('holds');
  await expect.poll(weir.arrived, PATIENTLY).toEqual(['a']);
});

test.concurrent('the backlog of a sink that is gone with its secret sends nothing, and can be purged', async (context) => {
  const { expect } = context;
  const token = 'a-very-secret-token';
  const weir = await given(context, true, { headers: { authorization: '${env:TOKEN}' } }, { TOKEN: token });
  weir.backend.answer({ status: 401, body: `${token} is wrong` });
  await weir.send(['a']);
  expect(JSON.stringify(await weir.stored())).toMatch(/\[hidden\] is wrong/);
  await weir.rig.admin('/metrics');
  await weir.rig.kill();
  weir.backend.reset();
  await weir.rig.restart({ topology: { sinks: [{ name: 'new', type: 'debug' }] }, env: {} });
  await expect.poll(weir.rig.output, PATIENTLY).toContain('no longer loads');
  expect(await weir.stored()).toMatchObject([{ node: 'main/out', records: 1 }]);
  expect(await weir.call('/stored/purge', { node: 'main/out' })).toMatchObject({ status: 200, records: 1 });
  expect([await weir.stored(), weir.backend.requests]).toEqual([[], []]);
});
