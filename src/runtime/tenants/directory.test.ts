import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { hashOfKey, prefixOf } from './calls.ts';
import { TenantDirectory } from './directory.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A directory, and a control plane that answers it shortly with what it had when it was asked. */
function start(...names: string[]) {
  const stored = new Map();
  const recent = [];
  const plane = { calls: 0, down: false };
  const put = (name: string, key?: string) => {
    const [revision, keys] = [recent.length + 1, key ? [hashOfKey(key)] : []];
    stored.set(name, { id: stored.get(name)?.id ?? revision, name, revision, keys });
    recent.push([revision, name, keys.map(prefixOf)]);
  };
  const remove = (name: string) => {
    stored.delete(name);
    recent.push([recent.length + 1, name, []]);
  };
  const changes = (kept = 100) => ({ revision: recent.length, recent: recent.slice(recent.length - kept) });
  const directory = new TenantDirectory(async ({ hashes, names, prefixes }) => {
    plane.calls++;
    const all = [...stored.values()];
    const found = {
      ...changes(0),
      tenants: all.filter(({ name, keys }) => names.includes(name) || hashes.includes(keys[0])),
      prefixes: prefixes ? all.flatMap(({ keys }) => keys.map(prefixOf)).sort((a, b) => a - b) : undefined,
    };
    await new Promise((resolve) => setTimeout(resolve, 4));
    if (plane.down) throw new Error('down');
    return found;
  });
  const settled = async (answers: unknown[]) => {
    const all = Promise.all(
      answers.map((answer) =>
        Promise.resolve(answer).then(
          (tenant) => tenant?.name,
          () => 'unknown',
        ),
      ),
    );
    await vi.advanceTimersByTimeAsync(20);
    return all;
  };
  const owners = (...keys: string[]) => settled(keys.map((key) => directory.withKey([key])));
  for (const name of names) put(name, `${name}-key`);
  return { directory, plane, put, remove, changes, owners, settled };
}

test('a flood of wrong keys costs one call, and a tenant behind it gets in with the next', async () => {
  const { directory, plane, owners } = start('ann');
  const keys = Array.from({ length: 520 }, (_, i) => `wrong-${i}`);
  expect((await owners(...keys, 'ann-key')).filter(Boolean)).toEqual(['ann']);
  expect(keys.filter((key) => directory.withKey([`still-${key}`]) !== undefined)).toEqual([]);
  expect(plane.calls).toBe(2);
});

test('a key that was wrong is right once the change has been heard of, and other tenants are not asked for again', async () => {
  const { directory, plane, put, changes, owners } = start('ann');
  expect(await owners('ann-key', 'bob-key')).toEqual(['ann', undefined]);
  put('bob', 'bob-key');
  directory.heard(changes(1));
  const { calls } = plane;
  expect([await owners('ann-key'), plane.calls - calls, await owners('bob-key')]).toEqual([['ann'], 0, ['bob']]);
});

test('an isolate that has missed changes asks again, and meanwhile relies on what it knew only if it must', async () => {
  const { directory, plane, put, changes, owners } = start('ann', 'bob');
  await owners('ann-key', 'bob-key');
  put('ann');
  directory.heard(changes(0));
  expect(await owners('ann-key')).toEqual([undefined]);
  plane.down = true;
  vi.advanceTimersByTime(5000);
  expect(await owners('bob-key', 'ann-key', 'other')).toEqual(['bob', 'unknown', 'unknown']);
});

test('an answer that a change has overtaken is not believed', async () => {
  const { directory, put, changes, settled } = start('ann');
  const asked = directory.withKey(['ann-key']);
  put('ann');
  directory.heard(changes(1));
  expect(await settled([asked])).toEqual([undefined]);
});

test('a control plane that is down is asked with pauses', async () => {
  const { plane, owners } = start();
  plane.down = true;
  for (let i = 0; i < 30; i++) await owners(`wrong-${i}`);
  expect(plane.calls).toBeLessThan(8);
});

test('a tenant is not taken for removed by an isolate that looked before it was added', async () => {
  const { directory, put, settled } = start('ann');
  expect(await settled([directory.named('bob', 1)])).toEqual([undefined]);
  put('bob');
  expect(await settled([directory.named('bob', 2)])).toEqual(['bob']);
});

test('a tenant is not taken for removed because an earlier one of its name is all that can be known', async () => {
  const { directory, plane, put, remove, changes, owners, settled } = start('ann');
  await owners('ann-key');
  remove('ann');
  put('ann', 'new-key');
  directory.heard(changes(0));
  plane.down = true;
  expect(await settled([directory.named('ann', 3)])).toEqual(['unknown']);
});
