/**
 * Builds the running tree of one version of a topology, in the Worker or in one object. A node is built when something
 * there first leads to it. Each tenant has a tree of its own, which is why no node can join two tenants' records.
 */

import type { Context } from '../component/context.ts';
import type { Consumer } from '../component/delivery.ts';
import { countRecords, type Event, mapPayloads, without } from '../component/event.ts';
import { failureOf } from '../component/outcome.ts';
import type { Resident } from '../component/resident.ts';
import type { Sink } from '../component/sink.ts';
import type { SourceContext } from '../component/source.ts';
import type { RecordStage, RecordStageType, Stage } from '../component/stage.ts';
import type { Tenant, TenantRef } from '../component/tenant.ts';
import { takesTenants, topologyFor } from '../topology/tenancy.ts';
import {
  bufferOf,
  everyNode,
  type Labelled,
  type Node,
  type Order,
  type SinkNode,
  type Source,
  type StageNode,
  type Stream,
  type Topology,
} from '../topology/topology.ts';
import { touch } from '../util/touch.ts';
import { admitting } from './admission.ts';
import { asking, keeping } from './asking.ts';
import { bufferEntry, bufferInPlace, buffering } from './buffer.ts';
import { Fanout, mayCopy } from './fanout.ts';
import { intake } from './intake.ts';
import { orderedEntry, orderedPlacement } from './ordering.ts';
import { place } from './placement.ts';
import { pulling } from './pulling.ts';
import { Reporter } from './reporter.ts';
import { bestEffort, sending } from './sending.ts';
import type { Hosted, ObjectState, Services } from './services.ts';
import { perRecord, residing, staged } from './stages.ts';
import { reducingEntry, storing, storingEntry } from './storing.ts';
import { Tally } from './tally.ts';
import { Claims, mayLeaveUnclaimed } from './unclaimed.ts';

/** Past this many, the tree of the tenant that came longest ago is let go, and is built again when it is needed. */
const MAX_TENANTS = 1024;

export class Pipeline {
  private readonly entries = new Map<Stream, Consumer>();
  private readonly residents = new Map<string, Hosted>();
  private readonly background = new Set<Promise<unknown>>();
  private readonly tenants = new Map<string, Pipeline>();
  private readonly intakes = new Map<Source, SourceContext['deliver']>();
  private readonly claims = new Claims();
  /** By node: the components that are the same for every tenant. */
  private readonly common = new Map<string, RecordStage | Sink>();

  /** `parent` is set in a tenant's pipeline, and is the one for callers who are no tenant. */
  constructor(
    readonly topology: Topology,
    private readonly services: Services,
    private readonly parent?: Pipeline,
  ) {}

  /** The tenant's own pipeline, with these values or with later ones. */
  of(tenant: Tenant): Pipeline {
    const { services } = this;
    let own = this.tenants.get(String(tenant.id));
    if (!own || (own.services.tenant as Tenant).revision < tenant.revision) {
      const facilities = { ...services.facilities, memory: services.facilities.memory.ofTenant(tenant.id) };
      const hop: Services['hop'] = (target, unreachable) => services.hop({ ...target, tenant }, unreachable);
      own = new Pipeline(topologyFor(this.topology, tenant), { ...services, facilities, hop, tenant }, this);
    }
    touch(this.tenants, String(tenant.id), own, MAX_TENANTS);
    return own;
  }

  /** Lets go of the tenant's pipeline, which has been idle. */
  forget({ id }: TenantRef): void {
    this.tenants.get(String(id))?.close();
    this.tenants.delete(String(id));
  }

  /** What a source is given. It feeds every active stream that names the source. */
  source(source: Source): SourceContext {
    if (!takesTenants(source)) return this.intake(source);
    return {
      ...intake(this.reporter(source), [], []),
      deliver: (decoded, delivery) =>
        (delivery.tenant ? this.of(delivery.tenant) : this).deliverer(source)(decoded, delivery),
    };
  }

  private deliverer(source: Source): SourceContext['deliver'] {
    const deliver = this.intakes.get(source) ?? this.intake(source).deliver;
    this.intakes.set(source, deliver);
    return deliver;
  }

