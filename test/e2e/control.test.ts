import { rmSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { digestOf } from '../../src/runtime/versions.ts';
import { recordsOf, startBackend } from '../support/backend.ts';
import { topologyText } from '../support/client.ts';
import { scratchDirectory } from '../support/serve.ts';
import { log, logs, plainAttributes, plainValue } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const worker = fromPackage('test/support/control-worker.ts');
const PATIENT = { timeout: 20_000 };

let backend;
beforeAll(async () => {
  backend = await startBackend();
});
beforeEach(() => backend.reset());
afterAll(() => backend.close());

/** A topology that leaves its mark on a record in the Worker, again in the batch's object, and in the sink's path. */
function marking(mark, batch = { timeout: '1ms' }, stream = {}) {
  const set = (key) => ({
    name: key,
    type: 'transform',
    spec: { steps: [{ set: `attributes.${key}`, value: `'${mark}'` }] },
  });
  return topologyText({
    spec: { delivery_timeout: '60s' },
    stages: [set('above'), { name: 'batch', type: 'batch', spec: batch }, set('below')],
    sinks: [{ name: 'out', type: 'otlp', spec: { url: `${backend.url}/${mark}`, timeout: '20s' } }],
    ...stream,
  });
}

/** Each delivered record's body, with its marks: one, if a single version handled it. */
const delivered = () =>
  backend.accepted().flatMap((request) =>
    recordsOf(request).map(({ record }) => {
      const { above, below } = plainAttributes(record.attributes);
      return [plainValue(record.body), [...new Set([above, below, request.path.split('/')[1]])].join()];
    }),
  );

async function start(topology, options) {
  const weir = await startWeir(topology, options);
  const send = (body) => weir.post('logs', logs([log(body)]));
  return {
    ...weir,
    send,
    push: async (body) => expect((await weir.admin('/topology', { method: 'PUT', body })).status).toBe(200),
    wish: async (wish) => (await weir.fetch('/test', { method: 'POST', body: JSON.stringify(wish) })).json(),
    origins: async () => (await (await weir.admin('/versions')).json()).versions.map(({ origin }) => origin),
    /** The mark of the version that handles a request now. */
    async mark() {
      expect((await send('probe')).status).toBe(200);
      return delivered().at(-1)[1];
    },
  };
}

async function startForTest(topology, options) {
  const weir = await start(topology, options);
  onTestFinished(() => weir.stop().catch(() => {}));
  return weir;
}

describe('with a clock that moves only when it is told to', () => {
  let weir;
  beforeAll(async () => {
    weir = await start(marking('bundled'), { worker });
  });
  beforeEach(async () => {
    await weir.wish({ fault: '', moveClock: 0 });
    await weir.push(marking('old'));
  });
  afterAll(() => weir.stop());

  test('a request that starts 5 s after a push in another isolate gets the new version', async () => {
    await weir.wish({ push: marking('new') });
    await weir.wish({ moveClock: 5000 });
    expect(await weir.mark()).toBe('new');
  });

  test('a busy isolate learns of a push in the background, before any request has to wait for it', async () => {
    await weir.wish({ push: marking('new') });
    await expect.poll(weir.mark, PATIENT).toBe('new');
  });

  test.each(['throw', 'hang'])(
    'ingest goes on with the last version when calls to the control plane %s',
    async (fault) => {
      const before = await weir.wish({ fault, moveClock: 5000 });
      for (let i = 0; i < 10; i++) expect(await weir.mark()).toBe('old');
      const { asked } = await weir.wish({});
      expect(asked - before.asked).toBeGreaterThan(0);
      expect(asked - before.asked).toBeLessThan(10);
    },
  );

  test('what is counted while the control plane is down is reported afterwards', async () => {
    const before = (await weir.counts('main/out')).out;
    await weir.wish({ fault: 'throw' });
    await weir.mark();
    const refused = await weir.admin('/stats');
    expect(refused.status).toBe(503);
    expect(await refused.json()).toEqual({ message: expect.stringContaining('the control plane cannot be reached') });
    await weir.wish({ fault: '' });
    expect((await weir.counts('main/out')).out).toBe(before + 1);
  });
});

test('a push leaves an open batch to finish under its own version', async () => {
  const weir = await startForTest(marking('old', { timeout: '50s' }));
  const held = weir.send('held');
  await expect.poll(async () => (await weir.counts('main/above')).out, PATIENT).toBe(1);
  await weir.push(marking('new'));
  expect(await weir.mark()).toBe('new');
  expect(delivered()).toHaveLength(1);

  await weir.admin('/drain', { method: 'POST' });
  expect((await held).status).toBe(200);
  expect(delivered().at(-1)).toEqual(['held', 'old']);
});

test('200 pushes under load fail no request, lose no record, and let no request meet two versions', async () => {
  const weir = await startForTest(marking('v0'));
  const sent = [];
  const statuses = new Set();
  let pushing = true;
  const client = async (name) => {
    for (let i = 0; pushing; i++) {
      sent.push(`${name} ${i}`);
      statuses.add((await weir.send(`${name} ${i}`)).status);
    }
  };
  const clients = ['a', 'b', 'c', 'd'].map(client);
  try {
    for (let i = 1; i <= 200; i++) await weir.push(marking(`v${i}`, { timeout: '20ms' }, { ordered: i % 50 >= 40 }));
  } finally {
    pushing = false;
    await Promise.all(clients);
  }

  const got = delivered();
  expect([...statuses]).toEqual([200]);
  expect(got.map(([body]) => body).sort()).toEqual(sent.sort());
  expect(got.filter(([, marks]) => marks.includes(','))).toEqual([]);
  expect(new Set(got.map(([, mark]) => mark)).size).toBeGreaterThan(20);
  expect(await weir.counts('main/out')).toMatchObject({ in: sent.length, out: sent.length });
  expect(await weir.mark()).toBe('v200');
}, 120_000);

test('a deploy leaves a pushed version in force unless its file has changed, and scraped counts never go back', async () => {
  const stateDirectory = scratchDirectory();
  onTestFinished(() => rmSync(stateDirectory, { recursive: true }));
  const first = await startForTest(marking('bundled'), { stateDirectory });
  await first.push(marking('pushed'));
  await first.mark();
  await first.admin('/metrics');
  await first.stop();

  const same = await startForTest(marking('bundled'), { stateDirectory });
  expect((await same.counts('main/out')).out).toBe(1);
  expect(await same.mark()).toBe('pushed');
  await same.stop();

  const changed = await startForTest(marking('changed'), { stateDirectory });
  expect(await changed.mark()).toBe('changed');
  expect(await changed.origins()).toEqual(['deploy', 'push', 'deploy']);
}, 60_000);

describe('a store of format 1', () => {
  /** Written out here, so that a change to the tables that forgets earlier stores fails. */
  async function stored(pushed, format = '1') {
    const row = async (version, origin, text) => [
      'INSERT INTO versions VALUES (?, 1700000000000, ?, ?, ?, ?)',
      ...[version, origin, 'weir.yaml', await digestOf(text), text],
    ];
    return [
      ['CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)'],
      [
        `CREATE TABLE versions (version INTEGER PRIMARY KEY AUTOINCREMENT, created_at INTEGER NOT NULL,
          origin TEXT NOT NULL, file TEXT NOT NULL, digest TEXT NOT NULL, text TEXT NOT NULL)`,
      ],
      ["INSERT INTO settings VALUES ('format', ?), ('bundled', ?)", format, await digestOf(marking('bundled'))],
      await row(1, 'deploy', marking('bundled')),
      await row(2, 'push', pushed),
    ];
  }

  const startOn = async (env) => startForTest(marking('bundled'), { worker, env });

  test('gives a cold isolate its version, and until it can be reached the answer is 503, never the bundled file', async () => {
    const weir = await startOn({ STORED: await stored(marking('pushed')), FAULT: 'throw' });
    const answer = await weir.send('early');
    expect([answer.status, answer.headers.get('retry-after')]).toEqual([503, '2']);
    expect((await weir.fetch('/healthz')).status).toBe(503);
    expect(backend.requests).toEqual([]);

    await weir.wish({ fault: '' });
    expect(await weir.mark()).toBe('pushed');
    expect(await weir.origins()).toEqual(['push', 'deploy']);
  });

  test('whose newest version no longer loads can be read and mended through the API', async () => {
    const broken = marking('${env:GONE}');
    const weir = await startOn({ STORED: await stored(broken) });
    expect((await weir.send('early')).status).toBe(503);
    expect(await (await weir.admin('/topology', { headers: { accept: 'text/plain' } })).text()).toBe(broken);
    expect(await (await weir.admin('/metrics')).text()).toContain('\nweir_topology_loaded 0\n');
    expect((await (await weir.admin('/graph')).json()).problems).toContainEqual(
      expect.objectContaining({ message: 'the variable GONE is not set' }),
    );

    const rollBack = async (version) =>
      (await weir.admin('/rollback', { method: 'POST', body: JSON.stringify({ version }) })).status;
    expect([await rollBack(1), await rollBack(2)]).toEqual([200, 422]);
    expect(await weir.mark()).toBe('bundled');
  });

  test('is all that this release opens: a later format is refused, and says why', async () => {
    const weir = await startOn({ STORED: await stored(marking('pushed'), '2') });
    expect((await weir.send('early')).status).toBe(503);
    expect((await (await weir.admin('/versions')).json()).message).toContain('has format 2, and this release reads 1');
  });
});
