/** A deploy with a changed file, while the control plane or the Workers still run a release. */
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { markingFor } from '../support/marking.ts';
import { bundleOfCommit, RELEASES } from '../support/release.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());
const { marking, startForTest } = markingFor(backend);

describe.for(RELEASES)('with the release %s', async (commit) => {
  const old = { script: await bundleOfCommit(commit), topology: marking('old'), env: {} };
  const everywhere = (deployed) => ({ edge0: deployed, edge1: deployed, objects: deployed, control: deployed });
  const startOld = () => startForTest(old.topology, { except: everywhere(old) });
  const lagging = { edge1: old, objects: old, control: old };

  test('a new Worker puts its file in force at once, and a push outlasts every restart', async () => {
    const weir = await startOld();
    await weir.restart({ topology: marking('new'), except: lagging });
    expect([await weir.mark(0), await weir.mark(1)]).toEqual(['new', 'new']);

    await weir.push(marking('pushed'));
    for (const except of [lagging, { edge1: old }, everywhere({ ...old, topology: marking('new') })]) {
      await weir.restart({ except });
      expect([await weir.mark(1), await weir.mark(0)]).toEqual(['pushed', 'pushed']);
    }
    expect(await weir.origins()).toEqual(['push', 'deploy', 'deploy']);
  });

  test('the same file leaves a push in force', async () => {
    const weir = await startOld();
    await weir.push(marking('pushed'));
    for (const except of [lagging, {}]) {
      await weir.restart({ except });
      expect(await weir.mark()).toBe('pushed');
    }
  });

  test('a Worker that lags puts no file back, and weir deploy does', async () => {
    const weir = await startOld();
    await weir.restart({ topology: marking('new'), except: { control: old, edge1: { topology: marking('old') } } });
    expect([await weir.mark(0), await weir.mark(1)]).toEqual(['new', 'new']);

    const time = String(Date.now());
    await weir.restart({ topology: marking('old'), env: { WEIR_DEPLOYED_AT: time }, except: { control: old } });
    expect((await weir.fetch(`/healthz?deploy=${time}`)).headers.get('weir-deploy')).toBe(time);
    expect(await weir.mark()).toBe('old');
  });

  test('an object of the release that is called as a relay never passes for the control plane', async () => {
    const weir = await startOld();
    await weir.push(marking('pushed'));
    await weir.restart({ env: { WEIR_RELAYS: '32' }, except: { control: old } });
    await expect.poll(async () => (await weir.fetch('/healthz')).status, { timeout: 20_000 }).toBe(200);
    expect(await weir.mark()).toBe('pushed');
  });
});
