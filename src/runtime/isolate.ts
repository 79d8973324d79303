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
import { wait } from '../util/wait.ts';
import { AssetReader } from './assets/reader.ts';
import type { Latest } from './control-calls.ts';
import { type ControlAccess, ControlLink } from './control-link.ts';
import type { Control } from './control-plane.ts';
import type { Listener } from './listener.ts';
import type { IsolateServices } from './object.ts';
import type { Platform } from './platform.ts';
import { TenantDirectory } from './tenants/directory.ts';
import type { LoadedVersion, WithReading } from './versions.ts';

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
  readonly control: Control;
  readonly tenants = new TenantDirectory((question) => this.control('findTenants', question));
  readonly assets: AssetReader;
  draining = false;
  /** Requests that have not been answered yet, those whose client has gone included. */
  requests = 0;
  private inForce: InForce | undefined;
  private readonly edges = new WeakMap<InForce, Edge>();
  /** Nothing for a version that does not load here. */
  private readonly versions = new Map<string, LoadedVersion | undefined>();
  private readonly link: ControlLink;

  constructor(
    readonly platform: Platform,
    private readonly access: ControlAccess,
    private readonly components: Components,
  ) {
    this.control = access.control;
    this.assets = new AssetReader(platform.askAssets, platform.clock, platform.memory);
    this.link = new ControlLink(access, {
      meters: this.meters,
      tenants: this.tenants,
      assets: this.assets,
      known: () => this.inForce?.number ?? 0,
      adopt: (version, waitUntil, inCrowd) => this.adopt(version, waitUntil, inCrowd),
      complain: platform.complain,
    });
  }

  /** The version in force, if it is known without asking. */
  fresh(waitUntil?: WaitUntil): InForce | undefined {
    if (!this.link.fresh) return undefined;
    this.reportSoon(waitUntil);
    return this.inForce;
  }

  /** Gives nothing while no version is known. The bundled file is never a stand-in: it may lack a pushed `redact`. */
  async current(waitUntil?: WaitUntil): Promise<InForce | undefined> {
    if (this.fresh(waitUntil)) return this.inForce;
    // The import comes after a pause, so that the question has left before the isolate is busy.
    await Promise.all([this.link.refresh(waitUntil), !engine && wait(0).then(importEngine)]);
    return this.inForce;
  }

  /** Logs a line that may quote a variable's value. */
  readonly complain = (line: string): void => this.platform.complain(this.inForce?.topology.mask(line) ?? line);

  /** Whether this isolate runs the deploy of that time, and its file has come into force. */
  hasDeployed(time: number): boolean {
    return time === this.access.deploy.time && this.link.deployed;
  }

  reportSoon(waitUntil?: WaitUntil): void {
    if (!this.draining) this.link.reportSoon(waitUntil);
  }

  /** Hands over what was counted, and learns the version in force, now and from the control plane itself. */
  async check(waitUntil?: WaitUntil): Promise<InForce | undefined> {
    await this.link.check(waitUntil, true);
    return this.inForce;
  }

  private async adopt(latest: Latest, waitUntil: WaitUntil | undefined, inCrowd: boolean): Promise<string | undefined> {
    const loaded = await this.load(latest.digest, latest);
    // Answers can pass one another, and an older one must not undo a newer.
    if (!loaded || latest.version <= (this.inForce?.number ?? 0)) return undefined;
    this.inForce = { ...loaded, number: latest.version };
    // A crowd would overload the sources' objects. The isolate that took the push wakes them, and so does the cron.
    const woken = inCrowd ? undefined : this.wakeSources();
    if (woken) waitUntil?.(woken);
    return loaded.reading;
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
  async read(file: TopologyFile & WithReading, allowUnset = false): Promise<Loaded> {
    await importEngine();
    return engine.loadOn(this.platform, this.components, file, allowUnset);
  }

  async load(digest: string, file: (TopologyFile & WithReading) | undefined): Promise<LoadedVersion | undefined> {
    let version = this.versions.get(digest);
    if (!this.versions.has(digest)) {
      if (!file) return undefined;
      const { topology, problems, reading } = await this.read(file);
      if (!topology) for (const problem of problems) this.platform.complain(formatProblem(problem));
      version = topology && { digest, text: file.text, file: file.file, topology, reading };
    }
    touch(this.versions, digest, version, KEPT_VERSIONS);
    return version;
  }

  build(version: LoadedVersion, stateOf?: Services['stateOf']): Pipeline {
    return engine.buildOn(this.platform, version, this.assets, {
      meters: this.meters,
      stateOf,
      tenants: this.tenants,
      draining: () => this.draining,
      reportSoon: () => this.reportSoon(),
    });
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
