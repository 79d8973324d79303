import { systemTimers, type Timers, within } from '../util/wait.ts';

/** The time that stages and the builder go by. In a dry run it is virtual, and nothing really waits. */
export interface Clock extends Timers {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Waits at most `ms` for work outside Weir, such as a user's `fetch`. Virtual time stands still meanwhile. */
  within<T>(ms: number, work: Promise<T>, late: () => T): Promise<T>;
}

export const systemClock: Clock = { ...systemTimers, now: () => Date.now(), within };
