/** The control plane: one object that keeps the topology's versions and adds up what isolates report. */

import type { Counter, NodeError, Report } from '../pipeline/meters.ts';
import type { TopologyFile } from '../topology/file.ts';
import { type Database, History, type Version, type VersionInfo } from './history.ts';
import { type Tapped, Totals } from './totals.ts';
import { digestOf } from './versions.ts';

/** Totals are written this long after they change, so an eviction loses little and a busy pipeline writes rarely. */
const STORE_AFTER_MS = 5000;

export interface Synced {
  /** Missing when the isolate has it already. */
  readonly latest?: Version;
  readonly watched: readonly string[];
}

export class ControlPlane {
  private readonly totals: Totals;
  private storing = false;

  constructor(
    private readonly history: History,
    private inForce: Version,
  ) {
    this.totals = new Totals(history.setting('totals'));
  }

  /** `bundled` is the deployed file. */
  static async open(database: Database, bundled: TopologyFile): Promise<ControlPlane> {
    const digest = await digestOf(bundled.text);
    const history = new History(database);
    return new ControlPlane(history, history.deployed(bundled, digest));
  }

  sync(known: number, report: Report): Synced {
    this.totals.add(report);
    if (report.counters.length > 0 && !this.storing) {
      this.storing = true;
      setTimeout(() => this.storing && this.store(), STORE_AFTER_MS);
    }
    return { latest: known === this.inForce.version ? undefined : this.inForce, watched: this.totals.watched() };
  }

  store(): void {
    this.storing = false;
    this.history.set('totals', this.totals.toStore());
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

  /** Puts a topology in force that the caller has checked. Gives null, and changes nothing, unless `expected` is in force. */
  async put(topology: TopologyFile, origin: string, expected: number | null): Promise<Version | null> {
    const digest = await digestOf(topology.text);
    if (expected !== null && expected !== this.inForce.version) return null;
    this.inForce = this.history.add(topology, digest, origin);
    return this.inForce;
  }

  /** With `lasting` they are stored first: Prometheus takes a counter that has gone back for one that began again. */
  stats(lasting: boolean): { version: number; counters: Counter[]; errors: NodeError[] } {
    if (lasting && this.storing) this.store();
    return { version: this.inForce.version, counters: this.totals.counters(), errors: this.totals.errors() };
  }

  /** Also starts, or prolongs, the sampling of the node. */
  tap(node: string, after: number): Tapped {
    return this.totals.tap(node, after);
  }
}

/** The call may or may not have had its effect. */
export class ControlUnreachable extends Error {}

/** Calls a method of the control plane, wherever that is. Rejects with `ControlUnreachable`. */
export type Control = <Name extends keyof ControlPlane>(
  method: Name,
  ...values: Parameters<ControlPlane[Name]>
) => Promise<Awaited<ReturnType<ControlPlane[Name]>>>;
