/** The control plane: one object that keeps the topology's versions and the tenants, and adds up what isolates report. */

import { type Holding, holdsAnything } from '../pipeline/holdings.ts';
import type { Counter, NodeError, Report } from '../pipeline/meters.ts';
import type { Used } from '../pipeline/usage.ts';
import type { TopologyFile } from '../topology/file.ts';
import type { Callers, Synced } from './control-calls.ts';
import { Deploys, type OwnDeploy } from './deploys.ts';
import type { History, Version, VersionInfo } from './history.ts';
import { Holdings } from './holdings.ts';
import { Width } from './relays.ts';
import type { Found, Page, Question } from './tenants/calls.ts';
import { type Put, type Refused, TenantStore } from './tenants/store.ts';
import { Usage } from './tenants/usage.ts';
import { Totals } from './totals.ts';
import { type Troubled, Troubles } from './troubles.ts';
import { digestOf } from './versions.ts';
import { type Tapped, Watchlist } from './watchlist.ts';

/** Totals are written this long after they change, so an eviction loses little and a busy pipeline writes rarely. */
const STORE_AFTER_MS = 5000;

/** The names of settings, with their formats. */
const HOLDINGS = 'holdings 1';
const TROUBLES = 'troubles 1';
const READING = 'reading 1';

interface Summed {
  readonly version: number;
  readonly counters: Counter[];
  readonly errors: NodeError[];
  /** The first release gives neither of these. */
  readonly holdings?: Holding[];
  readonly troubles?: Troubled;
}

export class ControlPlane {
  private readonly deploys: Deploys;
  private readonly totals: Totals;
  private readonly holdings: Holdings;
  private storedHoldings: string;
  private readonly troubles: Troubles;
  private readonly width: Width;
  private readonly tenants: TenantStore;
  private readonly usage: Usage;
  private readonly watchlist = new Watchlist();
  private inForce: Version;
  /** The last reading that an isolate has offered, after the digest of its version. Isolates check it. */
  private offered: string;
  private assets: number;
  private storing = false;

  /** `own` is what the object itself was deployed with. */
  constructor(
    private readonly history: History,
    own: OwnDeploy,
  ) {
    this.deploys = new Deploys(history, own);
    this.inForce = history.latest() as Version;
    this.offered = history.setting(READING) ?? '';
    this.totals = new Totals(history.setting('totals'));
    this.storedHoldings = history.setting(HOLDINGS) ?? '[]';
    this.holdings = new Holdings(this.storedHoldings);
    this.troubles = new Troubles(history.setting(TROUBLES));
    this.tenants = new TenantStore(history);
    this.usage = new Usage(history);
    this.assets = Number(history.setting('assets') ?? 0);
    // Stored, or every isolate would turn to this object after its restart.
    this.width = new Width(Number(history.setting('width') ?? 0));
  }

  /** The Workers of the first release give no `callers`. */
  sync(known: number, report: Report, callers: Callers = { deploys: [], calls: 0 }): Synced {
    const { history, deploys, width } = this;
    for (const deploy of callers.deploys) if (deploys.heard(deploy)) this.inForce = history.latest() as Version;
    if (width.count(callers.calls)) history.set('width', String(width.value));
    this.totals.add(report);
    this.watchlist.add(report.found);
    const { holdings = [], usage } = report;
    if (usage) this.usage.add(usage);
    const news = holdings.some((holding) => holdsAnything(holding) && !this.holdings.knows(holding));
    const changed = this.holdings.add(holdings);
    const turned = this.troubles.add(report);
    // After a crash, an operator must find the object before it next reports.
    if (news) this.storeHoldings();
    if ((changed || turned || usage || report.counters.length > 0) && !this.storing) {
      this.storing = true;
      setTimeout(() => this.storing && this.store(), STORE_AFTER_MS);
    }
    const { keys: watched, rooms } = this.watchlist.list();
    return {
      latest: known === this.inForce.version ? undefined : { ...this.inForce, reading: this.reading() },
      watched,
      rooms,
      elsewhere: this.holdings.elsewhere(holdings),
      tenants: this.tenants.changes(),
      tree: { width: width.value, age: 0, deployed: deploys.known, assets: this.assets },
    };
  }

