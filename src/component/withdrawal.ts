import type { CancelSignal } from '../util/wait.ts';

/** A signal in plain JavaScript. In workerd an `AbortController` costs as much as decoding ten records. */
export class Withdrawal implements CancelSignal {
  private listeners: (() => void)[] = [];

  constructor(public aborted = false) {}

  addEventListener(_type: 'abort', listener: () => void): void {
    this.listeners.push(listener);
  }

  removeEventListener(_type: 'abort', listener: () => void): void {
    this.listeners = this.listeners.filter((each) => each !== listener);
  }

  abort(): void {
    if (this.aborted) return;
    this.aborted = true;
    for (const listener of this.listeners) listener();
  }
}
