/** The control plane: one Durable Object that keeps the topology's versions and adds up what isolates report. */

import { messageOf } from '../../component/outcome.ts';
import type { Counter, NodeError, Report } from '../../pipeline/meters.ts';
import { digestOf, History, type Version, type VersionInfo } from '../../runtime/history.ts';
import { type Tapped, Totals } from '../../runtime/totals.ts';
import { definition, type TopologyFile } from './definition.ts';
import type { ObjectState, WeirEnv } from './workers.ts';

/** Totals are written this long after they change, so an eviction loses little and a busy pipeline writes rarely. */
const STORE_AFTER_MS = 5000;

export interface Synced {
  /** Missing when the isolate has it already. */
  readonly latest?: Version;
  readonly watched: readonly string[];
}

class ControlPlane {
  private readonly totals: Totals;
  private storing = false;

  constructor(
    private readonly history: History,
    private inForce: Version,
  ) {
    this.totals = new Totals(history.setting('totals'));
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

type Methods = { [Name in keyof ControlPlane]: ControlPlane[Name] };

/** The Durable Object behind the binding `WEIR_CONTROL`. A Worker exports it under this name. */
export class WeirControl {
  readonly #state: ObjectState;
  readonly #env: WeirEnv;
  #plane: Promise<ControlPlane> | undefined;

  constructor(state: ObjectState, env: WeirEnv) {
    this.#state = state;
    this.#env = env;
  }

  /** The object runs the deployed code, so only its own bundled file counts, never that of an isolate that lags. */
  async #open(): Promise<ControlPlane> {
    const bundled = this.#env.WEIR_TOPOLOGY ?? definition().bundled;
    const digest = await digestOf(bundled.text);
    const history = new History(this.#state.storage);
    return new ControlPlane(history, history.deployed(bundled, digest));
  }

  async fetch(request: Request): Promise<Response> {
    const [method, ...values] = (await request.json()) as [keyof Methods, ...unknown[]];
    this.#plane ??= this.#open().catch((error) => {
      this.#plane = undefined;
      throw error;
    });
    const plane = await this.#plane;
    return Response.json((await Reflect.apply(plane[method], plane, values)) ?? null);
  }
}

/** The call may or may not have had its effect. */
export class Unreachable extends Error {}

export async function control<Name extends keyof Methods>(
  env: WeirEnv,
  method: Name,
  ...values: Parameters<Methods[Name]>
): Promise<Awaited<ReturnType<Methods[Name]>>> {
  try {
    const namespace = env.WEIR_CONTROL;
    if (!namespace) throw new Error('the Worker has no binding WEIR_CONTROL; declare it in wrangler.toml');
    const body = JSON.stringify([method, ...values]);
    const response = await namespace
      .get(namespace.idFromName('control'))
      .fetch('http://control/', { method: 'POST', body });
    return (await response.json()) as Awaited<ReturnType<Methods[Name]>>;
  } catch (error) {
    throw new Unreachable(messageOf(error));
  }
}
