import { expect, test } from 'vitest';
import { VirtualClock } from '../../src/adapters/memory/clock.ts';
import { gathering } from './gather.ts';

function start() {
  const clock = new VirtualClock(1_000_000);
  const runs = [];
  const gather = gathering({ clock, draining: () => false }, async (items) => runs.push(items.length));
  return { clock, runs, gather };
}

test('callers who keep coming share twenty runs a second, after a burst', async () => {
  const { clock, runs, gather } = start();
  for (let call = 0; call < 2000; call++) {
    gather(call);
    await clock.advance(5);
  }
  await clock.advance(50);
  expect(runs.reduce((sum, items) => sum + items)).toBe(2000);
  expect(runs.length).toBeLessThan(250);
});

test.each([1, 8])('%d callers who send again once they are answered hardly wait', async (callers) => {
  const { clock, runs, gather } = start();
  (async () => {
    for (let turn = 0; turn < 400; turn++) await Promise.all(Array.from({ length: callers }, gather));
  })();
  await clock.advance(1000);
  expect(runs).toEqual(Array(400).fill(callers));
});
