/** What tells one series from another. Keys are stored, so the way they are made never changes. */
import { withAttribute } from '../../src/otlp/attribute-set.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import { encode } from '../../src/otlp/objects.ts';
import { Exponential } from '../../src/otlp/points/exponential.ts';
import { type Bounds, Histogram } from '../../src/otlp/points/histogram.ts';
import { Gauge, Sum } from '../../src/otlp/points/numbers.ts';
import { type Key, keyOf, Packer, type Unpacker } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { Metric as MetricMessage } from '../../src/otlp/schema.ts';
import { Writer } from '../../src/otlp/writer.ts';

/** A kind is stored as its place in this list. */
export const KINDS = ['gauge', 'sum', 'histogram', 'exponential_histogram'] as const;
export type Kind = (typeof KINDS)[number];

const CLASSES = { gauge: Gauge, sum: Sum, histogram: Histogram, exponential_histogram: Exponential };

export const unpackValue = (from: Unpacker, kind: Kind): Value => CLASSES[kind].unpack(from);

/** A point with more attributes than this, or a resource or scope with more, goes to the overflow series. */
export const MAX_ATTRIBUTE_BYTES = 8 * 1024;
export const MAX_ORIGIN_BYTES = 32 * 1024;

export const NO_BYTES: Uint8Array = new Uint8Array(0);

export interface Metric {
  /** Of the name, unit, kind and monotonicity. */
  readonly key: Key;
  readonly kind: Kind;
  readonly monotonic: boolean;
  /** The fields of its `Metric` message other than the data. Empty if only its count is sent. */
  readonly head: Uint8Array;
  /** Unless it is empty, a histogram's count is also sent as the sum that this names. */
  readonly countHead: Uint8Array;
}

/** A resource and a scope, as the fields that their entries have beside their children. */
export interface Origin {
  readonly key: Key;
  readonly resource: Uint8Array;
  readonly scope: Uint8Array;
}

export interface Description {
  readonly metric: Metric;
  readonly origin: Origin;
  /** A set of attributes. */
  readonly attributes: Uint8Array;
}

/** What many of an event's series have in common, which is hashed and sent once for all of them. */
export interface Family {
  readonly key: Key;
  /** Where the hashes of its series begin. */
  readonly hash: Hash128;
  readonly metric: Metric;
  /** Missing for what goes to the overflow series. */
  readonly origin: Origin | undefined;
  /** Set where its series are histograms that are made of observations. */
  readonly bounds: Bounds | undefined;
  /** Those that each of its series has before its own. */
  readonly attributes: Uint8Array;
}

export interface Identity extends Description {
  readonly key: Int32Array;
}

/** About what each takes in memory, and in the request that is made of it. */
export const metricBytes = ({ head, countHead }: Metric): number => 800 + 2 * (head.length + countHead.length);
export const originBytes = ({ resource, scope }: Origin): number => 600 + 2 * (resource.length + scope.length);
export const seriesBytes = (attributeBytes: number): number => 250 + 3 * attributeBytes;

export const addBytes = (hash: Hash128, bytes: Uint8Array): Hash128 =>
  hash.add(new DataView(bytes.buffer, bytes.byteOffset, bytes.length), 0, bytes.length);

export interface Naming {
  readonly name: string;
  readonly unit?: string;
}

/** `head` may say more than `naming`, such as a description, which makes no other metric. */
export function metricOf(
  naming: Naming,
  kind: Kind,
  monotonic: boolean,
  head = headOf(naming),
  countHead = NO_BYTES,
): Metric {
  const hash = new Hash128().reset(4 * KINDS.indexOf(kind) + (monotonic ? 2 : 0) + (head.length > 0 ? 1 : 0));
  return { key: keyOf(addBytes(hash, headOf(naming))), kind, monotonic, head, countHead };
}

export const headOf = ({ name, unit }: Naming): Uint8Array =>
  encode(new Writer(32), MetricMessage, { name, unit }).finish();

const keys = new Packer();

/** Begins the hash of a series. What tells it from the others of its metric and origin is added to that. */
export function beginSeries(metric: Metric, origin: Key): Hash128 {
  keys.out.length = 0;
  const { out } = keys.key(metric.key).key(origin);
  return new Hash128().reset(0).add(out.view, 0, out.length);
}

const identityOf = (metric: Metric, origin: Origin, attributes: Uint8Array): Identity => ({
  key: addBytes(beginSeries(metric, origin.key), attributes).words,
  metric,
  origin,
  attributes,
});

export function originOf(resource: Uint8Array, scope: Uint8Array, ofResource = hashOf(resource)): Origin {
  return { key: keyOf(addBytes(new Hash128().resume(ofResource), scope)), resource, scope };
}

export const hashOf = (bytes: Uint8Array): Hash128 => addBytes(new Hash128().reset(0), bytes);

const NOWHERE: Origin = originOf(NO_BYTES, NO_BYTES);

export function familyOf(metric: Metric, origin: Origin | undefined, bounds?: Bounds, attributes = NO_BYTES): Family {
  const hash = beginSeries(metric, (origin ?? NOWHERE).key);
  if (!origin) hash.mix(1);
  else if (attributes.length > 0) addBytes(hash, attributes);
  return { key: keyOf(hash), hash, metric, origin, bounds, attributes };
}

/** Resources are the clients' choice too, so it has none. Where there are several shards, each writes its own. */
export function overflowOf(metric: Metric, shard: number | undefined): Identity {
  const marked = withAttribute(NO_BYTES, 'otel.metric.overflow', { bool_value: true });
  const own = shard === undefined ? marked : withAttribute(marked, 'weir.shard', { int_value: BigInt(shard) });
  return identityOf(metric, NOWHERE, own);
}

/** The series for those histograms of another whose buckets do not fit it. */
export function variantOf({ metric, origin, attributes }: Identity, layout: Key): Identity {
  const [word] = hashOf(new TextEncoder().encode(layout)).words;
  const label = (word >>> 0).toString(16).padStart(8, '0');
  return identityOf(metric, origin, withAttribute(attributes, 'weir.buckets', { string_value: label }));
}

export function packMetric(packer: Packer, { kind, monotonic, head, countHead }: Metric): void {
  packer.number(KINDS.indexOf(kind)).number(Number(monotonic)).bytes(head).bytes(countHead);
}

export const unpackMetric = (from: Unpacker, key: Key): Metric => ({
  key,
  kind: KINDS[from.number()],
  monotonic: from.number() === 1,
  head: from.bytes(),
  countHead: from.bytes(),
});

export function packOrigin(packer: Packer, { resource, scope }: Origin): void {
  packer.bytes(resource).bytes(scope);
}

export const unpackOrigin = (from: Unpacker, key: Key): Origin => ({
  key,
  resource: from.bytes(),
  scope: from.bytes(),
});
