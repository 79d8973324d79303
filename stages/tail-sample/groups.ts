/** The records that one partition holds: which of them have to wait, and when they leave. */

import { MIB } from '../../src/component/budget.ts';
import type { Store } from '../../src/component/store.ts';
import { Knowledge } from './knowledge.ts';
import { hasLeft, Log, type Segment, weightOf } from './log.ts';
import type { Outgoing } from './outgoing.ts';
import { Outlines } from './outlines.ts';
import { Damaged, type Intake, type Page, pagesIn, readPage } from './pages.ts';
import type { Parcel } from './parcel.ts';
import { type Policy, sinceOf } from './policy.ts';
import { RUN_BYTES } from './runs.ts';

const MAX_SEGMENTS = 32_768;

/** One step reads about this much, so that callers are not kept waiting behind it. */
const STEP_BYTES = 16 * MIB;

/** How late a decision may be, so that one wake serves many segments. */
const DECIDE_SLACK_MS = 1000;
const RELEASE_SLACK_MS = 200;

/** Parcels whose facts are known, and whose records are not yet stored. */
export interface Arrival {
  readonly partition: number;
  readonly parcels: readonly Parcel[];
  readonly came: number;
  /** What its records say of sessions, for the other partitions. */
  readonly messages: readonly string[];
}

export class Groups {
  readonly log: Log;
  readonly known: Knowledge;
  readonly outlines: Outlines;
  /** Oldest first. The facts that apply to them are not forgotten. */
  readonly arrivals = new Set<Arrival>();

  /** `isPlentiful` tells whether so much memory, in all, can be had for what only saves time. */
  constructor(
    private readonly store: Store,
    isPlentiful: (bytes: number) => boolean,
  ) {
    this.outlines = new Outlines((more) => isPlentiful(this.memoryBytes + more));
    this.log = new Log(store, this.outlines);
    this.known = new Knowledge(this.log);
  }

  get memoryBytes(): number {
    return this.known.bytes + this.log.memoryBytes + this.outlines.bytes;
  }

  /** Reads the store, and calls `after` with each page, and whether that was damaged. */
  load(policy: Policy, after: (damaged: boolean) => void): void {
    for (const written of pagesIn(this.store)) {
      let page: Page;
      try {
        page = readPage(this.store, written);
      } catch (error) {
        if (!(error instanceof Damaged)) throw error;
        this.log.discard(written, written.records);
        after(true);
        continue;
      }
      for (const fact of page.facts) {
        if (fact[0] === 'left') this.log.departed(fact);
        else this.known.know(fact, policy);
      }
      const segment = this.log.adopt(written, page);
      if (segment) for (const parcel of page.parcels) this.known.reindex(segment, parcel, policy);
      after(false);
    }
  }

  /** Learns from the parcels. The caller deletes the result from `arrivals`. */
  arrive({ partition, parcels }: Pick<Arrival, 'partition' | 'parcels'>, now: number, policy: Policy): Arrival {
    const arrival = { partition, parcels, came: now, messages: this.known.study(parcels, now, policy) };
    this.arrivals.add(arrival);
    return arrival;
  }

  /** Decides the oldest segments until `bytes` more can wait. Gives how many can. */
  makeRoom(bytes: number, policy: Policy, out: Outgoing): number {
    const { log } = this;
    for (let read = 0; ; ) {
      const space = Math.min(out.room(), policy.heldBytes - log.held.bytes);
      const { oldest } = log;
      if (!oldest || (space >= bytes && log.segments.size < MAX_SEGMENTS) || read >= STEP_BYTES + bytes) return space;
      out.note('decided_early', oldest.records);
      read += this.decide(oldest, 'all', policy, out);
    }
  }

  /**
   * Stores the records that have to wait, as far as they fit in `space` bytes, and decides the others. Gives how many of
   * the arrivals it took before the node was full.
   */
  admit(arrivals: readonly Arrival[], space: number, now: number, policy: Policy, out: Outgoing): number {
    const { log } = this;
    const intake = { came: this.earliestArrival(now), stored: now, by: policy.by, lineage: out.lineage() };
    let left = space;
    let taken = 0;
    for (; taken < arrivals.length && out.room() > 0; taken++) {
      for (const parcel of arrivals[taken].parcels) {
        left -= this.sift(parcel, left, intake, policy, out);
      }
    }
    log.endSegment(intake);
    return taken;
  }

  /** Decides what has waited long enough, and lets go of what has been kept. */
  sweep(now: number, policy: Policy, out: Outgoing): void {
    const { log, known } = this;
    let read = 0;
    while (log.oldest && log.oldest.stored + policy.wait <= now && read < STEP_BYTES)
      read += this.decide(log.oldest, 'all', policy, out);
    for (const number of known.ripe) {
      if (read >= STEP_BYTES) break;
      read += this.decide(log.segments.get(number) as Segment, 'final', policy, out);
    }
  }

