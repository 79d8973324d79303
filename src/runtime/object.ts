/** What one object runs: resident nodes of any version, their state, and their wakes. */
import type { Delivery } from '../component/delivery.ts';
import type { Event } from '../component/event.ts';
import { messageOf, type Outcome } from '../component/outcome.ts';
import type { NodeState } from '../component/resident.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { Services } from '../pipeline/services.ts';
import type { TopologyFile } from '../topology/file.ts';
import { everyNode, isActive, type Labelled } from '../topology/topology.ts';
import type { ObjectStorage, Platform } from './platform.ts';
import type { LoadedVersion } from './versions.ts';
import { keyOf, type Sleeper, Wakes } from './wakes.ts';

/** How long the pipeline of a replaced version is kept after its last use, for isolates that have yet to switch. */
const RETIRE_MS = 10_000;

/** How often a node is tried whose version does not load. Its rows are kept meanwhile. */
const STRANDED_MS = 6 * 3_600_000;

/** What an object needs of the isolate that it lives in. */
export interface IsolateServices {
  readonly platform: Platform;
  readonly draining: boolean;
  /** The version in force, or nothing while none is known. */
  current(): Promise<LoadedVersion | undefined>;
  /** Gives nothing for a version that is invalid here, or that is not known and whose file is not given. */
  load(digest: string, file: TopologyFile | undefined): Promise<LoadedVersion | undefined>;
  build(version: LoadedVersion, stateOf?: Services['stateOf']): Pipeline;
  /** Something has been counted. */
  reportSoon(): void;
}

interface Built {
  readonly version: LoadedVersion;
  readonly pipeline: Pipeline;
  /** Events under way. */
  active: number;
  usedAt: number;
}

export class ObjectRuntime {
  private readonly versions = new Map<string, Built>();
  private latest: Built | undefined;
  private readonly shared = new Map<string, unknown>();
  private readonly wakes: Wakes;

  constructor(
    private readonly isolate: IsolateServices,
    private readonly storage: ObjectStorage,
  ) {
    const wake = (sleeper: Sleeper, text: () => string): Promise<number | undefined> => this.wakeSleeper(sleeper, text);
    this.wakes = new Wakes(storage, isolate.platform.clock, wake, () => isolate.draining);
  }

  /** A version that this object is running, however many others its isolate has loaded since. */
  running(digest: string): LoadedVersion | undefined {
    return this.versions.get(digest)?.version;
  }

  /** The far end of a hop. Throws when the version has no such node. */
  consume(version: LoadedVersion, node: string, event: Event, delivery: Delivery): Promise<Outcome> {
    const built = this.use(version);
    const { consume } = built.pipeline.resident(node);
    built.active++;
    return Promise.resolve(consume(event, delivery)).then((outcome) => {
      built.active--;
      built.usedAt = this.now();
      this.retire();
      return outcome;
    });
  }

  /** Has a node of the version in force woken, though it has not asked. This is how a source first starts. */
  async wake(id: string): Promise<void> {
    const version = await this.isolate.current();
    const node = version && everyNode(version.topology).find((each) => each.id === id);
    if (node) this.wakes.request(id, node.typeName, version, this.now());
  }

  alarm(): Promise<void> {
    return this.wakes.alarm();
  }

  /** Sends whatever is held, and resolves when the work that no caller waits for has ended. */
  async drain(): Promise<void> {
    const pipelines = Array.from(this.versions.values(), ({ pipeline }) => pipeline);
    for (const pipeline of pipelines) pipeline.flush();
    await Promise.all(pipelines.map((pipeline) => pipeline.idle()));
  }

  private now(): number {
    return this.isolate.platform.clock.now();
  }

  private use(version: LoadedVersion): Built {
    let built = this.versions.get(version.digest);
    if (!built) {
      const pipeline = this.isolate.build(version, (node) => this.stateOf(node, version));
      built = { version, pipeline, active: 0, usedAt: this.now() };
      this.versions.set(version.digest, built);
    }
    this.latest = built;
    return built;
  }

  private stateOf({ id, typeName }: Labelled, version: LoadedVersion): NodeState {
    const key = keyOf({ node: id, typeName });
    return {
      store: this.storage.store(key),
      shared: <T>(open: () => T): T => {
        if (!this.shared.has(key)) this.shared.set(key, open());
        return this.shared.get(key) as T;
      },
      wakeAt: (time) => this.wakes.request(id, typeName, version, time),
    };
  }

  /** Under the version in force if that has the node, and otherwise under the last one that did. */
  private async wakeSleeper(sleeper: Sleeper, text: () => string): Promise<number | undefined> {
    const { isolate } = this;
    const inForce = await isolate.current();
    if (!inForce || isolate.draining) throw new Error('no version can run now');
    const { topology } = inForce;
    const node = everyNode(topology).find(({ id, typeName }) => id === sleeper.node && typeName === sleeper.typeName);
    const version = node
      ? inForce
      : (this.running(sleeper.digest) ?? (await isolate.load(sleeper.digest, { file: sleeper.file, text: text() })));
    if (!version) {
      if (this.storage.store(keyOf(sleeper)).list(0, 1).length === 0) return undefined;
      const why = 'still has stored rows, and the last version that had it no longer loads';
      isolate.platform.complain(topology.mask(`the removed node ${sleeper.node} ${why}; set its variables again`));
      return this.now() + STRANDED_MS;
    }
    try {
      const built = this.use(version);
      built.usedAt = this.now();
      const standing = node ? (isActive(topology, node) ? 'active' : 'inactive') : 'removed';
      await built.pipeline.resident(sleeper.node).wake?.(standing);
      return undefined;
    } catch (error) {
      isolate.platform.complain(version.topology.mask(`${sleeper.node} failed when it was woken: ${messageOf(error)}`));
      throw error;
    } finally {
      this.retire();
      isolate.reportSoon();
    }
  }

  private retire(): void {
    if (this.versions.size === 1) return;
    for (const [digest, built] of this.versions) {
      const { pipeline, active, usedAt } = built;
      if (built === this.latest || active > 0 || pipeline.busy || this.now() - usedAt < RETIRE_MS) continue;
      this.versions.delete(digest);
      pipeline.close();
    }
  }
}
