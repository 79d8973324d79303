import { expect, it } from 'vitest';
import { Window } from './window.ts';

it('admits in order of arrival as room is made, so that a large message is not starved', async () => {
  const window = new Window(10);
  const admitted = [];
  expect(window.enter(6, 10_000)).toBe(true);
  const waiting = [8, 1].map(async (bytes) => (await window.enter(bytes, 10_000)) && admitted.push(bytes));
  await Promise.resolve();
  expect(admitted).toEqual([]);
  window.leave(6);
  await Promise.all(waiting);
  expect(admitted).toEqual([8, 1]);
});

it('admits a message larger than itself when it is empty', () => {
  expect(new Window(10).enter(11, 0)).toBe(true);
});

it('lets the next one in when a waiter runs out of time', async () => {
  const window = new Window(10);
  window.enter(6, 0);
  expect(await Promise.all([window.enter(8, 1), window.enter(4, 10_000)])).toEqual([false, true]);
});
