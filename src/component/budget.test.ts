import { expect, test } from 'vitest';
import { Budget } from './budget.ts';

const LATER = Date.now() + 3_600_000;

test('a lease is refused past the limit, and fits again once another is released', () => {
  const budget = new Budget(100);
  const first = budget.take(70, LATER);
  expect([budget.take(31, LATER), budget.resize(first, 101), budget.take(1, LATER, 70)]).toEqual([
    undefined,
    false,
    undefined,
  ]);
  budget.release(first);
  budget.release(first);
  expect([budget.take(100, LATER)?.bytes, budget.used]).toEqual([100, 100]);
});

test('a lease that was never released gives way once it has expired, and cannot be revived', () => {
  const budget = new Budget(100);
  const forgotten = budget.take(90, Date.now() - 1);
  expect(budget.take(50, LATER)).toBeDefined();
  expect([budget.resize(forgotten, 1), budget.used]).toEqual([false, 50]);
});
