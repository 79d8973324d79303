import type { Clock } from '../../component/clock.ts';
import { within } from '../../util/wait.ts';

interface Timer {
  readonly time: number;
  run(): void;
}

/** A clock that moves only when it is told to, and then jumps from each timer to the next. */
export class VirtualClock implements Clock {
  /** In the order in which they were set. */
  private readonly timers = new Set<Timer>();
  private readonly outside = new Set<Promise<unknown>>();

  constructor(private time = Date.now()) {}

  now(): number {
    return this.time;
  }

  setTimer(ms: number, run: () => void): () => void {
    const timer = { time: this.time + Math.max(0, ms), run };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  within<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
    const result = within(ms, work, late);
    const forget = (): void => void this.outside.delete(ended);
    const ended = result.then(forget, forget);
    this.outside.add(ended);
    return result;
  }

  /** Lets `ms` pass. Before each timer, and at the end, whatever waits for no timer has finished. */
  async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    for (;;) {
      await this.settle();
      let next: Timer | undefined;
      for (const timer of this.timers) if (timer.time <= end && (!next || timer.time < next.time)) next = timer;
      if (!next) break;
      this.timers.delete(next);
      this.time = next.time;
      next.run();
    }
    this.time = end;
  }

  private async settle(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    while (this.outside.size > 0) {
      await Promise.all(this.outside);
      await new Promise((resolve) => setImmediate(resolve));
    }
  }
}
