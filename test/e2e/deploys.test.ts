/** On Cloudflare the control plane keeps its old file for minutes after a deploy, and so may some isolates. */
import { afterAll, beforeEach, expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { markingFor } from '../support/marking.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());
const { marking, startForTest } = markingFor(backend);

const deployOf = (mark, time?) => ({ topology: marking(mark), env: time ? { WEIR_DEPLOYED_AT: String(time) } : {} });

test('a new Worker puts its file in force at once, and neither a lagging one nor a restart undoes it', async () => {
  const weir = await startForTest(marking('old'));
  const old = deployOf('old');
  await weir.restart({ ...deployOf('new'), except: { control: old, objects: old, edge1: old } });
  expect([await weir.mark(0), await weir.mark(1)]).toEqual(['new', 'new']);

  await weir.push(marking('pushed'));
  await weir.restart();
  expect([await weir.mark(1), await weir.mark(0)]).toEqual(['pushed', 'pushed']);
  await weir.restart({ except: {} });
  expect(await weir.mark()).toBe('pushed');

  await weir.restart(old);
  expect(await weir.mark()).toBe('old');
  expect(await weir.origins()).toEqual(['deploy', 'push', 'deploy', 'deploy']);
}, 60_000);

test('weir deploy goes back to an earlier file at once, and only that Worker says that it is in force', async () => {
  const [first, second, third] = [deployOf('old', 1), deployOf('new', 2), deployOf('old', 3)];
  const weir = await startForTest(first.topology, { env: first.env });
  await weir.restart(second);
  await weir.mark();
  await weir.restart({ ...third, except: { control: second, edge1: second } });
  const says = async (edge, time) =>
    (await weir.edges[edge].fetch(`/healthz?deploy=${time}`)).headers.get('weir-deploy');
  expect([await says(0, 3), await says(0, 2), await says(1, 3), await says(1, 2)]).toEqual(['3', null, null, null]);
  expect([await weir.mark(0), await weir.mark(1)]).toEqual(['old', 'old']);
}, 60_000);
