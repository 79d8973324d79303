/**
 * The tree that keeps the control plane's load bounded. The control plane is number 0. Under load, isolates call one of
 * the relays from 1 to `width` in its place, and each relay calls its parent twice a second.
 */

import { messageOf } from '../component/outcome.ts';
import { holdingKey } from '../pipeline/holdings.ts';
import { Meters, type NodeError, type Report } from '../pipeline/meters.ts';
import { touch } from '../util/touch.ts';
import { type Callers, ControlUnreachable, type Latest, type Synced, type Tree, watchingOf } from './control-calls.ts';
import type { Deploy } from './deploys.ts';

const CHILDREN = 32;

/** Two levels, so that what an isolate learns is about a second old at most. */
export const MAX_WIDTH = CHILDREN * CHILDREN;

/** Calls a second: what the control plane takes by itself, and what a relay is meant to get. */
const DIRECT_RATE = 100;
const RELAY_RATE = 50;

const RATE_WINDOW_MS = 2000;
const NARROW_AFTER_MS = 300_000;

/** How many relays the load needs. It widens at once, and narrows only after a long calm. */
export class Width {
  private calls = 0;
  private since = Date.now();
  private neededAt = Date.now();

  constructor(public value: number) {}

  /** Tells whether the width has changed. */
  count(calls: number): boolean {
    const now = Date.now();
    this.calls += calls;
    if (now - this.since < RATE_WINDOW_MS) return false;
    const rate = (1000 * this.calls) / (now - this.since);
    const needed = rate <= DIRECT_RATE ? 0 : Math.min(MAX_WIDTH, 2 ** Math.ceil(Math.log2(rate / RELAY_RATE)));
    this.calls = 0;
    this.since = now;
    if (needed < this.value && now - this.neededAt < NARROW_AFTER_MS) return false;
    this.neededAt = now;
    const changed = needed !== this.value;
    this.value = needed;
    return changed;
  }
}

const ASK_MS = 500;

/** How long a reading is handed on before the parent is asked again: one made before a deploy serves no new isolate. */
const REREAD_MS = 30_000;

/** In one call to the parent. */
const MAX_ERRORS = 100;
const MAX_DEPLOYS = 8;

const keyOf = ({ digest, time }: Deploy): string => `${digest} ${time}`;

/** It stores nothing. It lives in an object, whose requests end together, so they may share a promise. */
export class Relay {
  private readonly meters = new Meters();
  private errors: NodeError[] = [];
  private calls = 0;
  private readonly deploys = new Map<string, Deploy>();
  private holding = false;
  private flushing = false;
  private latest: Latest | undefined;
  private latestAt = 0;
  /** A cold isolate has been given the version with no reading or an old one. The parent may have a better by now. */
  private wantsReading = false;
  private asked: { readonly at: number; readonly answer: Promise<Synced> } | undefined;
  /** The deploys whose file has been passed on since the last regular call. */
  private readonly offered = new Set<string>();

  constructor(
    private readonly number: number,
    private readonly tree: Tree,
  ) {}

  /** Rejects, and keeps nothing of the report, when the parent cannot be reached. */
  async sync(known: number, report: Report, { deploys, calls }: Callers): Promise<Synced> {
    this.calls += calls;
    for (const deploy of deploys) {
      const key = keyOf(deploy);
      if (deploy.topology || !this.deploys.has(key)) touch(this.deploys, key, deploy, MAX_DEPLOYS);
    }
    const { at, answer } = this.ask(deploys.some((deploy) => deploy.topology && !this.offered.has(keyOf(deploy))));
    const { watched, rooms, tenants, tree } = await answer;
    this.hold(report);
    if (known === 0 && (!this.latest?.reading || at - this.latestAt > REREAD_MS)) this.wantsReading = true;
    return {
      latest: known === this.latest?.version ? undefined : this.latest,
      watched,
      rooms,
      tenants,
      elsewhere: report.holdings?.map(holdingKey).flatMap((key) => {
        const others = this.meters.elsewhere.get(key);
        return others ? [[key, others] as const] : [];
      }),
      tree: tree && { ...tree, age: tree.age + Date.now() - at },
    };
  }

  /** The last call to the parent, or a new one if that is too old. A failure, too, stands for as long. */
  private ask(urgent: boolean): NonNullable<Relay['asked']> {
    const now = Date.now();
    if (!this.asked || now - this.asked.at >= ASK_MS) this.offered.clear();
    else if (!urgent) return this.asked;
    this.asked = { at: now, answer: this.callParent() };
    return this.asked;
  }

  private async callParent(): Promise<Synced> {
    const report = { ...this.meters.report(), errors: this.errors.splice(0) };
    const callers = { deploys: [...this.deploys.values()], calls: this.calls };
    for (const deploy of callers.deploys) if (deploy.topology) this.offered.add(keyOf(deploy));
    this.deploys.clear();
    this.calls = 0;
    this.holding = false;
    const known = this.wantsReading ? 0 : (this.latest?.version ?? 0);
    this.wantsReading = false;
    try {
      const askedAt = Date.now();
      const parent = Math.floor((this.number - 1) / CHILDREN);
      const synced = await this.tree(parent)(known, report, callers);
      if (synced.latest && synced.latest.version >= (this.latest?.version ?? 0)) {
        this.latest = synced.latest;
        this.latestAt = askedAt;
      }
      this.meters.learn(synced.elsewhere);
      this.meters.watches.learn(watchingOf(synced, askedAt));
      return synced;
    } catch (error) {
      this.hold(report);
      // As an overload, so that isolates back off and do not turn to the control plane itself.
      throw new ControlUnreachable(messageOf(error), true);
    }
  }

  private hold({ counters, errors, found, holdings = [], usage, health }: Report): void {
    if (counters.length + errors.length + holdings.length === 0 && !usage && !health && !found) return;
    this.meters.add(counters, holdings, usage);
    for (const one of health ?? []) this.meters.know(one);
    if (errors.length > 0) this.errors = [...this.errors, ...errors].slice(-MAX_ERRORS);
    this.meters.watches.add(found);
    this.holding = true;
    this.flushSoon();
  }

  /** What is held goes up though no further call comes. */
  private flushSoon(): void {
    if (this.flushing) return;
    this.flushing = true;
    setTimeout(() => {
      this.flushing = false;
      if (this.holding) this.ask(false).answer.catch(() => {});
      if (this.holding) this.flushSoon();
    }, ASK_MS);
  }
}
