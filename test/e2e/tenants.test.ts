/** Tenants in workerd: the API, keys, addresses, outages, and a control plane that fails. */
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { PATIENTLY } from '../support/nats-topology.ts';
import { log, logs, plainAttributes } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const backend = await startBackend(({ path }) => (path.startsWith('/down') ? { status: 503, body: path } : {}));
const topologyWith = (sink = {}, headers = {}) => ({
  sources: [{ name: 'in', type: 'otlp', spec: { tenants: true } }],
  streams: [
    {
      name: 'main',
      source: 'in',
      stages: [{ name: 'batch', type: 'batch', spec: { timeout: '1ms' } }],
      sinks: [
        {
          name: 'out',
          type: 'otlp',
          buffer: true,
          private_addresses: true,
          spec: { url: '${tenant:url}', headers: { authorization: 'Bearer ${tenant:token}', ...headers } },
          ...sink,
        },
      ],
    },
  ],
});
const weir = await startWeir(topologyWith(), { worker: 'test/support/control-worker.ts' });
afterAll(() => Promise.all([weir.stop(), backend.close()]));
beforeEach(() => backend.reset());

async function call(method: string, path: string, body?: object) {
  const response = await weir.admin(path, { method, body: JSON.stringify(body) });
  return { status: response.status, ...(await response.json()) };
}
const valuesOf = (name: string, path = name) => ({ url: `${backend.url}/${path}`, token: `secret-of-${name}` });
const put = (name: string, fields = {}) =>
  call('PUT', `/tenants/${name}`, { keys: [`key-of-${name}`], values: valuesOf(name), ...fields });
const post = (key: string, ...bodies: string[]) =>
  weir.post('logs', logs(['one', ...bodies].map((body) => log(body))), { headers: { 'x-api-key': key } });
const statusOf = async (key: string) => (await post(key)).status;
const wish = async (body = {}) => (await weir.fetch('/test', { method: 'POST', body: JSON.stringify(body) })).json();

test("a tenant's records go to its address with its token and attributes, and count as its usage", async () => {
  await put('ann', { attributes: { plan: 'gold' } });
  expect((await post('key-of-ann', 'two')).status).toBe(200);
  expect(backend.requests).toMatchObject([
    { path: '/ann/v1/logs', headers: { authorization: 'Bearer secret-of-ann' } },
  ]);
  expect(plainAttributes(backend.records('logs')[0].resource.attributes)).toMatchObject({ plan: 'gold' });
  expect(await call('GET', '/tenants/ann')).toEqual({
    status: 200,
    name: 'ann',
    keys: 1,
    attributes: { plan: 'gold' },
    values: ['token', 'url'],
    updated_at: expect.any(Number),
    usage: [{ day: expect.stringMatching(/^\d{4}-\d\d-\d\d$/), records: 2, bytes: backend.requests[0].body.length }],
  });
  const metrics = await (await weir.admin('/metrics')).text();
  expect(metrics).toContain('key="(tenants)"');
  expect(metrics).not.toContain('ann"');
});

test('a key stops working when it is replaced, and when its tenant is removed', async () => {
  await put('bob');
  expect(await statusOf('key-of-bob')).toBe(200);
  await call('PUT', '/tenants/bob', { keys: ['second-key'] });
  expect([await statusOf('key-of-bob'), await statusOf('second-key')]).toEqual([401, 200]);
  expect((await call('DELETE', '/tenants/bob')).status).toBe(200);
  expect([await statusOf('second-key'), (await call('GET', '/tenants/bob')).status]).toEqual([401, 404]);
});

test('a patch changes what it names, and nothing else', async () => {
  await put('cat', { attributes: { a: 1, b: 2 } });
  const patched = await call('PATCH', '/tenants/cat', { values: { token: 'rotated' }, attributes: { a: null } });
  expect(patched.attributes).toEqual({ b: 2 });
  await post('key-of-cat');
  expect(backend.requests).toMatchObject([{ path: '/cat/v1/logs', headers: { authorization: 'Bearer rotated' } }]);
});

test('the list comes in pages, by name', async () => {
  await call('POST', '/tenants', { tenants: ['p3', 'p1', 'p2'].map((name) => ({ name, values: valuesOf(name) })) });
  const first = await call('GET', '/tenants?prefix=p&limit=2');
  const second = await call('GET', `/tenants?prefix=p&limit=2&after=${first.next}`);
  expect([first, second].map(({ tenants, next }) => [tenants.map(({ name }) => name), next])).toEqual([
    [['p1', 'p2'], 'p2'],
    [['p3'], null],
  ]);
});

