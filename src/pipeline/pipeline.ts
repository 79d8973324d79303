/** Builds the running tree of a topology at one site. A node is built when something at that site first leads to it. */

import type {
  Call,
  Gatherer,
  GatherStageType,
  RecordStageType,
  Sink,
  SourceContext,
  Stage,
} from '../component/component.ts';
import type { Consumer } from '../component/delivery.ts';
import { countRecords, type Event, mapPayloads, merge } from '../component/event.ts';
import { Lane } from '../component/order.ts';
import { type Failure, messageOf, ofParts, retry } from '../component/outcome.ts';
import type { Payload, Positions } from '../otlp/payload.ts';
import type { Labelled, Node, Order, SinkNode, Source, StageNode, Stream, Topology } from '../topology/topology.ts';
import { all, Outlet, type Settled } from './fanout.ts';
import { intake } from './intake.ts';
import { BATCH_BOUNDS, Histogram } from './meters.ts';
import { partition } from './partition.ts';
import { failureOf, Station } from './reporter.ts';
import { bestEffort, sending } from './sending.ts';
import type { Placement, Site } from './services.ts';
import { Tally } from './tally.ts';

export class Pipeline {
  private readonly entries = new Map<Stream, Consumer>();
  private readonly arrivals = new Map<string, Consumer>();
  private readonly gatherers: Gatherer[] = [];
  private readonly sinks: Sink[] = [];
  private readonly background = new Set<Promise<unknown>>();

  constructor(
    readonly topology: Topology,
    private readonly site: Site,
  ) {}

  /** What a source is given. It feeds every active stream that names the source. */
  source(source: Source): SourceContext {
    const streams = this.topology.streams.filter((stream) => stream.active && stream.sources.includes(source.name));
    return intake(
      this.station(source),
      streams.map((stream) => this.entry(stream)),
    );
  }

  /** Where a hop to this node ends. A stream's id stands for one of its partitions. */
  arrival(id: string): Consumer {
    let consumer = this.arrivals.get(id);
    if (consumer) return consumer;
    for (const stream of this.topology.streams) {
      const node = stream.nodes.find((candidate) => candidate.id === id);
      if (node) consumer = node.role === 'sink' ? this.sinkHere(node, stream) : this.gatherHere(node, stream);
      else if (stream.id === id) {
        const outlet = this.outlet(stream, stream);
        consumer = (event, delivery) => outlet.pass(event, event, delivery);
      }
    }
    if (!consumer) throw new Error(`the topology has no node ${id}`);
    this.arrivals.set(id, consumer);
    return consumer;
  }

  /** Sends every open batch now. */
  flush(): void {
    for (const gatherer of this.gatherers) gatherer.flush();
  }

  /** Whether any send that nobody waits for is under way. */
  get busy(): boolean {
    return this.background.size > 0;
  }

  /** Resolves when the sends that nobody waits for have ended. */
  async idle(): Promise<void> {
    await Promise.all(this.background);
  }

  close(): void {
    for (const sink of this.sinks) sink.close?.();
  }

  private station(node: Labelled): Station {
    return new Station(node, this.topology, this.site);
  }

  private outlet(parent: Stream | StageNode, stream: Stream): Outlet {
    const consumers = parent.children.map((child) => this.node(child, stream));
    return new Outlet(this.station(parent), parent.children, stream.conditions, consumers);
  }

  private entry(stream: Stream): Consumer {
    let entry = this.entries.get(stream);
    if (entry) return entry;
    const { filter, order } = stream;
    const admit: Stage = filter
      ? (event, { request }) => mapPayloads(event, (payload) => payload.select(filter.match(payload, request)))
      : (event) => event;
    entry = order ? this.partitioned(stream, order, admit) : this.staged(stream, stream, admit, false);
    this.entries.set(stream, entry);
    return entry;
  }

  private partitioned(stream: Stream, order: Order, admit: Stage): Consumer {
    const station = this.station(stream);
    const hops: Consumer[] = [];
    return (event, delivery) => {
      try {
        const admitted = admit(event, new Tally(delivery, station.meter)) as Event;
        const parts = [...partition(admitted, order, delivery.request)];
        station.meter.dropped('filtered', countRecords(event) - countRecords(admitted));
        const results = parts.map(([number, part]) => {
          hops[number] ??= this.hop(stream, { name: `order ${stream.id} ${number}`, shards: 1 });
          return hops[number](part, delivery);
        });
        return all(results, ofParts);
      } catch (error) {
        return station.fail(event, failureOf(error), delivery);
      }
    };
  }

