/** The traces and sessions of one partition: what is known of them, what is held of them, and when it leaves. */

import { MIB } from '../../src/component/budget.ts';
import type { Store } from '../../src/component/store.ts';
import { Facts, type Link, type Match, secondOf } from './facts.ts';
import { GroupIndex, UNIT_BYTES } from './group-index.ts';
import { type By, GROUP, has, KEY_WORDS, type Keys, OWN, RANDOM, same } from './keys.ts';
import { hasLeft, Log, type Segment, weightOf } from './log.ts';
import { News } from './news.ts';
import type { Outgoing } from './outgoing.ts';
import { Damaged, type Intake, type Page, pagesIn, readPage } from './pages.ts';
import type { Parcel } from './parcel.ts';
import type { Rule } from './rules.ts';
import { RUN_BYTES } from './runs.ts';
import { PAGE_ENTRIES } from './table.ts';
import { Verdict } from './verdict.ts';

const MAX_SEGMENTS = 32_768;

/** One step reads about this much, so that callers are not kept waiting behind it. */
const STEP_BYTES = 16 * MIB;

/** How late a decision may be, so that one wake serves many segments. */
const DECIDE_SLACK_MS = 1000;
const RELEASE_SLACK_MS = 200;

/** One version's spec. */
export interface Policy {
  readonly by: By;
  readonly wait: number;
  readonly remember: number;
  readonly base: Rule;
  /** By their numbers, less one. */
  readonly rules: readonly Rule[];
  /** The most that may wait in one partition. With an equal share each, none is full because of another. */
  readonly heldBytes: number;
  /** The most that one group may have waiting here. */
  readonly groupBytes: number;
}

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
  /** Oldest first. The facts that apply to them are not forgotten. */
  readonly arrivals = new Set<Arrival>();
  private readonly facts = new Facts();
  private readonly index = new GroupIndex();
  /** Segments that hold records whose group has been kept. */
  private readonly ripe = new Set<number>();

  constructor(private readonly store: Store) {
    this.log = new Log(store);
  }

  get memoryBytes(): number {
    return this.facts.bytes + this.index.bytes + this.log.memoryBytes;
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
        else this.know(fact, policy);
      }
      const segment = this.log.adopt(written, page);
      if (segment) for (const parcel of page.parcels) this.reindex(segment, parcel, policy);
      after(false);
    }
  }

  /** Takes in what the records say of their groups. The caller deletes it from `arrivals`. */
  arrive({ partition, parcels }: Pick<Arrival, 'partition' | 'parcels'>, now: number, policy: Policy): Arrival {
    const second = secondOf(now);
    const since = sinceOf(now, policy);
    const news = new News();
    const ofSession = (resolved: Keys, at: number, time: number, rule: Rule): void => {
      const match: Match = ['match', time, resolved[at], resolved[at + 1], rule.text];
      this.learn(match, policy);
      news.add(match);
    };

    for (const parcel of parcels) {
      const read = parcel.runs.keys;
      const linking = policy.by === 'session' ? this.link(read, now, policy) : [];
      // After a push to `by: trace`, what was held by session still goes by its session's rules.
      const resolved = policy.by === 'session' || this.facts.hasLinks ? this.facts.resolve(read, since) : read;
      // Also when the link is no news: an earlier attempt may have failed before the other partitions were told.
      for (const at of linking)
        for (const [time, rule] of this.facts.matchesOf(read[at + GROUP], read[at + GROUP + 1]))
          ofSession(resolved, at + GROUP, time, rule);
      for (let run = 0; run < parcel.runs.count; run++) {
        if (parcel.runs.rule(run) === 0) continue;
        const [at, rule] = [run * KEY_WORDS, policy.rules[parcel.runs.rule(run) - 1]];
        if (has(read, at + GROUP))
          this.learn(['match', second, read[at + GROUP], read[at + GROUP + 1], rule.text], policy);
        if (has(resolved, at + GROUP) && same(resolved, at + GROUP, at + RANDOM))
          ofSession(resolved, at + GROUP, second, rule);
        if (has(resolved, at + OWN)) ofSession(resolved, at + OWN, second, rule);
      }
    }
    const arrival = { partition, parcels, came: now, messages: news.messages() };
    this.arrivals.add(arrival);
    return arrival;
  }

  learn(fact: Match | Link, policy: Policy): void {
    if (this.know(fact, policy)) this.log.append(fact);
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
        const waiting = this.sift(parcel, left, intake, policy, out);
        if (!waiting) continue;
        log.hold(waiting, intake);
        left -= weightOf([waiting]);
      }
    }
    log.endSegment(intake);
    return taken;
  }

  /** Decides what has waited long enough, and lets go of what has been kept. */
  sweep(now: number, policy: Policy, out: Outgoing): void {
    const { log, ripe } = this;
    let read = 0;
    while (log.oldest && log.oldest.stored + policy.wait <= now && read < STEP_BYTES)
      read += this.decide(log.oldest, 'all', policy, out);
    for (const number of ripe) {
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
    this.ripe.clear();
  }

  /** Ends a step: forgets what has lapsed, and brings the store up to date. Gives the time of the next wake. */
  settle(now: number, policy: Policy): number | undefined {
    const { log } = this;
    const { oldest } = log;
    const lapsed = sinceOf(Math.min(now - policy.wait, oldest?.came ?? now, this.earliestArrival(now)), policy);
    this.facts.forgetBefore(lapsed);
    this.index.forgetWhile((number) => !log.segments.has(number));
    log.settle(lapsed);
    if (!oldest) {
      const second = log.restingUntil;
      return second && Math.max(now, second * 1000 + policy.remember + policy.wait) + DECIDE_SLACK_MS;
    }
    const due = oldest.stored + policy.wait + DECIDE_SLACK_MS;
    return this.ripe.size > 0 ? Math.min(due, now + RELEASE_SLACK_MS) : due;
  }

  /**
   * Gives up a little memory, and says how many facts that cost. The index goes first, because that changes no decision.
   * Gives nothing when there is no more to give up.
   */
  shed(): number | undefined {
    const { index, facts } = this;
    if (4 * index.bytes > facts.bytes && index.forgetEarly(PAGE_ENTRIES) > 0) return 0;
    return facts.forgetEarly(PAGE_ENTRIES) || undefined;
  }

  /** Links each trace to the first session seen in it. Gives where in the keys the runs with both begin. */
  private link(keys: Keys, now: number, policy: Policy): number[] {
    const found: number[] = [];
    for (let at = 0; at < keys.length; at += KEY_WORDS) {
      if (!has(keys, at + GROUP) || !has(keys, at + OWN)) continue;
      if (found.length > 0 && same(keys, at + GROUP, found[found.length - 1] + GROUP)) continue;
      found.push(at);
      if (!this.facts.isLinked(keys[at + GROUP], keys[at + GROUP + 1], sinceOf(now, policy)))
        this.learn(
          ['link', secondOf(now), keys[at + GROUP], keys[at + GROUP + 1], keys[at + OWN], keys[at + OWN + 1]],
          policy,
        );
    }
    return found;
  }

  /** False if it is no news. */
  private know(fact: Match | Link, policy: Policy): boolean {
    const { facts, index } = this;
    if (fact[0] === 'match') {
      if (!facts.addMatch(fact)) return false;
      if (facts.ruleNamed(fact[4]).rate === 1) this.ripen(fact[2], fact[3], policy);
      return true;
    }
    const [, , high, low, sessionHigh, sessionLow] = fact;
    facts.addLink(fact);
    const before = index.segmentsOf(high, low).reverse();
    for (const [segment, units] of before) index.add(sessionHigh, sessionLow, segment, units);
    if (before.length > 0) this.ripen(sessionHigh, sessionLow, policy);
    return true;
  }

  /** Notes the segments that hold records of the group, if it has been kept. */
  private ripen(high: number, low: number, policy: Policy): void {
    const { facts, index, log } = this;
    if (facts.ruleOf(high, low, 0, policy.base).rate < 1) return;
    let waiting = false;
    for (const [number] of index.segmentsOf(high, low)) {
      const segment = log.segments.get(number);
      if (!segment) continue;
      if (facts.ruleOf(high, low, sinceOf(segment.came, policy), policy.base).rate === 1) this.ripe.add(number);
      else waiting = true;
    }
    if (!waiting) index.remove(high, low);
  }

  /** Decides the runs that need not wait, or that find no room in `space` bytes. Gives a parcel of the others. */
  private sift(parcel: Parcel, space: number, intake: Intake, policy: Policy, out: Outgoing): Parcel | undefined {
    const verdict = this.verdictOn(parcel.runs.keys, intake, policy);
    const [waiting, kept, dropped]: number[][] = [[], [], []];
    let bytes = 0;
    for (let run = 0; run < parcel.runs.count; run++) {
      const { final, keyless } = verdict.seek(run);
      if (!final && bytes < space && !this.isTooLarge(verdict.keys, parcel, run, policy)) {
        this.enter(verdict.keys, parcel, run, this.log.next);
        waiting.push(run);
        bytes += Math.max(parcel.runs.bytes(run), RUN_BYTES);
        continue;
      }
      if (keyless || !final) out.note(keyless ? 'missing_key' : 'decided_early', parcel.runs.records(run));
      (verdict.kept ? kept : dropped).push(run);
    }
    out.keep(parcel, kept, verdict, intake);
    out.drop('sampled_out', parcel, dropped);
    return waiting.length > 0 ? parcel.select(waiting) : undefined;
  }

  private reindex(segment: Segment, parcel: Parcel, policy: Policy): void {
    const verdict = this.verdictOn(parcel.runs.keys, segment, policy);
    for (let run = 0; run < parcel.runs.count; run++) {
      if (verdict.seek(run).final) this.ripe.add(segment.number);
      else this.enter(verdict.keys, parcel, run, segment.number);
    }
  }

  private enter(keys: Keys, parcel: Parcel, run: number, segment: number): void {
    const at = run * KEY_WORDS;
    const units = Math.ceil(parcel.runs.bytes(run) / UNIT_BYTES);
    this.index.add(keys[at + GROUP], keys[at + GROUP + 1], segment, units);
    if (has(keys, at + OWN)) this.index.add(keys[at + OWN], keys[at + OWN + 1], segment, units);
  }

  /** With this run, its group would have more waiting than it may. */
  private isTooLarge(keys: Keys, parcel: Parcel, run: number, { groupBytes }: Policy): boolean {
    const at = run * KEY_WORDS + GROUP;
    const held = this.index.unitsOf(keys[at], keys[at + 1]) * UNIT_BYTES;
    return held > 0 && held + parcel.runs.bytes(run) > groupBytes;
  }

  /** Decides all of a segment's records, or those whose verdict is final. Gives the segment's weight. */
  private decide(segment: Segment, which: 'all' | 'final', policy: Policy, out: Outgoing): number {
    const { log } = this;
    const page = log.read(segment);
    for (const [parcel, runs, first] of remaining(segment, page)) {
      const verdict = this.verdictOn(parcel.runs.keys, segment, policy);
      const [kept, others]: number[][] = [[], []];
      for (const run of runs) (verdict.seek(run).final || (which === 'all' && verdict.kept) ? kept : others).push(run);
      out.keep(parcel, kept, verdict, segment);
      if (which === 'all') out.drop('sampled_out', parcel, others);
      else
        log.depart(
          segment,
          kept.map((run) => first + run),
          parcel.runs.recordsIn(kept),
        );
    }
    this.ripe.delete(segment.number);
    if (which === 'all' || segment.records === 0) log.retire(segment, page);
    return segment.length;
  }

  private verdictOn(keys: Keys, { came, by }: Intake, policy: Policy): Verdict {
    const since = sinceOf(came, policy);
    return new Verdict(by === 'session' ? this.facts.resolve(keys, since) : keys, this.facts, since, policy.base);
  }

  private earliestArrival(now: number): number {
    return this.arrivals.values().next().value?.came ?? now;
  }
}

/** The second of the oldest facts that apply to a record that came at this time. */
const sinceOf = (came: number, { remember }: Policy): number => secondOf(came - remember);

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
