import type { Consumer } from '../../src/component/delivery.ts';
import { countRecords, sizeOf } from '../../src/component/event.ts';
import { BATCH_RECORDS } from '../../src/component/histograms.ts';
import { BEHIND_A_FAILURE, type Failure, TIMED_OUT, WITHDRAWN } from '../../src/component/outcome.ts';
import type { Resident, ResidentContext } from '../../src/component/resident.ts';
import { Queue } from '../../src/util/queue.ts';
import { type Caller, deliver } from './deliver.ts';

export interface Limits {
  readonly max_records: number;
  readonly max_bytes?: number | undefined;
  readonly timeout: number;
  readonly on_reject: 'all' | 'isolate';
}

/** Merging copies a batch, so one without `max_bytes` still ends here, well inside the isolate's memory. */
const MAX_BATCH_BYTES = 16 * 1024 * 1024;

interface Waiting extends Caller {
  readonly records: number;
  readonly bytes: number;
  /** Only a caller whose deadline comes before the batch is due has a timer. */
  cancelTimer: (() => void) | undefined;
}

interface Batch {
  readonly key: string;
  /** Empty once the batch has been sent. */
  readonly callers: Waiting[];
  dueAt: number;
  cancelTimer: (() => void) | undefined;
  records: number;
  bytes: number;
}

/** Holds one open batch per key. A caller can be withdrawn until its batch is sent, and never afterwards. */
export class Batcher implements Resident {
  private readonly open = new Map<string, Batch>();
  private readonly queue = new Queue();
  private readonly maxBytes: number;
  /** The context, with a `next` that also observes each batch's size. */
  private readonly below: ResidentContext;

  constructor(
    private readonly limits: Limits,
    private readonly context: ResidentContext,
  ) {
    this.maxBytes = Math.min(limits.max_bytes ?? MAX_BATCH_BYTES, MAX_BATCH_BYTES);
    const sizes = context.histogram(BATCH_RECORDS);
    const next: Consumer = (event, delivery) => {
      sizes.observe(countRecords(event));
      return context.next(event, delivery);
    };
    this.below = { ...context, next };
  }

  readonly consume: Consumer = (event, delivery) =>
    new Promise((settle) => {
      const { callerKey: key = '', signal, position, receipts, alone } = delivery;
      if (signal?.aborted) return settle(this.context.fail(event, WITHDRAWN, delivery));
      // Some sinks have these records already, which is not true of any neighbour's.
      if (receipts?.size) return void deliver([{ event, delivery, settle }], this.below, false);
      // In a partition, an open batch that this event does not join must not be overtaken.
      if (position && (alone || !this.open.has(key))) this.flush();
      if (alone) return this.dispatch([{ event, delivery, settle }]);

      const bytes = sizeOf(event);
      let batch = this.open.get(key);
      if (batch && batch.bytes + bytes > this.maxBytes) this.send(batch);
      batch = this.open.get(key) ?? this.start(key);
      this.join(batch, { event, delivery, settle, records: countRecords(event), bytes, cancelTimer: undefined });
      if (batch.records >= this.limits.max_records || batch.bytes >= this.maxBytes || this.context.draining())
        this.send(batch);
    });

  flush(): void {
    for (const batch of this.open.values()) this.send(batch);
  }

  private start(key: string): Batch {
    const dueAt = Number.POSITIVE_INFINITY;
    const batch: Batch = { key, callers: [], dueAt, cancelTimer: undefined, records: 0, bytes: 0 };
    this.open.set(key, batch);
    return batch;
  }

  private join(batch: Batch, caller: Waiting): void {
    batch.callers.push(caller);
    batch.records += caller.records;
    batch.bytes += caller.bytes;
    const { signal, deadline, irrevocable, waitedMs = 0 } = caller.delivery;
    this.sendWithin(batch, this.limits.timeout - waitedMs);
    const { clock } = this.context;
    if (!irrevocable && deadline <= batch.dueAt)
      caller.cancelTimer = clock.setTimer(deadline - clock.now(), () => this.withdraw(batch, caller, TIMED_OUT));
    // Never removed: the signal goes with its request.
    signal?.addEventListener('abort', () => this.withdraw(batch, caller, WITHDRAWN));
  }

  /** The event that came to Weir first need not be the first to get here. */
  private sendWithin(batch: Batch, ms: number): void {
    const { clock } = this.context;
    const dueAt = clock.now() + ms;
    if (dueAt >= batch.dueAt) return;
    batch.cancelTimer?.();
    batch.dueAt = dueAt;
    batch.cancelTimer = clock.setTimer(Math.max(0, ms), () => this.send(batch));
  }

  private withdraw(batch: Batch, caller: Waiting, why: Failure): void {
    const place = batch.callers.indexOf(caller);
    if (place < 0) return;
    batch.callers.splice(place, 1);
    batch.records -= caller.records;
    batch.bytes -= caller.bytes;
    caller.cancelTimer?.();
    caller.settle(this.context.fail(caller.event, why, caller.delivery));
    if (batch.callers.length === 0) this.end(batch);
  }

  private end(batch: Batch): void {
    batch.cancelTimer?.();
    this.open.delete(batch.key);
  }

  private send(batch: Batch): void {
    this.end(batch);
    const callers: Waiting[] = [];
    for (const caller of batch.callers.splice(0)) {
      const { event, delivery, settle } = caller;
      caller.cancelTimer?.();
      if (delivery.position?.cancelled) settle(this.context.fail(event, BEHIND_A_FAILURE, delivery));
      else callers.push(caller);
    }
    if (callers.length > 0) this.dispatch(callers);
  }

  private dispatch(callers: readonly Caller[]): void {
    const isolate = this.limits.on_reject === 'isolate';
    // In a partition, the next batch must not overtake the parts of this one that are sent again.
    if (callers[0].delivery.position) this.queue.run(() => deliver(callers, this.below, isolate));
    else deliver(callers, this.below, isolate);
  }
}