  private node(node: Node, stream: Stream): Consumer {
    if (node.role === 'sink') return this.sink(node, stream);
    const { type, spec } = node;
    if (type.kind === 'gather') return this.gather(node, type);
    const stage = type.kind === 'record' ? this.perRecord(node, type) : type.create(spec, this.station(node).context);
    const waits = type.kind === 'event' || type.waits === true;
    return this.staged(node, stream, stage, stream.order !== undefined && waits);
  }

  private perRecord(node: StageNode, type: RecordStageType): Stage {
    const { when } = node;
    const apply = type.create(node.spec, { ...this.station(node).context, when });
    const change = (payload: Payload, call: Call): Payload | Promise<Payload> => {
      const matched = when ? when.match(payload, call.request) : everyPosition(payload);
      return matched.length > 0 ? apply(payload, matched, call) : payload;
    };
    if (!type.waits) return (event, call) => mapPayloads(event, (payload) => change(payload, call) as Payload);
    return async (event, call) => merge(await Promise.all(event.map(async (payload) => change(payload, call))));
  }

  /** With `resequence`, events leave in the order in which they came, however long the stage takes over each. */
  private staged(node: Stream | StageNode, stream: Stream, stage: Stage, resequence: boolean): Consumer {
    const station = this.station(node);
    const outlet = this.outlet(node, stream);
    const lane = resequence ? new Lane() : undefined;
    return (event, delivery) => {
      const tally = new Tally(delivery, station.meter);
      const finish = (result: Event | Failure): Settled =>
        'kind' in result ? station.fail(event, result, delivery) : outlet.pass(event, result, delivery, tally);
      let result: ReturnType<Stage>;
      try {
        result = stage(event, tally);
      } catch (error) {
        result = failureOf(error);
      }
      if (!lane && !(result instanceof Promise)) return finish(result);
      const settled = Promise.resolve(result).catch(failureOf);
      return (lane ? lane.run(() => settled) : settled).then(finish);
    };
  }

  private gather(node: StageNode, type: GatherStageType): Consumer {
    const station = this.station(node);
    const next = this.site.inObject
      ? this.arrival(node.id)
      : this.hop(node, { name: `batch ${node.id}`, ...type.placement(node.spec) });
    return (event, delivery) => {
      let key: string;
      try {
        key = type.key(node.spec, delivery);
      } catch (error) {
        return station.fail(event, failureOf(error), delivery);
      }
      const { deadline, signal, waitUntil, committed, turn, accepted } = delivery;
      return next(event, { deadline, signal, waitUntil, committed, turn, accepted, key });
    };
  }

  private gatherHere(node: StageNode, stream: Stream): Consumer {
    const station = this.station(node);
    const outlet = this.outlet(node, stream);
    const sizes = new Histogram(this.site.meters, 'weir_batch_records', station.meter.labels, BATCH_BOUNDS);
    const gatherer = (node.type as GatherStageType).create(node.spec, {
      ...station.context,
      next: (event, delivery) => {
        sizes.observe(countRecords(event));
        return outlet.pass(event, event, delivery);
      },
      again: (event, delivery) => outlet.again(event, delivery),
      fail: (event, failure, delivery) => station.fail(event, failure, delivery),
      draining: this.site.draining,
    });
    this.gatherers.push(gatherer);
    return gatherer.consume;
  }

  private sink(node: SinkNode, stream: Stream): Consumer {
    const send =
      node.type.connects && !this.site.inObject
        ? this.hop(node, { name: `sink ${node.id}`, shards: 'auto' })
        : this.sinkHere(node, stream);
    if (node.required) return send;
    return bestEffort(this.station(node), node, send, (work) => {
      this.background.add(work);
      work.then(() => this.background.delete(work));
    });
  }

  private sinkHere(node: SinkNode, stream: Stream): Consumer {
    const station = this.station(node);
    const sink = node.type.create(node.spec, station.context);
    this.sinks.push(sink);
    return sending(station, node, sink, stream.order !== undefined);
  }

  private hop(node: Labelled, placement: Omit<Placement, 'node'>): Consumer {
    const station = this.station(node);
    return this.site.hop({ node: node.id, ...placement }, (error, event, delivery) =>
      station.fail(event, retry('it is overloaded or cannot be reached', { detail: messageOf(error) }), delivery),
    );
  }
}

function everyPosition({ count }: Payload): Positions {
  const positions = new Uint32Array(count);
  for (let i = 0; i < count; i++) positions[i] = i;
  return positions;
}
