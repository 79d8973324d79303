import { expect, test } from 'vitest';
import { ADMITTING, Budget, ISOLATE_BYTES, MIB } from './budget.ts';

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

test('a hundred tenants that take all that they can leave room for another', () => {
  const budget = new Budget(ISOLATE_BYTES);
  const take = (tenant: number, bytes: number) => budget.ofTenant(tenant).account('a', ADMITTING).take(bytes, LATER);
  for (let round = 0; round < 20; round++) for (let tenant = 0; tenant < 100; tenant++) take(tenant, MIB / 8);
  expect([take(0, MIB / 8), take(100, MIB / 8)].map(Boolean)).toEqual([false, true]);
});

test('a tenant has at most two thirds of a pool, and the next of what is left', () => {
  const budget = new Budget(1000);
  const take = (tenant: number, bytes: number) => budget.ofTenant(tenant).part('pool', 90).take(bytes, LATER);
  expect([take(1, 61), take(1, 60), take(2, 21), take(2, 20)].map(Boolean)).toEqual([false, true, false, true]);
});

test("what is taken from a part of an account counts against the account's fair share", () => {
  const account = new Budget(ISOLATE_BYTES).account('a', ADMITTING);
  while (account.take(MIB, LATER));
  expect(account.part('part', 4 * MIB).take(MIB, LATER)).toBeUndefined();
});

test('leases end in any order, and those that have expired are still found', () => {
  const budget = new Budget(100);
  const leases = [LATER, 0, LATER, 0, LATER].map((expires) => budget.take(20, expires));
  for (const place of [0, 4, 0]) budget.release(leases[place]);
  expect([budget.take(81, LATER), budget.used, budget.resize(leases[2], 100)]).toEqual([undefined, 20, true]);
});
