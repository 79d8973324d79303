import { MIB } from '../../src/component/budget.ts';
import { merge } from '../../src/component/event.ts';
import type { StoringContext } from '../../src/component/stage.ts';
import { editRecords } from '../../src/otlp/edit/records.ts';
import { TooLarge } from '../../src/otlp/limits.ts';
import { Payload } from '../../src/otlp/payload.ts';
import { CARRIERS, type Carrier } from '../../src/otlp/sampling/carriers.ts';
import type { Intake } from './pages.ts';
import type { Verdict } from './verdict.ts';

/** What one step has decided. Kept records go to the backlog in few rows, and the rest is counted once that is stored. */
export class Outgoing {
  private payloads: Payload[] = [];
  private waitingBytes = 0;
  private origin: Intake | undefined;
  private readonly drops = { sampled_out: 0, purged: 0 };
  private readonly notes = { decided_early: 0, missing_key: 0, unmarked: 0 };

  constructor(private readonly context: StoringContext) {}

  /** What the node may still take. */
  room(): number {
    return this.context.backlog.room() - this.waitingBytes;
  }

  lineage(): string {
    return this.context.backlog.lineage();
  }

  drop(reason: keyof Outgoing['drops'], count: number): void {
    this.drops[reason] += count;
  }

  /** Shows whoever follows records the ones that `drop` has counted. */
  show(reason: keyof Outgoing['drops'], payload: Payload, dropped: (position: number) => boolean): void {
    this.context.witness()?.dropped(reason, [payload.filter(({ position }) => dropped(position))]);
  }

  note(name: keyof Outgoing['notes'], count: number): void {
    this.notes[name] += count;
  }

  keep(payload: Payload, positions: readonly number[], verdict: Verdict, origin: Intake): void {
    if (positions.length === 0) return;
    if (origin.lineage !== this.origin?.lineage || this.waitingBytes >= MIB) this.store();
    const kept = Uint32Array.from(positions);
    const marked = this.marked(payload, kept, verdict);
    this.context.witness()?.changed(payload.select(kept), marked);
    const { signal, bytes, count } = marked;
    // A selection would keep its whole segment in memory.
    this.payloads.push(Payload.trusted(signal, bytes, count));
    this.waitingBytes += bytes.length;
    this.origin ??= origin;
  }

  /** Adds what has been kept so far to the backlog. */
  store(): void {
    const { origin, payloads } = this;
    if (origin) this.context.backlog.add(merge(payloads), { since: origin.came, lineage: origin.lineage });
    this.origin = undefined;
    this.payloads = [];
    this.waitingBytes = 0;
  }

  count(): void {
    for (const [reason, count] of Object.entries(this.drops)) if (count > 0) this.context.drop(reason, count);
    for (const [name, count] of Object.entries(this.notes)) if (count > 0) this.context.note(name, count);
  }

  private marked(payload: Payload, positions: Uint32Array, verdict: Verdict): Payload {
    const kept = payload.select(positions);
    const carrier = CARRIERS[payload.signal] as Carrier;
    try {
      return editRecords(
        kept,
        positions.map((_, i) => i),
        (edit) => verdict.seek(positions[edit.cursor.position]).mark(edit.record, carrier),
      );
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      this.note('unmarked', kept.count);
      return kept;
    }
  }
}
