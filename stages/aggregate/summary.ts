/**
 * What crosses the hop: one event's records, added up by series. All work on attributes is done by then, so that an
 * object only looks up keys and adds numbers. Both ends run the same version of the topology.
 *
 * A *sample* is what the event has for one series, or from one sender. A summary is a header and its families, and then
 * five columns: the samples' keys, their rows, their own attributes, the observations, and the values of those that have
 * one. So a sample with only observations needs no object at either end.
 */
import type { Summary } from '../../src/component/stage.ts';
import { Grid } from '../../src/otlp/points/grid.ts';
import { type Bounds, Histogram, packBounds, unpackBounds } from '../../src/otlp/points/histogram.ts';
import { KEY_WORDS, KeyTable } from '../../src/otlp/points/key-table.ts';
import { OBSERVATION_BYTES, ObservationReader, writeObservation } from '../../src/otlp/points/observations.ts';
import { type Key, Packer, Unpacker } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { viewOf } from '../../src/otlp/view.ts';
import { Writer } from '../../src/otlp/writer.ts';
import {
  type Family,
  type Identity,
  type Metric,
  metricBytes,
  originBytes,
  packMetric,
  packOrigin,
  seriesBytes,
  unpackMetric,
  unpackOrigin,
  unpackValue,
} from './series.ts';

/** A Worker and an object of different releases meet during a deploy. */
const FORMAT = 2;

/** A sample's row: the number of its family, where its attributes end, and how many of the event's records it accounts for. */
const ROW = { family: 0, end: 4, records: 8, bytes: 12 };

/** With more observations than this for each sample they are added up, so a summary's size does not follow its records. */
const FEW = 8;
/** While an event is read, that waits for this many more. */
const SLACK = 1024;

/** Who sent a cumulative point, and when. */
export interface Sent {
  readonly key: Key;
  /** The sender's start time, in milliseconds since the epoch. */
  readonly startedAt: number;
  readonly time: bigint;
}

export interface Valued {
  readonly value: Value;
  /** Set where the value is cumulative. */
  readonly sent?: Sent;
}

/** Appends the attributes that a series has beyond its family's. */
export type Describe = (out: Writer) => void;

/** Gathers the samples of one shard, for one event after another. */
export class SummaryWriter {
  readonly samples = new KeyTable<Valued | undefined>();
  /** About what they would take in an object to which all of them are new. */
  bytes = 0;
  private records = 0;
  private readonly rows = new Writer();
  private readonly attributes = new Writer();
  private readonly observations = new Writer();
  private readonly packer = new Packer();
  private families: Family[] = [];
  private readonly numbers = new Map<Key, number>();
  /** The metrics and origins that are counted in `bytes`. */
  private readonly counted = new Set<Key>();

  /** Begins a sample, and gives its number. */
  open(key: Int32Array, family: Family, describe: Describe, valued: Valued | undefined): number {
    const { attributes, families } = this;
    const { origin, bounds } = family;
    const start = attributes.length;
    if (origin) describe(attributes);
    const number = family === families[families.length - 1] ? families.length - 1 : this.numberOf(family);
    this.rows.fixed32(number).fixed32(attributes.length).fixed32(0);
    this.bytes += seriesBytes(family.attributes.length + attributes.length - start);
    this.bytes += bounds ? Histogram.bytesOf(bounds) + Grid.rowBytes(bounds) : (valued as Valued).value.bytes;
    return this.samples.add(key, valued);
  }

  count(sample: number, records: number): void {
    const { view } = this.rows;
    const at = ROW.bytes * sample + ROW.records;
    view.setUint32(at, view.getUint32(at, true) + records, true);
    this.records += records;
  }

  observe(sample: number, value: number, weight: number): void {
    writeObservation(this.observations, sample, value, weight);
    this.addUpPast(FEW * this.samples.size + SLACK);
  }

  private addUpPast(most: number): void {
    if (this.observations.length > OBSERVATION_BYTES * most) this.addUp();
  }

  private addUp(): void {
    const { values } = this.samples;
    for (const one = new ObservationReader(this.observations.finish()); one.next(); ) {
      values[one.number] ??= { value: new Histogram(this.familyOf(one.number).bounds as Bounds) };
      ((values[one.number] as Valued).value as Histogram).observe(one.value, one.weight);
    }
    this.observations.length = 0;
  }

  private familyOf(sample: number): Family {
    return this.families[this.rows.view.getUint32(ROW.bytes * sample + ROW.family, true)];
  }

  private numberOf(family: Family): number {
    const { counted, numbers } = this;
    const { key, metric, origin } = family;
    const known = numbers.get(key);
    if (known !== undefined) return known;
    if (!counted.has(metric.key)) this.bytes += metricBytes(metric);
    if (origin && !counted.has(origin.key)) this.bytes += originBytes(origin);
    counted.add(metric.key).add((origin ?? metric).key);
    numbers.set(key, this.families.length);
    return this.families.push(family) - 1;
  }

