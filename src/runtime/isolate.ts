/** What the Worker and the objects in one isolate share: the topology in force, the meters, and the link to the control plane. */

import { control } from '../adapters/cloudflare/control.ts';
import type { TopologyFile } from '../adapters/cloudflare/definition.ts';
import { URLS } from '../adapters/cloudflare/frames.ts';
import { Sender } from '../adapters/cloudflare/sender.ts';
import type { ObjectId, WeirEnv } from '../adapters/cloudflare/workers.ts';
import type { Dial, WaitUntil } from '../component/component.ts';
import { messageOf } from '../component/outcome.ts';
import { Meters } from '../pipeline/meters.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { formatProblem } from '../topology/problem.ts';
import type { Topology } from '../topology/topology.ts';
import { printable } from '../util/text.ts';
import { touch } from '../util/touch.ts';
import { wait, within } from '../util/wait.ts';
import type { Version } from './history.ts';
import type { Listener } from './listener.ts';
import { pulled } from './puller.ts';
import { WATCH_MS } from './totals.ts';

/** A request waits for a check when the last one is older. That keeps a push in force everywhere within 5 s. */
const FRESH_MS = 4500;

/** How long after doing some work an isolate checks and reports, in the background. Sooner while a tap is open. */
const REPORT_MS = 2000;
const TAP_REPORT_MS = 500;

/** The longest wait for a check. An isolate with no topology has nothing better to do, and waits longer. */
const CHECK_MS = 1000;
const COLD_CHECK_MS = 5000;

const KEPT_TOPOLOGIES = 4;

/** A gradual deploy serves two at once. */
const KEPT_ENVIRONMENTS = 2;

/** There by the time that any topology is. */
let engine: typeof import('./engine.ts');
let dial: Dial;
let imported: Promise<void> | undefined;

/** Requests may share the promise, because importing from the bundle does no I/O. */
function importEngine(): Promise<void> {
  imported ??= Promise.all([import('./engine.ts'), import('cloudflare:sockets')]).then(([module, sockets]) => {
    engine = module;
    dial = sockets.connect;
  });
  return imported;
}

export class InForce {
  #edge: { pipeline: Pipeline; listen: Listener } | undefined;

  constructor(
    readonly version: Version,
    readonly topology: Topology,
    private readonly isolate: Isolate,
  ) {}

  get edge(): { pipeline: Pipeline; listen: Listener } {
    if (!this.#edge) {
      const pipeline = this.isolate.pipeline(this.topology, false, this.version);
      this.#edge = { pipeline, listen: engine.listener(pipeline) };
    }
    return this.#edge;
  }
}

export class Isolate {
  readonly meters = new Meters();
  /** The objects that have lived in this isolate, by their id's text. */
  readonly objects = new Map<string, ObjectId>();
  /** Where the platform says that the first request came from. An isolate stays in one place. */
  region: string | undefined;
  draining = false;
  private inForce: InForce | undefined;
  private readonly topologies = new Map<string, Promise<Topology | undefined>>();
  private checkedAt = 0;
  private reportDueAt = 0;
  private watching = false;

  constructor(readonly env: WeirEnv) {}

  /** The topology in force, if it is known without asking. */
  fresh(waitUntil?: WaitUntil): InForce | undefined {
    if (Date.now() - this.checkedAt >= FRESH_MS) return undefined;
    this.reportSoon(waitUntil);
    return this.inForce;
  }

  /** Gives nothing while no version is known. The bundled file is never a stand-in: it may lack a pushed `redact`. */
  async current(waitUntil?: WaitUntil): Promise<InForce | undefined> {
    return this.fresh(waitUntil) ?? (await this.check(waitUntil));
  }

  /** An idle isolate runs no timers, so the request that calls this keeps it awake until it has reported. */
  reportSoon(waitUntil?: WaitUntil): void {
    const now = Date.now();
    // A time and not a flag, because the request that owns the timer can be cancelled.
    if (now < this.reportDueAt + CHECK_MS || this.draining) return;
    const delay = this.watching ? TAP_REPORT_MS : REPORT_MS;
    this.reportDueAt = now + delay;
    const reported = wait(delay).then(() => {
      this.reportDueAt = 0;
      return this.check(waitUntil);
    });
    waitUntil?.(reported);
  }