  /** Deletes every record that waits. What is known of their groups stays. */
  purge(out: Outgoing): void {
    for (const segment of this.log.segments.values()) {
      const page = this.log.read(segment);
      for (const [parcel, runs] of remaining(segment, page)) out.drop('purged', parcel, runs);
      this.log.retire(segment, page);
    }
    this.known.ripe.clear();
  }

  /** Ends a step: forgets what has lapsed, and brings the store up to date. Gives the time of the next wake. */
  settle(now: number, policy: Policy): number | undefined {
    const { log } = this;
    const { oldest } = log;
    const lapsed = sinceOf(Math.min(now - policy.wait, oldest?.came ?? now, this.earliestArrival(now)), policy);
    this.known.forgetBefore(lapsed);
    log.settle(lapsed);
    if (!oldest) {
      const second = log.restingUntil;
      return second && Math.max(now, second * 1000 + policy.remember + policy.wait) + DECIDE_SLACK_MS;
    }
    const due = oldest.stored + policy.wait + DECIDE_SLACK_MS;
    return this.known.ripe.size > 0 ? Math.min(due, now + RELEASE_SLACK_MS) : due;
  }

  /** Decides the runs that need not wait, or that find no room in `space` bytes. Holds the others, and gives their weight. */
  private sift(parcel: Parcel, space: number, intake: Intake, policy: Policy, out: Outgoing): number {
    const verdict = this.known.verdictOn(parcel.runs.keys, intake, policy);
    const [waiting, kept, dropped]: number[][] = [[], [], []];
    let bytes = 0;
    let likely = false;
    for (let run = 0; run < parcel.runs.count; run++) {
      const { final, keyless } = verdict.seek(run);
      if (!final && bytes < space && !this.known.isTooLarge(verdict.keys, parcel, run, policy)) {
        this.known.enter(verdict.keys, parcel, run, this.log.next);
        waiting.push(run);
        likely ||= verdict.kept;
        bytes += Math.max(parcel.runs.bytes(run), RUN_BYTES);
        continue;
      }
      if (keyless || !final) out.note(keyless ? 'missing_key' : 'decided_early', parcel.runs.records(run));
      (verdict.kept ? kept : dropped).push(run);
    }
    out.keep(parcel, kept, verdict, intake);
    out.drop('sampled_out', parcel, dropped);
    if (waiting.length === 0) return 0;
    const held = parcel.select(waiting);
    this.log.hold(held, likely, intake);
    return weightOf([held]);
  }

  /** Decides all of a segment's records, or those whose verdict is final. Gives the segment's weight. */
  private decide(segment: Segment, which: 'all' | 'final', policy: Policy, out: Outgoing): number {
    const { log } = this;
    const page = this.outlines.get(segment.number) ?? log.read(segment);
    const lots = remaining(segment, page).map(([parcel, runs, first]) => {
      const verdict = this.known.verdictOn(parcel.runs.keys, segment, policy);
      const [kept, others]: number[][] = [[], []];
      for (const run of runs) (verdict.seek(run).final || (which === 'all' && verdict.kept) ? kept : others).push(run);
      return { verdict, kept, others, first };
    });
    const lacking = lots.some(({ kept }, i) => page.parcels[i].isHollow && (kept.length > 0 || out.isWatched));
    const { parcels } = lacking ? log.read(segment) : page;
    for (const [i, { verdict, kept, others, first }] of lots.entries()) {
      out.keep(parcels[i], kept, verdict, segment);
      if (which === 'all') out.drop('sampled_out', parcels[i], others);
      else
        log.depart(
          segment,
          kept.map((run) => first + run),
          parcels[i].runs.recordsIn(kept),
        );
    }
    this.known.ripe.delete(segment.number);
    if (which === 'all' || segment.records === 0) log.retire(segment, page);
    return segment.length;
  }

  private earliestArrival(now: number): number {
    return this.arrivals.values().next().value?.came ?? now;
  }
}

/** Each parcel with its runs that have not left, and the number that its first run has in the segment. */
function remaining(segment: Segment, { parcels }: Page): [parcel: Parcel, runs: number[], first: number][] {
  let next = 0;
  return parcels.map((parcel) => {
    const [runs, first] = [[] as number[], next];
    for (let run = 0; run < parcel.runs.count; run++) if (!hasLeft(segment, first + run)) runs.push(run);
    next += parcel.runs.count;
    return [parcel, runs, first];
  });
}
