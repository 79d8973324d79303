import { afterEach, beforeEach, vi } from 'vitest';

/** Gives the file's tests a clock that moves only when they call `pass`. */
export function useFakeClock() {
  beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] }));
  afterEach(() => void vi.useRealTimers());
}

const quiet = async () => {
  for (let turn = 0; turn < 3; turn++) await new Promise((resolve) => setImmediate(resolve));
};

/** Lets everything that waits for no timer finish, moves the clock, and lets it finish again. */
export async function pass(ms = 0) {
  await quiet();
  await vi.advanceTimersByTimeAsync(ms);
  await quiet();
}

/** An answer that a test can look at before it has come. */
export function watch(answering) {
  const watched = { status: undefined };
  answering.then((answer) => Object.assign(watched, answer));
  return watched;
}
