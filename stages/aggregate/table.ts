/** The series of one object: what each has been given in the open interval, and what it keeps from earlier ones. */
import { MIB } from '../../src/component/budget.ts';
import { Grid } from '../../src/otlp/points/grid.ts';
import { type Bounds, Histogram } from '../../src/otlp/points/histogram.ts';
import { KeyTable } from '../../src/otlp/points/key-table.ts';
import type { Key } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import {
  type Description,
  type Identity,
  type Metric,
  metricBytes,
  NO_BYTES,
  type Origin,
  originBytes,
  overflowOf,
  seriesBytes,
  variantOf,
} from './series.ts';
import type { SummaryReader } from './summary.ts';

/** Past this, a new series goes to the overflow series whatever `max_series` says. */
export const MAX_SERIES_BYTES = 24 * MIB;

/** How much more may go to further metrics and their overflow series. */
const METRICS_BYTES = 4 * MIB;

/** Of one metric. There is one for each set of buckets. */
const MAX_OVERFLOW_SERIES = 16;

export interface Series extends Description {
  /** Its place in the table. */
  readonly number: number;
  readonly overflow: boolean;
  /** What has come in the open interval. Whole only as `SeriesTable.whole` gives it. */
  pending: Value | undefined;
  /** With cumulative temporality, all that has been sent since `startedAt`. */
  total: Value | undefined;
  startedAt: number;
  /** The fractions of counts that have yet to be sent. */
  carry: number[] | undefined;
  /** The end of the last interval in which anything came. */
  seenAt: number;
}

/** Times are in milliseconds since the epoch. */
export interface Point {
  readonly series: Description;
  readonly value: Value;
  readonly start: number;
  readonly time: number;
}

export interface Closing {
  readonly start: number;
  readonly end: number;
  readonly cumulative: boolean;
  /** A series that has been given nothing since this time is forgotten. */
  readonly staleAt: number;
}

/** A metric, and how many of its series will be sent. */
interface Usage {
  readonly metric: Metric;
  series: number;
  overflows: number;
  overflow: Identity | undefined;
}

const isLive = ({ pending, total }: Series): boolean => pending !== undefined || total !== undefined;

const fits = ({ pending, total }: Series, layout: Key): boolean => ((pending ?? total)?.layout ?? layout) === layout;

const SLAB_BYTES = 64 * 1024;

export class SeriesTable {
  readonly all = new KeyTable<Series>();
  /** By the series' numbers: observations that have yet to be added to what is pending. */
  readonly grid = new Grid();
  bytes = 0;
  /** The points that the open interval has made so far, and about their size. */
  pendingPoints = 0;
  pendingBytes = 0;
  private readonly usages = new Map<Key, Usage>();
  private readonly origins = new Map<Key, Origin>();
  /** The room that is left for descriptions. They share buffers, because each buffer costs some 200 bytes and much time. */
  private slab: Uint8Array = NO_BYTES;

  get size(): number {
    return this.all.size;
  }

  /** A metric that it does not know has no overflow series either, so a full table cannot take one. */
  admits(metrics: readonly Metric[]): boolean {
    return this.bytes <= MAX_SERIES_BYTES + METRICS_BYTES || metrics.every(({ key }) => this.usages.has(key));
  }

  /**
   * The series that a sample's deltas of this layout go to: its own, or else the overflow series. It is made if need be,
   * and must then be given a delta. Nothing if not even the overflow series has room for such buckets. `shard` is missing
   * where there is only one.
   */
  seriesFor(sample: SummaryReader, layout: Key, maxSeries: number, shard: number | undefined): Series | undefined {
    const identity = sample.identity();
    const own = identity && this.open(identity, layout, false, maxSeries);
    if (own) return own;
    const usage = this.usageOf(sample.families[sample.family].metric);
    usage.overflow ??= overflowOf(usage.metric, shard);
    return this.open(usage.overflow, layout, true, MAX_OVERFLOW_SERIES);
  }

  add(series: Series, delta: Value): void {
    const pending = series.pending ?? this.begin(series, delta.blank());
    this.bytes -= pending.bytes;
    pending.add(delta);
    this.bytes += pending.bytes;
  }

  /** Gives a series that has a pending histogram a row in the grid, unless it has one. */
  openRow({ number }: Series, bounds: Bounds): void {
    const layout = this.grid.layoutOf(bounds);
    if (this.grid.has(number, layout)) return;
    this.grid.open(number, layout);
    this.bytes += Grid.rowBytes(bounds);
  }

  /** Every series, with all that it has been given. */
  whole(): readonly Series[] {
    const { values } = this.all;
    for (const { number, pending } of values) {
      const observed = this.grid.take(number);
      if (observed) pending?.add(observed);
    }
    return values;
  }

