/** Shows what a topology does with some records. No sink is created, and nothing waits. */
import * as z from 'zod';
import type { RequestInfo } from '../../cel/request.ts';
import type { GatherStageType, Stage, StageType } from '../../component/component.ts';
import type { Outcome } from '../../component/outcome.ts';
import type { Decoded } from '../../otlp/decoded.ts';
import { stamp } from '../../otlp/edit/stamp.ts';
import type { Payload } from '../../otlp/payload.ts';
import { type Counts, countsByNode, noCounts } from '../../pipeline/counts.ts';
import type { Labelled, Node, Source, StageNode, Stream, Topology } from '../../topology/topology.ts';
import { inProcess } from './index.ts';

const text = z.string().optional();

/** A trial's `request`, as a user writes it. */
export const trialRequest = z.strictObject({
  key: text,
  ip: text,
  country: text,
  user_agent: text,
  origin: text,
  headers: z
    .record(z.string(), z.string())
    .transform((headers) => new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])))
    .optional(),
});

export interface Trial {
  /** The name of the source that the records come from. */
  readonly source: string;
  readonly decoded: readonly Decoded[];
  /** What is left out is as for a client on this machine, now. `key` names a key, whose `attributes` are then set. */
  readonly request?: Partial<Omit<RequestInfo, 'source'>>;
  /** The Worker's bindings, for stages that read them. */
  readonly env?: Readonly<Record<string, unknown>>;
  /** Feeds inactive streams too. */
  readonly everyStream?: boolean;
}

/** Nothing here but `errors` has been through `topology.mask`. */
export interface NodeRun {
  readonly node: Labelled;
  /** What left the node, or what a sink would have been sent. */
  readonly payloads: readonly Payload[];
  readonly counts: Counts;
  readonly errors: readonly string[];
}

export interface DryRun {
  readonly outcome: Outcome;
  /** Every node of the topology by its id, also those that nothing reached. */
  readonly nodes: ReadonlyMap<string, NodeRun>;
}

const TIME_ALLOWED_MS = 60_000;

/** Throws when the topology has no such source. */
export async function dryRun(topology: Topology, trial: Trial): Promise<DryRun> {
  const source = topology.sources.find(({ name }) => name === trial.source);
  if (!source) throw new Error(`the topology has no source "${trial.source}"`);
  const all = [...topology.sources, ...topology.streams.flatMap((stream) => [stream, ...stream.nodes])];
  const left = new Map(all.map(({ id }): [string, Payload[]] => [id, []]));
  const streams = topology.streams.map((stream) => harmless(stream, trial.everyStream === true));
  const { pipeline, meters } = inProcess(
    { ...topology, streams },
    { env: trial.env ?? {}, observe: ({ id }, event) => left.get(id)?.push(...event) },
  );

  const request = { ...defaultRequest(source.name), ...trial.request };
  const delivery = { deadline: Date.now() + TIME_ALLOWED_MS, request };
  const outcome = await pipeline.source(source).deliver(stamped(trial.decoded, source, request.key), delivery);

  const report = meters.report();
  const counts = countsByNode(report.counters);
  const runOf = (node: Labelled): NodeRun => ({
    node,
    payloads: left.get(node.id) ?? [],
    counts: counts.get(node.id) ?? noCounts(),
    errors: report.errors.filter((error) => error.node === node.id).map(({ message }) => message),
  });
  return { outcome, nodes: new Map(all.map((node) => [node.id, runOf(node)])) };
}

const defaultRequest = (source: string): RequestInfo => ({
  source,
  key: '',
  ip: '127.0.0.1',
  country: '',
  user_agent: '',
  origin: '',
  received_at: Date.now(),
  headers: new Map(),
  geo: {},
});

interface Keyed {
  readonly keys?: readonly { name: string; attributes: Record<string, string | number | boolean> }[];
}

function stamped(decoded: readonly Decoded[], source: Source, keyName: string): readonly Decoded[] {
  const key = (source.spec as Keyed).keys?.find(({ name }) => name === keyName);
  const attributes = new Map(Object.entries(key?.attributes ?? {}));
  return attributes.size > 0 ? decoded.map((one) => ({ ...one, payload: stamp(one.payload, attributes) })) : decoded;
}

function harmless(stream: Stream, everyStream: boolean): Stream {
  const nodes: Node[] = [];
  const copy = (node: Node): Node => {
    const twin: Node =
      node.role === 'stage'
        ? { ...node, type: withoutWaiting(node), children: node.children.map(copy) }
        : { ...node, required: true, type: { ...node.type, create: () => ({ send: async () => undefined }) } };
    nodes.push(twin);
    return twin;
  };
  return { ...stream, active: stream.active || everyStream, children: stream.children.map(copy), nodes };
}

const atOnce: GatherStageType['create'] = (_spec, { next }) => ({
  consume: (event, { deadline }) => next(event, { deadline }),
  flush() {},
});

function withoutWaiting({ type, typeName }: StageNode): StageType {
  if (type.kind === 'gather') return { ...type, create: atOnce };
  return type.kind === 'event' && typeName === 'delay' ? { ...type, create: (): Stage => (event) => event } : type;
}