  finish(partition: number): Summary {
    const { size, values, keys } = this.samples;
    this.addUpPast(FEW * size);
    const packer = this.packer.reset();
    packer.number(FORMAT).number(partition).number(this.bytes).number(this.families.length);
    for (const family of this.families) packFamily(packer, family);
    packer.bytes(new Uint8Array(keys.buffer, 0, 4 * KEY_WORDS * size));
    for (const column of [this.rows, this.attributes, this.observations]) packer.bytes(column.finish());
    for (let i = 0; i < values.length; i++) if (values[i]) packValued(packer.number(i), values[i] as Valued);
    return { partition, records: this.records, bytes: packer.number(size).out.finish().slice() };
  }

  clear(): void {
    this.samples.clear();
    this.rows.length = this.attributes.length = this.observations.length = 0;
    this.families = [];
    this.numbers.clear();
    this.counted.clear();
    this.bytes = this.records = 0;
  }
}

export type ReadFamily = Omit<Family, 'key' | 'hash'>;

function packFamily(packer: Packer, { metric, attributes, origin, bounds }: Family): void {
  packer.shared(metric, packMetric).bytes(attributes);
  packer.number(origin ? 1 : 0);
  if (origin) packer.shared(origin, packOrigin);
  packer.number(bounds ? 1 : 0);
  if (bounds) packer.shared(bounds, packBounds);
}

const unpackFamily = (from: Unpacker): ReadFamily => ({
  metric: from.shared(unpackMetric),
  attributes: from.bytes(),
  origin: from.number() === 1 ? from.shared(unpackOrigin) : undefined,
  bounds: from.number() === 1 ? from.shared(unpackBounds) : undefined,
});

function packValued(packer: Packer, { value, sent }: Valued): void {
  packer.number(sent ? 1 : 0);
  if (sent) packer.key(sent.key).number(sent.startedAt).int64(sent.time);
  value.pack(packer);
}

const joined = new Writer();

/** Steps through the samples of a summary. What it gives of one serves until the next, except a cumulative value. */
export class SummaryReader {
  readonly shard: number;
  /** About what the summary would take in an object to which all of it is new. */
  readonly bytes: number;
  readonly families: readonly ReadFamily[];
  readonly metrics: readonly Metric[];
  /** Those of all its samples, one after another. */
  readonly keys: Int32Array;
  /** They have the numbers of its samples. */
  readonly observations: Uint8Array;
  /** The number of the sample, and that of its family. */
  sample = -1;
  family = 0;
  value: Value | undefined = undefined;
  sent: Sent | undefined = undefined;
  private readonly from: Unpacker;
  private readonly rows: DataView;
  private readonly attributes: Uint8Array;
  /** The next sample that has a value. */
  private valued: number;
  /** Is filled again for each delta that has its bounds. */
  private spare: Histogram | undefined;

  /** Throws for a summary of another release. */
  constructor(summary: Uint8Array) {
    const from = new Unpacker(summary);
    if (from.number() !== FORMAT) throw new Error('the Worker and the object are of different releases');
    this.from = from;
    this.shard = from.number();
    this.bytes = from.number();
    this.families = Array.from({ length: from.number() }, () => unpackFamily(from));
    this.metrics = [...new Set(this.families.map(({ metric }) => metric))];
    // A copy, because words must be aligned.
    this.keys = new Int32Array(new Uint8Array(from.bytes()).buffer);
    this.rows = viewOf(from.bytes());
    this.attributes = from.bytes();
    this.observations = from.bytes();
    this.valued = from.number();
  }

  next(): boolean {
    if (KEY_WORDS * ++this.sample >= this.keys.length) return false;
    this.family = this.field(this.sample, ROW.family);
    this.value = this.sent = undefined;
    if (this.sample === this.valued) this.readValue();
    return true;
  }

  private readValue(): void {
    const { from } = this;
    const { kind } = this.families[this.family].metric;
    if (from.number() === 1) this.sent = { key: from.key(), startedAt: from.number(), time: from.uint64() };
    if (this.sent || kind !== 'histogram') this.value = unpackValue(from, kind);
    else this.value = this.spare = Histogram.unpack(from, this.spare);
    this.valued = from.number();
  }

  get records(): number {
    return this.field(this.sample, ROW.records);
  }

  /** Nothing for a sample that goes to the overflow series. */
  identity(): Identity | undefined {
    const { sample } = this;
    const { metric, origin, attributes } = this.families[this.family];
    if (!origin) return undefined;
    const start = sample > 0 ? this.field(sample - 1, ROW.end) : 0;
    joined.length = 0;
    joined.raw(attributes).raw(this.attributes, start, this.field(sample, ROW.end));
    const key = this.keys.subarray(KEY_WORDS * sample, KEY_WORDS * (sample + 1));
    return { key, metric, origin, attributes: joined.finish() };
  }

  private field(sample: number, offset: number): number {
    return this.rows.getUint32(ROW.bytes * sample + offset, true);
  }
}

keepShapes(new SummaryReader(new SummaryWriter().finish(0).bytes));
