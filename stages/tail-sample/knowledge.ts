/** What a partition learns of its groups from records and from other partitions, and which segments that concerns. */

import { Facts, type Link, type Match, secondOf } from './facts.ts';
import { GroupIndex, UNIT_BYTES } from './group-index.ts';
import { GROUP, has, KEY_WORDS, type Keys, OWN, RANDOM, same } from './keys.ts';
import type { Log, Segment } from './log.ts';
import { News } from './news.ts';
import type { Intake } from './pages.ts';
import type { Parcel } from './parcel.ts';
import { type Policy, sinceOf } from './policy.ts';
import type { Rule } from './rules.ts';
import { PAGE_ENTRIES } from './table.ts';
import { Verdict } from './verdict.ts';

export class Knowledge {
  /** Segments that hold records whose group has been kept. */
  readonly ripe = new Set<number>();
  private readonly facts = new Facts();
  private readonly index = new GroupIndex();

  constructor(private readonly log: Log) {}

  get bytes(): number {
    return this.facts.bytes + this.index.bytes;
  }

  /** Takes in what the records say of their groups. Gives what the other partitions must be told. */
  study(parcels: readonly Parcel[], now: number, policy: Policy): string[] {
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
    return news.messages();
  }

  /** A fact that is news is stored with the next page. */
  learn(fact: Match | Link, policy: Policy): void {
    if (this.know(fact, policy)) this.log.append(fact);
  }

  /** False if it is no news. */
  know(fact: Match | Link, policy: Policy): boolean {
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

  verdictOn(keys: Keys, { came, by }: Intake, policy: Policy): Verdict {
    const since = sinceOf(came, policy);
    return new Verdict(by === 'session' ? this.facts.resolve(keys, since) : keys, this.facts, since, policy.base);
  }

  reindex(segment: Segment, parcel: Parcel, policy: Policy): void {
    const verdict = this.verdictOn(parcel.runs.keys, segment, policy);
    for (let run = 0; run < parcel.runs.count; run++) {
      if (verdict.seek(run).final) this.ripe.add(segment.number);
      else this.enter(verdict.keys, parcel, run, segment.number);
    }
  }

  enter(keys: Keys, parcel: Parcel, run: number, segment: number): void {
    const at = run * KEY_WORDS;
    const units = Math.ceil(parcel.runs.bytes(run) / UNIT_BYTES);
    this.index.add(keys[at + GROUP], keys[at + GROUP + 1], segment, units);
    if (has(keys, at + OWN)) this.index.add(keys[at + OWN], keys[at + OWN + 1], segment, units);
  }

  /** With this run, its group would have more waiting than it may. */
  isTooLarge(keys: Keys, parcel: Parcel, run: number, { groupBytes }: Policy): boolean {
    const at = run * KEY_WORDS + GROUP;
    const held = this.index.unitsOf(keys[at], keys[at + 1]) * UNIT_BYTES;
    return held > 0 && held + parcel.runs.bytes(run) > groupBytes;
  }

  /** Forgets the facts from before this second, and the segments that are gone. */
  forgetBefore(second: number): void {
    const { segments } = this.log;
    this.facts.forgetBefore(second);
    this.index.forgetWhile((number) => !segments.has(number));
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
}
