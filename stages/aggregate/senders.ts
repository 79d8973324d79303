/**
 * Turns cumulative points into differences. A sender is a series as it came, with its start time, so a process that
 * restarts is a new one.
 *
 * Invariant: every sender that started after `since` and has been counted is remembered. So an unknown one that
 * started after it can be counted whole, and nothing is counted twice.
 */
import { MIB } from '../../src/component/budget.ts';
import type { Key } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import type { Kind, Metric } from './series.ts';
import type { Sent } from './summary.ts';

/** Of one object. */
export const MAX_SENDER_BYTES = 16 * MIB;
const BYTES_PER_SENDER = 180;

export interface Sender extends Sent {
  readonly kind: Kind;
  readonly value: Value;
  /** When its last point came. */
  readonly seenAt: number;
}

export class Senders {
  readonly all = new Map<Key, Sender>();
  bytes = 0;

  /** In milliseconds since the epoch. */
  constructor(public since: number) {}

  get crowded(): boolean {
    return this.bytes > 0.9 * MAX_SENDER_BYTES;
  }

  /** Whether there is room to remember the point. A known sender may grow a little, as an exponential histogram does. */
  admits({ key }: Sent, value: Value, mayGrow: boolean): boolean {
    const last = this.all.get(key);
    if (!last) return mayGrow && this.bytes <= MAX_SENDER_BYTES;
    return value.bytes <= last.value.bytes || this.bytes <= 1.1 * MAX_SENDER_BYTES;
  }

  /** Whether the point's sender is unknown, and so old that the point may have been counted before. */
  isBaseline({ key, startedAt }: Sent): boolean {
    return startedAt <= this.since && !this.all.has(key);
  }

  /** What the point adds, which may be empty. `remembered` is called if it takes the place of its sender's last. */
  difference(
    { key, startedAt, time }: Sent,
    { kind, monotonic }: Metric,
    value: Value,
    now: number,
    remembered: (sender: Sender) => void,
  ): Value {
    const last = this.all.get(key);
    if (last && time <= last.time) return last.value.blank();
    const sender = { key, startedAt, time, kind, value, seenAt: now };
    this.set(sender);
    remembered(sender);
    if (last) return value.since(last.value, monotonic) ?? value;
    return startedAt > this.since ? value : value.blank();
  }

  set(sender: Sender): void {
    const last = this.all.get(sender.key);
    this.bytes += sender.value.bytes - (last ? last.value.bytes : -BYTES_PER_SENDER);
    this.all.set(sender.key, sender);
  }

  /** Forgets those that were last seen by `time`, and tells whether there were any. */
  forget(time: number, now: number): boolean {
    const before = this.all.size;
    for (const { key, startedAt, seenAt, value } of this.all.values()) {
      if (seenAt > time) continue;
      this.all.delete(key);
      this.bytes -= BYTES_PER_SENDER + value.bytes;
      // One clock that runs far ahead must not make a baseline of every new sender.
      this.since = Math.max(this.since, Math.min(startedAt, now));
    }
    return this.all.size < before;
  }
}