  /** Keeps an isolate's reading of the version in force, to hand to the others. */
  keepReading(digest: string, reading: string): void {
    if (digest !== this.inForce.digest || reading === this.reading()) return;
    this.offered = digest + reading;
    this.history.set(READING, this.offered);
  }

  private reading(): string | undefined {
    const { digest } = this.inForce;
    return this.offered.startsWith(digest) ? this.offered.slice(digest.length) : undefined;
  }

  store(): void {
    this.storing = false;
    this.history.set('totals', this.totals.toStore());
    this.storeHoldings();
    this.usage.store();
    const troubles = this.troubles.toStore();
    if (troubles !== (this.history.setting(TROUBLES) ?? '[]')) this.history.set(TROUBLES, troubles);
  }

  private storeHoldings(): void {
    const holdings = this.holdings.toStore();
    if (holdings !== this.storedHoldings) this.history.set(HOLDINGS, holdings);
    this.storedHoldings = holdings;
  }

  current(): Version {
    return this.inForce;
  }

  version(number: number): Version | null {
    return this.history.get(number) ?? null;
  }

  versions(): VersionInfo[] {
    return this.history.list();
  }

  /**
   * Puts a topology in force that the caller has checked. Gives null, and changes nothing, unless `expected` is in force
   * and the tenants are at the revision that it was checked against.
   */
  put(topology: TopologyFile, origin: string, expected: number | null, tenants: number | null = null): Version | null {
    if (tenants !== null && tenants !== this.tenants.revision) return null;
    if (expected !== null && expected !== this.inForce.version) return null;
    this.inForce = this.history.add(topology, digestOf(topology.text), origin);
    return this.inForce;
  }

  /** With `lasting` they are stored first: Prometheus takes a counter that has gone back for one that began again. */
  stats(lasting: boolean): Summed {
    if (lasting && this.storing) this.store();
    return {
      version: this.inForce.version,
      counters: this.totals.counters(),
      errors: this.totals.errors(),
      holdings: this.holdings.all(),
      troubles: this.troubles.now(),
    };
  }

  /** Has every isolate read the catalog of assets again. Gives the revision. */
  assetsChanged(): number {
    this.assets = Math.max(this.assets + 1, Date.now());
    this.history.set('assets', String(this.assets));
    return this.assets;
  }

  findTenants(question: Question): Found {
    return this.tenants.find(question);
  }

  listTenants(after: string, limit: number, prefix = ''): Page {
    return { revision: this.tenants.revision, tenants: this.tenants.list(after, limit, prefix) };
  }

  /** Stores tenants that the caller has checked against that version of the topology. With `dry` it only would. */
  putTenants(puts: readonly Put[], version: number, dry: boolean): Refused | null {
    if (version !== this.inForce.version) return { outdated: true };
    return this.tenants.put(puts, dry) ?? null;
  }

  /** Tells whether there was one. */
  removeTenant(name: string): boolean {
    const removed = this.tenants.remove(name);
    if (removed) this.usage.forget(removed.id);
    return removed !== undefined;
  }

  usageOf(tenants: readonly number[], days: number): Used[] {
    return tenants.length > 0 ? this.usage.of(tenants, days) : [];
  }

  /** What a tap, a follow or a top has found. Also starts, or prolongs, it. */
  tap(key: string, after: number): Tapped {
    return this.watchlist.read(key, after);
  }
}

/** Calls a method of the control plane, wherever that is. Rejects with `ControlUnreachable`. */
export type Control = <Name extends keyof ControlPlane>(
  method: Name,
  ...values: Parameters<ControlPlane[Name]>
) => Promise<ReturnType<ControlPlane[Name]>>;