describe('what does not fit is refused, in words that give nothing away', () => {
  test.for([
    [409, { keys: ['key-of-first'] }, 'another tenant has one of its keys'],
    [422, { values: { url: backend.url } }, 'the value "token" is missing'],
    [422, { values: { url: 'secret-nonsense', token: 't' } }, 'url (from "url"): must be a URL'],
    [422, { values: { url: backend.url, token: 'secret\r\nx-more: 1' } }, 'may hold no line break'],
    [422, { values: { URL: backend.url, token: 't' } }, 'refers to "url", so write "URL" that way'],
    [400, { keys: ['a secret'] }, 'keys[0]: a key is printable ASCII'],
    [413, { attributes: { long: 'x'.repeat(20_000) } }, 'at most 16384 characters'],
  ])('%s: %j', async ([status, fields, words]) => {
    await put('first');
    const answer = await put('second', fields);
    expect(answer).toEqual({ status, message: expect.stringContaining(words) });
    expect(answer.message).not.toMatch(/first|secret/);
    expect((await call('GET', '/tenants/second')).status).toBe(404);
  });

  test.for([
    [topologyWith({}, { region: '${tenant:region}' }), 'the value "region" is missing'],
    [topologyWith({ private_addresses: false }), 'must be public and https'],
  ])('a push, for $1', async ([topology, words]) => {
    await put('first');
    const { status, problems } = await call('PUT', '/topology', topology);
    expect(status).toBe(422);
    expect(problems.map(({ message }) => message)).toContainEqual(expect.stringMatching(`"first".*${words}`));
  });

  test('an import, whole, with every bad tenant', async () => {
    const good = (name: string, key = name) => ({ name, keys: [key], values: valuesOf(name) });
    const tenants = [good('i1'), { name: 'i2' }, good('i3', 'same'), good('i4', 'same'), good('i1'), { nome: 'i6' }];
    const { status, problems } = await call('POST', '/tenants', { tenants });
    expect([status, problems.map(({ line }) => line)]).toEqual([422, [2, 3, 4, 5, 6]]);
    expect((await call('GET', '/tenants?prefix=i')).tenants).toEqual([]);
  });
});

describe('a backlog', () => {
  async function withBacklog(name: string) {
    await put(name, { values: valuesOf(name, 'down-with-a-t0ken') });
    expect(await statusOf(`key-of-${name}`)).toBe(200);
    const held = async () => (await call('GET', `/stored?tenant=${name}`)).stored;
    await expect.poll(held, PATIENTLY).toMatchObject([{ node: 'main/out', tenant: name, records: 1 }]);
    return held;
  }

  test("is purged for one tenant, and goes to another's new address", async () => {
    const [ofDan, ofEve] = [await withBacklog('dan'), await withBacklog('eve')];
    expect(JSON.stringify([await ofEve(), await call('GET', '/stats'), weir.output()])).not.toContain('t0ken');
    // As the list writes the callers who are no tenant.
    expect(await call('POST', '/stored/purge', { node: 'out', tenant: null })).toMatchObject({ records: 0 });
    expect(await call('POST', '/stored/purge', { node: 'out', tenant: 'dan' })).toMatchObject({ records: 1 });
    expect([await ofDan(), await ofEve()]).toMatchObject([[], [{ records: 1 }]]);
    await put('eve');
    await expect.poll(() => backend.accepted().map(({ path }) => path), PATIENTLY).toEqual(['/eve/v1/logs']);
  });

  test('is dropped and counted when its tenant is removed', async () => {
    const held = await withBacklog('fay');
    const { purged = 0 } = (await weir.counts('main/out')).dropped;
    await call('DELETE', '/tenants/fay');
    await expect.poll(held, PATIENTLY).toEqual([]);
    expect((await weir.counts('main/out')).dropped).toEqual({ purged: purged + 1 });
  });
});

test('a request that must stay on public addresses does not reach a backend on loopback', async () => {
  expect(await wish({ publicOnly: backend.url })).toEqual({ error: expect.any(String) });
  expect(backend.requests).toEqual([]);
});

test('a flood of wrong keys costs the control plane a few calls, and keeps out no tenant', async () => {
  await put('gus');
  const { asked } = await wish();
  const keys = Array.from({ length: 40 }, (_, i) => (i === 20 ? 'key-of-gus' : `wrong-${i}`));
  expect(await Promise.all(keys.map(statusOf))).toEqual(keys.map((_, i) => (i === 20 ? 200 : 401)));
  expect((await wish()).asked - asked).toBeLessThan(10);
});

test('without the control plane a known tenant goes on, and any other key is told to retry', async () => {
  await Promise.all([put('hal'), put('ida')]);
  await post('key-of-hal');
  await wish({ fault: 'throw' });
  const statuses = [await statusOf('key-of-hal'), await statusOf('key-of-ida'), await statusOf('wrong')];
  expect(statuses).toEqual([200, 503, 503]);
  await wish({ fault: '' });
  await expect.poll(() => statusOf('key-of-ida'), PATIENTLY).toBe(200);
});