  private intake(source: Source): SourceContext {
    const streams = this.topology.streams.filter((stream) => stream.active && stream.sources.includes(source.name));
    return intake(
      this.reporter(source),
      streams.map((stream) => this.entry(stream)),
      streams.map(({ order, children }) => order !== undefined || children.some(mayCopy)),
      mayLeaveUnclaimed(streams) ? this.claims : undefined,
    );
  }

  /** The node's instance in this place, which is where a hop or a wake ends. Throws for an unknown id. */
  resident(id: string): Hosted {
    let resident = this.residents.get(id);
    if (!resident) {
      resident = this.build(id);
      this.residents.set(id, resident);
    }
    return resident;
  }

  /** Sends whatever is held, now. */
  flush(): void {
    for (const resident of this.residents.values()) resident.flush?.();
    for (const own of this.tenants.values()) own.flush();
  }

  /** Notes work that no caller waits for. It must not reject. */
  readonly track = (work: Promise<unknown>): void => {
    this.parent?.track(work);
    this.background.add(work);
    work.then(() => this.background.delete(work));
  };

  /** Whether any work that no caller waits for is under way. */
  get busy(): boolean {
    return this.background.size > 0;
  }

  /** Resolves when the work that no caller waits for has ended. */
  async idle(): Promise<void> {
    while (this.busy) await Promise.all(this.background);
  }

  close(): void {
    for (const resident of this.residents.values()) resident.close?.();
    for (const own of this.tenants.values()) own.close();
    for (const component of this.common.values()) if ('send' in component) component.close?.();
  }

  /** Makes a component once for all tenants. */
  private once<Component extends RecordStage | Sink>(node: Node, create: (context: Context) => Component): Component {
    const owner = this.parent ?? this;
    const component = owner.common.get(node.id) ?? create(owner.reporter(node).context);
    owner.common.set(node.id, component);
    return component as Component;
  }

  private reporter(node: Labelled): Reporter {
    return new Reporter(node, this.topology, this.services);
  }

  private stateOf(node: Labelled): ObjectState {
    if (!this.services.stateOf) throw new Error(`${node.id} can run only in an object`);
    return this.services.stateOf(node, this.services.tenant);
  }

  private fanout(parent: Stream | StageNode, stream: Stream): Fanout {
    const consumers = parent.children.map((child) => this.node(child, stream));
    return new Fanout(this.reporter(parent), parent.children, stream.conditions, consumers);
  }

  private lazyFanout(parent: StageNode, stream: Stream): () => Fanout {
    let fanout: Fanout | undefined;
    return () => {
      fanout ??= this.fanout(parent, stream);
      return fanout;
    };
  }

  private entry(stream: Stream): Consumer {
    let entry = this.entries.get(stream);
    if (entry) return entry;
    const { filter, order } = stream;
    const admit: Stage = filter
      ? (event, { request }) =>
          mapPayloads(event, (payload) => payload.select(this.claims.claim(payload, filter.match(payload, request))))
      : (event) => event;
    entry = order
      ? this.ordered(stream, order, admit)
      : staged(this.reporter(stream), admit, this.fanout(stream, stream), false);
    this.entries.set(stream, entry);
    return entry;
  }

  /** The filter runs before the hop, so that what it removes does not travel. */
  private ordered(stream: Stream, order: Order, admit: Stage): Consumer {
    const reporter = this.reporter(stream);
    const placed = admitting(
      reporter,
      place(reporter, orderedPlacement(order), () => this.resident(stream.id).consume, false),
    );
    return (event, delivery) => {
      let admitted: Event;
      try {
        admitted = admit(event, new Tally(delivery, reporter)) as Event;
      } catch (error) {
        return reporter.fail(event, failureOf(error), delivery);
      }
      reporter.meter.dropped('filtered', countRecords(event) - countRecords(admitted));
      reporter.watcher?.dropped('filtered', without(event, admitted), delivery.request);
      return placed(admitted, delivery);
    };
  }

