/**
 * One object's part of a stage that makes or merges metrics, whatever the version of the topology.
 *
 * An interval's points enter the backlog in the same commit in which its series are reset and its end is stored. So
 * each is made once, is never made differently, and the next interval cannot begin before that end.
 */

import type { Held } from '../../src/component/backlog.ts';
import { GRACE_MS, MIB, Share } from '../../src/component/budget.ts';
import { messageOf } from '../../src/component/outcome.ts';
import { NoMemory } from '../../src/component/reservation.ts';
import type { Standing } from '../../src/component/resident.ts';
import type { StoringContext } from '../../src/component/stage.ts';
import { type Head, Journal, type State } from './journal.ts';
import { type Merged, merge } from './merge.ts';
import { payloadsOf } from './output.ts';
import { Senders } from './senders.ts';
import type { SummaryReader } from './summary.ts';
import { SeriesTable } from './table.ts';

/** What all such stages in one isolate hold together. */
const POOL_BYTES = 52 * MIB;
/** Only so much of it goes to new series and senders. The rest is for overflow series, and for stages that are small. */
const GROWTH_BYTES = 44 * MIB;
const BYTES_PER_OVERFLOW = 2048;

/** Rows are billed, so callers who come this close together share one. */
const WRITE_EVERY_MS = 25;

/** How long a series or a sender is remembered without data: this long, or five intervals if that is longer. */
const SERIES_MS = 5 * 60_000;
const SENDER_MS = 60 * 60_000;
const INTERVALS = 5;

/** State that is larger than this is given up before its lease lapses, and read again when it is needed. */
const SMALL_BYTES = MIB;
const IDLE_MS = GRACE_MS / 2;

/** What one version of the topology asks for. */
export interface Settings {
  readonly context: StoringContext;
  readonly interval: number;
  readonly cumulative: boolean;
  readonly maxSeries: number;
  readonly shards: number;
  /** Equal in two versions if both send each series and each sender to the same object. */
  readonly sharding: string;
}

/** Changes that wait for their row. */
interface Unwritten {
  readonly committed: Promise<void>;
  settle(commit: Promise<void>): void;
  cancel(): void;
}

const blankState = (now: number): State => ({
  head: { start: 0, end: 0, open: false, firstAt: 0, lastAt: 0, lineage: '', sharding: '' },
  table: new SeriesTable(),
  senders: new Senders(now - 1),
});

const bytesOf = ({ table, senders }: State): number => table.bytes + senders.bytes;

const boundaryAfter = (time: number, interval: number): number => (Math.floor(time / interval) + 1) * interval;

export class Aggregation {
  private loaded: State | undefined;
  private unwritten: Unwritten | undefined;
  private settings: Settings | undefined;
  private writtenAt = 0;
  private usedAt = 0;
  private watching = false;
  private readonly journal: Journal;
  private readonly share: Share;

  constructor(private readonly context: StoringContext) {
    this.journal = new Journal(context.store);
    this.share = new Share(context.memory.part('aggregation', POOL_BYTES));
  }

  /** Adds a summary to the open interval. It is stored by `commit`. Throws before it has added any of it. */
  add(summary: SummaryReader, settings: Settings): Merged {
    const { context, maxSeries, shards } = settings;
    const now = context.clock.now();
    const state = this.advance(settings, now);
    const { head, table } = state;
    const mayGrow = this.makeRoom(state, summary);
    if (!head.open) open(head, settings.interval, now);
    head.lineage = context.backlog.lineage();
    context.wakeAt(head.end);
    if (table.pendingPoints === 0) head.firstAt = now;
    head.lastAt = now;

    const limit = mayGrow ? Math.ceil(maxSeries / shards) : 0;
    const room = { maxSeries: limit, senders: mayGrow, shard: shards > 1 ? summary.shard : undefined };
    const merged = merge(summary, state, this.journal, room, settings.cumulative, now);
    if (merged.overflowed > 0) context.note('overflow', merged.overflowed);
    if (merged.baselines > 0) context.note('baseline', merged.baselines);
    this.lease(state);
    return merged;
  }

  /** Whether there is room for new series and senders, and not only for those that it has. Throws `NoMemory`. */
  private makeRoom(state: State, { bytes, metrics }: SummaryReader): boolean {
    const held = bytesOf(state);
    if (!state.table.admits(metrics)) throw new NoMemory();
    if (this.share.hold(held + bytes, held + bytes <= SMALL_BYTES ? POOL_BYTES : GROWTH_BYTES)) return true;
    if (this.share.hold(held + BYTES_PER_OVERFLOW * metrics.length)) return false;
    throw new NoMemory();
  }

  /** Resolves once all that has been added is stored. If it rejects, what was not stored is forgotten too. */
  commit(): Promise<void> {
    if (this.unwritten) return this.unwritten.committed;
    const { clock, draining } = this.context;
    const waitMs = draining() ? 0 : Math.min(WRITE_EVERY_MS, this.writtenAt + WRITE_EVERY_MS - clock.now());
    let settle!: Unwritten['settle'];
    const committed = new Promise<void>((resolve) => {
      settle = resolve;
    });
    // Even without a wait, the calls of one envelope share a row.
    if (waitMs <= 0) queueMicrotask(() => this.write());
    this.unwritten = { committed, settle, cancel: waitMs > 0 ? clock.setTimer(waitMs, () => this.write()) : () => {} };
    return committed;
  }

