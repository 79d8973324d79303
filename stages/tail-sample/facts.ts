/**
 * What a partition knows of groups: the rules that they have matched, and the sessions that traces belong to.
 *
 * A fact has a time, in whole seconds, rounded up. It applies to every record that came no later than `remember` after
 * that, so readers ask for the facts `since` a record's arrival less `remember`.
 */
import { GROUP, has, KEY_WORDS, type Keys, OWN, RANDOM, same } from './keys.ts';
import { Rule } from './rules.ts';
import { NONE, Table } from './table.ts';

/** A group has matched a rule. */
export type Match = readonly [kind: 'match', second: number, high: number, low: number, rule: string];

/** A trace belongs to a session. */
export type Link = readonly [
  kind: 'link',
  second: number,
  high: number,
  low: number,
  sessionHigh: number,
  sessionLow: number,
];

export const secondOf = (ms: number): number => Math.ceil(ms / 1000);

const SECOND = 0;
const RULE = 1;
const SESSION = 1;

export class Facts {
  private readonly matches = new Table(2);
  private readonly links = new Table(3);
  private readonly rules: Rule[] = [];
  private readonly numbers = new Map<string, number>();

  get bytes(): number {
    return this.matches.bytes + this.links.bytes;
  }

  get hasLinks(): boolean {
    return this.links.size > 0;
  }

  /** False if it is no news. A group has one entry for each rule, with the time of its latest match. */
  addMatch([, second, high, low, text]: Match): boolean {
    const { matches } = this;
    const rule = this.numberOf(text);
    let known = matches.find(high, low);
    while (known !== NONE && matches.get(known, RULE) !== rule) known = matches.older(known);
    if (known !== NONE && secondIn(matches, known) >= second) return false;
    if (known !== NONE) matches.remove(known);
    const entry = matches.add(high, low);
    matches.set(entry, SECOND, second);
    matches.set(entry, RULE, rule);
    return true;
  }

  addLink([, second, high, low, sessionHigh, sessionLow]: Link): void {
    const { links } = this;
    const entry = links.add(high, low);
    links.set(entry, SECOND, second);
    links.set(entry, SESSION, sessionHigh);
    links.set(entry, SESSION + 1, sessionLow);
  }

  ruleNamed(text: string): Rule {
    return this.rules[this.numberOf(text)];
  }

  /** The highest of `base` and the rules that the group has matched. */
  ruleOf(high: number, low: number, since: number, base: Rule): Rule {
    const { matches } = this;
    let best = base;
    for (let entry = matches.find(high, low); entry !== NONE; entry = matches.older(entry)) {
      const rule = this.rules[matches.get(entry, RULE)];
      if (secondIn(matches, entry) >= since && rule.outranks(best)) best = rule;
    }
    return best;
  }

  matchesOf(high: number, low: number): [second: number, rule: Rule][] {
    const { matches } = this;
    const found: [number, Rule][] = [];
    for (let entry = matches.find(high, low); entry !== NONE; entry = matches.older(entry))
      found.push([secondIn(matches, entry), this.rules[matches.get(entry, RULE)]]);
    return found;
  }

  isLinked(high: number, low: number, since: number): boolean {
    return this.linkOf(high, low, since) !== NONE;
  }

  /**
   * A copy of the keys in which `GROUP` and `RANDOM` are those of the session that a record's trace belongs to, or else
   * of the session that it names. `OWN` is left only where it names a second session, which the record is in as well.
   */
  resolve(read: Keys, since: number): Keys {
    const { links } = this;
    const keys = read.slice();
    for (let at = 0, link = NONE; at < keys.length; at += KEY_WORDS) {
      if (at === 0 || !same(read, at + GROUP, at - KEY_WORDS + GROUP))
        link = has(read, at + GROUP) ? this.linkOf(read[at + GROUP], read[at + GROUP + 1], since) : NONE;
      if (link === NONE && !has(keys, at + OWN)) continue;
      for (let word = 0; word < 2; word++) {
        const session = link === NONE ? keys[at + OWN + word] : links.get(link, SESSION + word);
        keys[at + GROUP + word] = keys[at + RANDOM + word] = session;
      }
      if (same(keys, at + GROUP, at + OWN)) keys[at + OWN] = keys[at + OWN + 1] = 0;
    }
    return keys;
  }

  forgetBefore(second: number): void {
    for (const table of [this.matches, this.links])
      while (table.size > 0 && secondIn(table, table.oldest) < second) table.forgetOldest();
  }

  /** Forgets the oldest of whichever kind there are more of, and gives how many. */
  forgetEarly(most: number): number {
    const table = this.links.size >= this.matches.size ? this.links : this.matches;
    const count = Math.min(most, table.size);
    for (let i = 0; i < count; i++) table.forgetOldest();
    return count;
  }

  /** The first link that applies. A later one was made when that had lapsed, and is for later records. */
  private linkOf(high: number, low: number, since: number): number {
    const { links } = this;
    let first = NONE;
    for (let entry = links.find(high, low); entry !== NONE; entry = links.older(entry)) {
      const second = secondIn(links, entry);
      if (second >= since && (first === NONE || second < secondIn(links, first))) first = entry;
    }
    return first;
  }

  private numberOf(text: string): number {
    const number = this.numbers.get(text) ?? this.rules.push(Rule.parse(text)) - 1;
    this.numbers.set(text, number);
    return number;
  }
}

const secondIn = (table: Table, entry: number): number => table.get(entry, SECOND) >>> 0;