  /** Hands over what was counted, and learns the version in force. Each caller does its own I/O. */
  async check(waitUntil?: WaitUntil): Promise<InForce | undefined> {
    const startedAt = Date.now();
    const synced = this.sync(waitUntil).catch((error) =>
      this.complain(`the control plane cannot be reached: ${messageOf(error)}`),
    );
    waitUntil?.(synced);
    // After a pause, so that the question has left before the isolate is busy.
    if (!engine) await wait(0).then(importEngine);
    await within(this.inForce ? CHECK_MS : COLD_CHECK_MS, synced, () => {});
    // Also after a failure: ingest goes on with the last version known, without every request waiting again.
    this.checkedAt = Math.max(this.checkedAt, startedAt);
    return this.inForce;
  }

  private async sync(waitUntil: WaitUntil | undefined): Promise<void> {
    const report = this.meters.report();
    const { latest, watched } = await control(this.env, 'sync', this.inForce?.version.version ?? 0, report).catch(
      (error) => {
        this.meters.add(report.counters);
        throw error;
      },
    );
    this.watching = watched.length > 0;
    this.meters.watch(watched, Date.now() + WATCH_MS);
    const topology = latest && (await this.topology(latest.digest, latest));
    // Answers can pass one another, and an older one must not undo a newer.
    if (!topology || latest.version <= (this.inForce?.version.version ?? 0)) return;
    this.inForce = new InForce(latest, topology, this);
    const woken = this.wakeSources();
    waitUntil?.(woken);
  }

  /** Makes sure that every pulling source of the topology in force is running. */
  async wakeSources(): Promise<void> {
    const objects = this.env.WEIR_OBJECTS;
    const wake = async (name: string): Promise<unknown> =>
      objects.get(objects.idFromName(`source ${name}`)).fetch(URLS.pull, { method: 'POST', body: name });
    const sources = this.inForce ? pulled(this.inForce.topology) : [];
    await Promise.all(
      sources.map(({ name }) =>
        wake(name).catch((error) => this.complain(`source "${name}" did not start: ${messageOf(error)}`)),
      ),
    );
  }

  /** Gives nothing for one that is invalid here, or that is not known and whose file is not given. */
  async topology(digest: string, file: TopologyFile | undefined): Promise<Topology | undefined> {
    await importEngine();
    const loading = this.topologies.get(digest) ?? (file && this.load(file));
    if (loading) touch(this.topologies, digest, loading, KEPT_TOPOLOGIES);
    return loading;
  }

  private async load(file: TopologyFile): Promise<Topology | undefined> {
    const { topology, problems } = await engine.loadHere(file, this.env);
    if (!topology) for (const problem of problems) this.complain(formatProblem(problem));
    return topology;
  }

  /** `version` is needed to make hops, which only a pipeline that starts at a source does. */
  pipeline(topology: Topology, inObject: boolean, version?: Version): Pipeline {
    return new engine.Pipeline(topology, {
      inObject,
      env: this.env,
      meters: this.meters,
      dial,
      hop: (placement, unreachable) =>
        new Sender(this.env.WEIR_OBJECTS, version as Version, placement, () => this.region ?? '', unreachable).hop,
      print: (line) => console.log(line),
      complain: (line) => this.complain(line),
      draining: () => this.draining,
    });
  }

  private complain(line: string): void {
    console.error(printable(line));
  }

  /**
   * Sends every open batch, stops the pulling sources, and holds nothing back from now on. It reaches the objects in
   * this isolate, which in a single workerd is all of them.
   */
  async drain(): Promise<void> {
    this.draining = true;
    const drains = [...this.objects.values()].map((id) =>
      this.env.WEIR_OBJECTS.get(id).fetch(URLS.drain, { method: 'POST' }),
    );
    await Promise.allSettled(drains);
    // Polled, because these sends are the I/O of other requests.
    while (this.inForce?.edge.pipeline.busy) await wait(10);
  }
}

const byVariables = new Map<string, Isolate>();
let last: { readonly env: WeirEnv; readonly isolate: Isolate } | undefined;

/**
 * Cloudflare may keep an isolate when only secrets or bindings change, and what was made from the old ones must not
 * serve the new. The same ones can come as another object, so their values decide.
 */
export function isolateOf(env: WeirEnv): Isolate {
  if (env === last?.env) return last.isolate;
  const variables = JSON.stringify(
    Object.entries(env).map(([name, value]) => (Object(value) === value ? name : [name, value])),
  );
  last = { env, isolate: byVariables.get(variables) ?? new Isolate(env) };
  touch(byVariables, variables, last.isolate, KEPT_ENVIRONMENTS);
  return last.isolate;
}