  /** Sends what is due, forgets what is stale, and asks for the next wake while anything is left. */
  wake(settings: Settings, standing: Standing): void {
    const { clock, wakeAt } = settings.context;
    const now = clock.now();
    const state = this.advance(settings, now);
    if (standing === 'removed' && state.table.pendingPoints === 0) {
      this.write();
      this.journal.clear();
      this.unload();
      return;
    }
    if (!state.head.open && this.forgetSenders(state, settings, now)) this.changing(() => this.journal.replace(state));
    if (state.head.open) wakeAt(state.head.end);
    else if (state.senders.all.size > 0) wakeAt(now + (state.senders.crowded ? SERIES_MS : SENDER_MS));
    this.lease(state);
  }

  /** Ends the open interval now, under the version that was used last. */
  flush(given: Settings): void {
    const settings = this.settings ?? given;
    const now = this.context.clock.now();
    try {
      const state = this.advance(settings, now);
      if (state.table.pendingPoints > 0) this.close(state, settings, now, now);
    } catch (error) {
      this.context.complain(`its metrics stay stored, and were not sent early: ${messageOf(error)}`);
    }
  }

  held(): Held {
    const { head, table } = this.state();
    const { pendingPoints: records, pendingBytes: bytes } = table;
    return { records, bytes, oldestAt: records > 0 ? head.firstAt : undefined };
  }

  /** Moves what waits to the backlog, and forgets every series. The senders stay, so nothing is counted again. */
  reset(settings: Settings): void {
    const state = this.state();
    if (state.table.size > 0) this.restart(state, settings, this.context.clock.now());
  }

  private state(): State {
    if (this.loaded) return this.loaded;
    const state = this.journal.read() ?? blankState(this.context.clock.now());
    this.loaded = state;
    this.lease(state);
    return state;
  }

  /** Closes the open interval if it has ended, or if this version cannot go on with it. */
  private advance(settings: Settings, now: number): State {
    const state = this.state();
    const { head } = state;
    const { backlog } = settings.context;
    this.settings = settings;
    // The series have been through other stages, or are another object's to write from now on.
    if (head.sharding !== settings.sharding || (head.open && backlog.crosses(head.lineage)))
      this.restart(state, settings, now);
    if (!head.open) return state;
    head.lineage = backlog.lineage();
    // A push may have shortened the interval.
    head.end = Math.min(head.end, boundaryAfter(Math.max(head.start, head.lastAt), settings.interval));
    if (now >= head.end) this.close(state, settings, head.end, now);
    return state;
  }

  /** Ends every series with its last data. */
  private restart(state: State, settings: Settings, now: number): void {
    const { head } = state;
    if (state.table.pendingPoints > 0) this.close(state, settings, head.lastAt, now);
    this.writeFirst(state);
    const used = head.end > 0;
    state.table = new SeriesTable();
    // A series that begins again does so after its last point.
    if (used) head.end = (head.open ? head.start : head.end) + 1;
    head.open = false;
    if (head.sharding !== settings.sharding) {
      // Until now, another object may have had any series or sender that comes here.
      state.senders = new Senders(now - 1);
      head.end = Math.max(head.end, now);
      head.sharding = settings.sharding;
    }
    if (used) this.changing(() => this.journal.replace(state));
  }

  private close(state: State, settings: Settings, at: number, now: number): void {
    const { head } = state;
    const { context, interval, cumulative } = settings;
    const { start, lineage } = head;
    this.writeFirst(state);
    this.changing(() => {
      const end = Math.max(at, start + 1);
      const staleAt = end - Math.max(SERIES_MS, INTERVALS * interval);
      const { points, next } = state.table.close({ start, end, cumulative, staleAt });
      const payloads = payloadsOf(points, cumulative);
      state.table = next;
      head.end = end;
      head.open = false;
      this.forgetSenders(state, settings, now);
      if (next.size > 0) open(head, interval, now);
      this.journal.replace(state, () => {
        for (const payload of payloads) context.backlog.add([payload], { made: true, lineage });
      });
    });
  }

  /** Callers who wait get their answer first, so that it does not depend on what follows. */
  private writeFirst(state: State): void {
    this.write();
    if (this.loaded !== state) throw new Error('its series cannot be stored');
  }

  private forgetSenders({ senders }: State, { interval }: Settings, now: number): boolean {
    return senders.forget(now - Math.max(senders.crowded ? SERIES_MS : SENDER_MS, INTERVALS * interval), now);
  }

  private write(): void {
    const { unwritten, loaded } = this;
    if (!unwritten) return;
    this.unwritten = undefined;
    unwritten.cancel();
    this.writtenAt = this.context.clock.now();
    try {
      this.changing(() => this.journal.append(loaded as State));
      unwritten.settle(this.context.store.commit());
    } catch (error) {
      unwritten.settle(Promise.reject(error));
    }
  }

  /** Where a change cannot be stored, the state goes back to what is. */
  private changing(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.unload();
      throw error;
    }
  }

  private lease(state: State): void {
    this.usedAt = this.context.clock.now();
    this.share.hold(bytesOf(state));
    if (!this.watching && bytesOf(state) > SMALL_BYTES) this.unloadWhenIdle();
  }

  private unloadWhenIdle(): void {
    const { clock } = this.context;
    const left = this.unwritten ? IDLE_MS : this.usedAt + IDLE_MS - clock.now();
    this.watching = left > 0;
    if (this.watching) clock.setTimer(left, () => this.unloadWhenIdle());
    else this.unload();
  }

  private unload(): void {
    this.loaded = undefined;
    this.share.release();
  }
}

/** Intervals are aligned to the epoch, and one never begins before the last has ended, whatever the clock says. */
function open(head: Head, interval: number, now: number): void {
  head.start = Math.max(head.end, boundaryAfter(now, interval) - interval);
  head.end = boundaryAfter(Math.max(head.start, now), interval);
  head.open = true;
}