  /** The way into a node from its parent. */
  private node(node: Node, stream: Stream): Consumer {
    const reporter = this.reporter(node);
    const ordered = stream.order !== undefined;
    const here = (): Consumer => this.resident(node.id).consume;
    if (node.role === 'sink' && node.buffer) {
      if (!this.services.stateOf) return bufferEntry(reporter, node);
      return bufferInPlace(reporter, node, this.resident(bufferOf(node).id).consume, ordered);
    }
    if (node.role === 'sink') {
      const placement = node.type.placement?.(node.spec);
      const send = placement ? place(reporter, placement, here, ordered) : here();
      return node.required ? admitting(reporter, send) : bestEffort(reporter, node, send, this.track);
    }
    const { type, spec } = node;
    if (type.kind === 'asking') return asking(reporter, node, type, this.fanout(node, stream), ordered, here);
    if (type.kind === 'resident') {
      const inPartition = ordered && type.acknowledges === 'delivery';
      const placement = type.placement(spec, node.when);
      if (type.acknowledges === 'commit' && type.reducer && placement.by === 'key')
        return reducingEntry(
          reporter,
          type.reducer(spec, node.when, reporter.context),
          type,
          placement,
          this.lazyFanout(node, stream),
        );
      const placed = admitting(reporter, place(reporter, placement, here, inPartition));
      return type.acknowledges === 'commit' ? storingEntry(type, placed, this.lazyFanout(node, stream)) : placed;
    }
    const stage = type.kind === 'record' ? this.perRecord(reporter, node, type) : type.create(spec, reporter.context);
    const waits = type.kind === 'event' || type.waits === true;
    return staged(reporter, stage, this.fanout(node, stream), ordered && waits);
  }

  /** One that never waits keeps nothing of an event, and may be costly to make. */
  private perRecord(reporter: Reporter, node: StageNode, type: RecordStageType): Stage {
    const create = (context: Context): RecordStage => type.create(node.spec, { ...context, when: node.when });
    return perRecord(node, type, type.waits || node.template ? create(reporter.context) : this.once(node, create));
  }

  private build(id: string): Hosted {
    const node = everyNode(this.topology).find(
      (each) => each.id === id || (each.role === 'sink' && bufferOf(each).id === id),
    );
    if (!node) throw new Error(`the topology has no node ${id}`);
    if (node.role === 'source') return pulling(this.reporter(node), node, this.source(node), this.stateOf(node), this);
    const stream = this.topology.streams.find(({ name }) => name === node.streamName) as Stream;
    if (node.role === 'stage') return this.stage(node, stream);
    if (node.role === 'sink' && node.id === id) return this.sink(node, stream);
    if (node.role === 'sink') {
      const [reporter, state] = [this.reporter(node), this.stateOf(bufferOf(node))];
      const open = (): Sink => this.sinkOf(node, reporter);
      return buffering(reporter, node, open, state, stream.order !== undefined, this.track);
    }
    const fanout = this.fanout(node, stream);
    return orderedEntry(this.stateOf(node), (event, delivery) => fanout.pass(event, event, delivery), this);
  }

  private stage(node: StageNode, stream: Stream): Hosted {
    const { type, spec } = node;
    if (type.kind === 'asking') return keeping(this.reporter(node), node, type, this.stateOf(node));
    if (type.kind !== 'resident') throw new Error(`${node.id} is not a resident node`);
    const [reporter, state, fanout] = [this.reporter(node), this.stateOf(node), this.lazyFanout(node, stream)];
    if (type.acknowledges === 'commit')
      return storing(type.reducer ? reporter.forSummaries() : reporter, node, stream, type, state, fanout, this.track);
    return residing(reporter, node, state, fanout, (context) => type.create(spec, context));
  }

  private sink(node: SinkNode, stream: Stream): Resident {
    const reporter = this.reporter(node);
    const sink = this.sinkOf(node, reporter);
    return { consume: sending(reporter, node, sink, stream.order !== undefined), close: () => sink.close?.() };
  }

  /** One that keeps a connection keeps the same for all tenants, and is closed with the version. */
  private sinkOf(node: SinkNode, reporter: Reporter): Sink {
    const create = (context: Context): Sink => node.type.create(node.spec, context);
    if (!node.type.placement) return create(reporter.context);
    const sink = this.once(node, create);
    return { send: (event, call) => sink.send(event, call) };
  }
}
