import { afterEach, expect, it, vi } from 'vitest';
import { Stalls } from './stalls.ts';

const own = Object.getOwnPropertyDescriptor(Promise, 'withResolvers');

afterEach(() => {
  vi.useRealTimers();
  if (own) Object.defineProperty(Promise, 'withResolvers', own);
  else delete Promise.withResolvers;
});

it('goes on with a read that ends while word from the shared timer is on its way', async () => {
  vi.useFakeTimers();
  // As in workerd, the first call settles the promise, and what another request settled arrives later: here, never.
  Promise.withResolvers = () => {
    let settle: (value) => void;
    const promise = new Promise((resolve) => {
      settle = resolve;
    });
    const resolve = (value) => {
      if (typeof value !== 'symbol') settle(value);
      settle = () => {};
    };
    return { promise, resolve };
  };
  const read = new Promise((resolve) => setTimeout(resolve, 300, 'body'));
  const ended = vi.fn();
  new Stalls().within(10_000, read, () => 'late', vi.fn()).then(ended);
  await vi.advanceTimersByTimeAsync(300);
  expect(ended).toHaveBeenCalledWith('body');
});
