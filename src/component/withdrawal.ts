/** As much of an `AbortSignal` as the pipeline uses. */
export interface WithdrawalSignal {
  readonly aborted: boolean;
  addEventListener(type: 'abort', listener: () => void): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

/** A signal in plain JavaScript. In workerd an `AbortController` costs as much as decoding ten records. */
export class Withdrawal implements WithdrawalSignal {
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
