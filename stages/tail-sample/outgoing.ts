import { MIB } from '../../src/component/budget.ts';
import { merge } from '../../src/component/event.ts';
import type { StoringContext } from '../../src/component/stage.ts';
import { editRecords } from '../../src/otlp/edit/records.ts';
import { TooLarge } from '../../src/otlp/limits.ts';
import { everyPosition, Payload } from '../../src/otlp/payload.ts';
import { CARRIERS, type Carrier } from '../../src/otlp/sampling/carriers.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import type { Intake } from './pages.ts';
import type { Parcel } from './parcel.ts';
import type { Verdict } from './verdict.ts';

/** What one step has decided. Kept records go to the backlog in few rows, and the rest is counted once that is stored. */
export class Outgoing {
  private payloads: Payload[] = [];
  private waitingBytes = 0;
  private origin: Intake | undefined;
  private readonly drops = { sampled_out: 0, purged: 0, unreadable: 0 };
  private readonly notes = { decided_early: 0, missing_key: 0, unmarked: 0 };

  constructor(private readonly context: StoringContext) {}

  /** What the node may still take. */
  room(): number {
    return this.context.backlog.room() - this.waitingBytes;
  }

  /** Somebody wants to see what is dropped, so its parcels are opened too. */
  get isWatched(): boolean {
    return this.context.witness() !== undefined;
  }

  lineage(): string {
    return this.context.backlog.lineage();
  }

  drop(reason: keyof Outgoing['drops'], parcel: Parcel, runs: readonly number[]): void {
    if (runs.length === 0) return;
    this.drops[reason] += parcel.runs.recordsIn(runs);
    this.context.witness()?.dropped(reason, [parcel.open(runs)]);
  }

  lose(records: number): void {
    this.drops.unreadable += records;
  }

  note(name: keyof Outgoing['notes'], count: number): void {
    this.notes[name] += count;
  }

  keep(parcel: Parcel, runs: readonly number[], verdict: Verdict, origin: Intake): void {
    if (runs.length === 0) return;
    if (origin.lineage !== this.origin?.lineage || this.waitingBytes >= MIB) this.store();
    const kept = parcel.open(runs);
    const marked = this.marked(kept, parcel, runs, verdict);
    this.context.witness()?.changed(kept, marked);
    const { signal, bytes, count } = marked;
    // A selection would keep its whole parcel in memory.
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

  /** `kept` is the records of these runs. */
  private marked(kept: Payload, parcel: Parcel, runs: readonly number[], verdict: Verdict): Payload {
    const carrier = CARRIERS[kept.signal] as Carrier;
    let [next, end] = [0, 0];
    try {
      return editRecords(kept, everyPosition(kept.count), ({ cursor, record }) => {
        if (cursor.position === end) {
          verdict.seek(runs[next]);
          end += parcel.runs.records(runs[next++]);
        }
        verdict.mark(record, carrier);
      });
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      this.note('unmarked', kept.count);
      return kept;
    }
  }
}

keepShapes(new Outgoing(undefined as never));
