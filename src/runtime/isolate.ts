/** What the Worker and the objects in one isolate share: the version in force, the meters, and the link to the control plane. */
import type { WaitUntil } from '../component/delivery.ts';
import { messageOf } from '../component/outcome.ts';
import type { Components } from '../component/registry.ts';
import { Meters } from '../pipeline/meters.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { Services } from '../pipeline/services.ts';
import type { TopologyFile } from '../topology/file.ts';
import type { Loaded } from '../topology/load.ts';
import { formatProblem } from '../topology/problem.ts';
import { isActive } from '../topology/topology.ts';
import { touch } from '../util/touch.ts';
import { wait, within } from '../util/wait.ts';
import type { Control } from './control-plane.ts';
import type { Listener } from './listener.ts';
import type { IsolateServices } from './object.ts';
import type { Platform } from './platform.ts';
import { WATCH_MS } from './totals.ts';
import type { LoadedVersion } from './versions.ts';

/** A request waits for a check when the last one is older. That keeps a push in force everywhere within 5 s. */
const FRESH_MS = 4500;

/** How long after doing some work an isolate checks and reports, in the background. Sooner while a tap is open. */
const REPORT_MS = 2000;
const TAP_REPORT_MS = 500;

/** The longest wait for a check. An isolate with no topology has nothing better to do, and waits longer. */
const CHECK_MS = 1000;
const COLD_CHECK_MS = 5000;

const KEPT_VERSIONS = 4;

/** Set before the first version is loaded. */
let engine: typeof import('./engine.ts');

async function importEngine(): Promise<void> {
  engine ??= await import('./engine.ts');
}

export interface InForce extends LoadedVersion {
  /** Its number in the history. */
  readonly number: number;
}

/** The pipeline that takes clients' requests. */
interface Edge {
  readonly pipeline: Pipeline;
  readonly listen: Listener;
}

/**
 * It keeps results and never promises: the promise of a request that the platform has killed never settles, and every
 * later request would wait for it.
 */
export class Isolate implements IsolateServices {
  readonly meters = new Meters();
  draining = false;
  /** Requests that have not been answered yet, those whose client has gone included. */
  requests = 0;
  private inForce: InForce | undefined;
  private readonly edges = new WeakMap<InForce, Edge>();
  /** Nothing for a version that does not load here. */
  private readonly versions = new Map<string, LoadedVersion | undefined>();
  private checkedAt = 0;
  private reportDueAt = 0;
  private watching = false;

  constructor(
    readonly platform: Platform,
    readonly control: Control,
    private readonly components: Components,
  ) {}

  /** The version in force, if it is known without asking. */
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
      this.platform.complain(`the control plane cannot be reached: ${messageOf(error)}`),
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
    const { latest, watched } = await this.control('sync', this.inForce?.number ?? 0, report).catch((error) => {
      this.meters.add(report.counters);
      throw error;
    });
    this.watching = watched.length > 0;
    this.meters.watch(watched, Date.now() + WATCH_MS);
    const loaded = latest && (await this.load(latest.digest, latest));
    // Answers can pass one another, and an older one must not undo a newer.
    if (!loaded || latest.version <= (this.inForce?.number ?? 0)) return;
    this.inForce = { ...loaded, number: latest.version };
    const woken = this.wakeSources();
    waitUntil?.(woken);
  }

  /** Makes sure that every source of the version in force that fetches its own data is running. */
  async wakeSources(): Promise<void> {
    const { platform, inForce } = this;
    if (!inForce) return;
    const { topology } = inForce;
    const sources = topology.sources.filter((source) => source.type.kind === 'pull' && isActive(topology, source));
    await Promise.all(
      sources.map((source) =>
        platform
          .wake(source)
          .catch((error) => platform.complain(`source "${source.name}" did not start: ${messageOf(error)}`)),
      ),
    );
  }

  /** Checks a topology against this isolate's components, variables and bindings. */
  async read(file: TopologyFile): Promise<Loaded> {
    await importEngine();
    return engine.loadOn(this.platform, this.components, file);
  }

  async load(digest: string, file: TopologyFile | undefined): Promise<LoadedVersion | undefined> {
    let version = this.versions.get(digest);
    if (!this.versions.has(digest)) {
      if (!file) return undefined;
      const { topology, problems } = await this.read(file);
      if (!topology) for (const problem of problems) this.platform.complain(formatProblem(problem));
      version = topology && { digest, text: file.text, file: file.file, topology };
    }
    touch(this.versions, digest, version, KEPT_VERSIONS);
    return version;
  }

  build(version: LoadedVersion, stateOf?: Services['stateOf']): Pipeline {
    return engine.buildOn(this.platform, version, { meters: this.meters, stateOf, draining: () => this.draining });
  }

  edge(inForce: InForce): Edge {
    let edge = this.edges.get(inForce);
    if (!edge) {
      const pipeline = this.build(inForce);
      edge = { pipeline, listen: engine.listener(pipeline) };
      this.edges.set(inForce, edge);
    }
    return edge;
  }

  /**
   * Sends whatever is held, stops the sources that fetch, and holds nothing back from now on. It reaches the objects in
   * this isolate, which in a single process is all of them.
   */
  async drain(): Promise<void> {
    this.draining = true;
    await this.platform.drain();
    // Polled, because these sends are the I/O of other requests.
    while (this.inForce && this.edges.get(this.inForce)?.pipeline.busy) await wait(10);
  }
}
