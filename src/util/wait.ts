import type { WithdrawalSignal } from '../component/withdrawal.ts';

/** Resolves to true after `ms`, or to false as soon as `signal` fires. */
export function wait(ms: number, signal?: WithdrawalSignal): Promise<boolean> {
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const finish = (elapsed: boolean): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      resolve(elapsed);
    };
    const abort = (): void => finish(false);
    const timer = setTimeout(() => finish(true), ms);
    signal?.addEventListener('abort', abort);
  });
}

/** Settles as `work` does, or with what `late` gives or throws after `ms`. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(Promise.resolve().then(late)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