  private begin(series: Series, blank: Value): Value {
    const points = Number(series.metric.head.length > 0) + Number(series.metric.countHead.length > 0);
    this.pendingPoints += points;
    this.pendingBytes += points * series.attributes.length + blank.bytes;
    this.bytes += blank.bytes;
    if (!isLive(series)) this.count(series);
    series.pending = blank;
    return blank;
  }

  private open(wanted: Identity, layout: Key, overflow: boolean, limit: number): Series | undefined {
    let identity = wanted;
    let series = this.all.get(identity.key);
    if (series && !fits(series, layout)) {
      identity = variantOf(identity, layout);
      series = this.all.get(identity.key);
    }
    if (series && isLive(series)) return fits(series, layout) ? series : undefined;
    const usage = this.usageOf(identity.metric);
    if (overflow ? usage.overflows >= limit : usage.series >= limit || this.bytes > MAX_SERIES_BYTES) return undefined;
    return series ?? this.insert(identity.key, identity, overflow);
  }

  /** Adds a series that holds nothing yet. It keeps none of the given bytes. */
  insert(key: Int32Array, { metric, origin, attributes }: Description, overflow: boolean): Series {
    const series: Series = {
      number: this.size,
      metric: this.usageOf(metric).metric,
      origin: this.originOf(origin),
      attributes: this.copy(attributes),
      overflow,
      pending: undefined,
      total: undefined,
      startedAt: 0,
      carry: undefined,
      seenAt: 0,
    };
    this.all.add(key, series);
    this.bytes += seriesBytes(attributes.length);
    return series;
  }

  /** Gives a series that has just been inserted what it had at the end of the last interval. */
  resume(series: Series, earlier: Pick<Series, 'total' | 'startedAt' | 'carry' | 'seenAt'>): void {
    series.total = earlier.total;
    series.startedAt = earlier.startedAt;
    series.carry = earlier.carry;
    series.seenAt = earlier.seenAt;
    if (series.total) this.count(series);
    this.bytes += (series.total?.bytes ?? 0) + 8 * (series.carry?.length ?? 0);
  }

  private count({ metric, overflow }: Series): void {
    this.usageOf(metric)[overflow ? 'overflows' : 'series']++;
  }

  private usageOf(given: Metric): Usage {
    let usage = this.usages.get(given.key);
    if (!usage) {
      const metric = { ...given, head: this.copy(given.head), countHead: this.copy(given.countHead) };
      usage = { metric, series: 0, overflows: 0, overflow: undefined };
      this.usages.set(metric.key, usage);
      this.bytes += metricBytes(metric);
    }
    return usage;
  }

  private originOf({ key, resource, scope }: Origin): Origin {
    let origin = this.origins.get(key);
    if (!origin) {
      origin = { key, resource: this.copy(resource), scope: this.copy(scope) };
      this.origins.set(key, origin);
      this.bytes += originBytes(origin);
    }
    return origin;
  }

  private copy(bytes: Uint8Array): Uint8Array {
    if (bytes.length > this.slab.length)
      this.slab = new Uint8Array(bytes.length + Math.min(this.bytes >> 2, SLAB_BYTES));
    const copy = this.slab.subarray(0, bytes.length);
    this.slab = this.slab.subarray(bytes.length);
    copy.set(bytes);
    return copy;
  }

  /** Ends the interval, and uses this table up. Gives its points, and the table that the next one begins with. */
  close(closing: Closing): { points: Point[]; next: SeriesTable } {
    const points: Point[] = [];
    const next = new SeriesTable();
    for (const series of this.whole()) {
      settle(series, closing, points);
      // Fractions alone are not worth crowding out the series of the next interval.
      const kept = series.total !== undefined || (series.carry !== undefined && next.bytes < MAX_SERIES_BYTES / 2);
      if (kept) next.resume(next.insert(this.all.keyOf(series.number), series, series.overflow), series);
    }
    return { points, next };
  }
}

function settle(series: Series, { start, end, cumulative, staleAt }: Closing, points: Point[]): void {
  const { pending } = series;
  if (pending) series.seenAt = end;
  else if (series.seenAt <= staleAt) series.total = series.carry = undefined;
  if (pending instanceof Histogram) series.carry = pending.round(series.carry);
  if (!cumulative || series.metric.kind === 'gauge') {
    series.total = undefined;
    if (pending) points.push({ series, value: pending, start, time: end });
    return;
  }
  if (pending && !series.total) {
    series.total = pending.blank();
    series.startedAt = start;
    points.push({ series, value: pending.blank(), start, time: start });
  }
  if (pending) series.total?.add(pending);
  if (series.total) points.push({ series, value: series.total, start: series.startedAt, time: end });
}
