/** As much of an `AbortSignal` as waiting needs. */
export interface CancelSignal {
  readonly aborted: boolean;
  addEventListener(type: 'abort', listener: () => void): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

export interface Timers {
  /** Calls `run` after `ms`. Gives a function that cancels it. */
  setTimer(ms: number, run: () => void): () => void;
}

export const systemTimers: Timers = {
  setTimer(ms, run) {
    const timer = setTimeout(run, ms);
    return () => clearTimeout(timer);
  },
};

/** Resolves to true after `ms`, or to false as soon as `signal` fires. */
export function wait(ms: number, signal?: CancelSignal, timers = systemTimers): Promise<boolean> {
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const finish = (elapsed: boolean): void => {
      cancel();
      signal?.removeEventListener('abort', abort);
      resolve(elapsed);
    };
    const abort = (): void => finish(false);
    const cancel = timers.setTimer(ms, () => finish(true));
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
