/** Histograms with explicit bounds. Counts may be fractions, where a sampled record stands for several. */
import { Hash128 } from '../hash.ts';
import { keepShapes } from '../shapes.ts';
import { FieldReader, readDouble } from '../wire.ts';
import type { Writer } from '../writer.ts';
import { COUNT, Distribution, readCount, SUM, total, writeCount } from './distribution.ts';
import { type Key, keyOf, type Packer, type Unpacker, zeros } from './packing.ts';
import type { Value } from './value.ts';

const BUCKET_COUNTS = 6;
const EXPLICIT_BOUNDS = 7;
const MIN = 11;
const MAX = 12;

export const MAX_BOUNDS = 2048;

/** Rounding errors must not make ten tenths less than one. */
const EPSILON = 1e-9;

export interface Bounds {
  readonly key: Key;
  /** Ascending. A bucket includes its upper bound. */
  readonly values: readonly number[];
}

export function boundsOf(values: readonly number[]): Bounds {
  const view = new DataView(new ArrayBuffer(8 * values.length));
  // Adding zero makes one bound of 0 and -0.
  for (const [i, value] of values.entries()) view.setFloat64(8 * i, value + 0, true);
  return { key: keyOf(new Hash128().reset(0).add(view, 0, view.byteLength)), values };
}

export const packBounds = (packer: Packer, { values }: Bounds): void => void packer.counts(values);
export const unpackBounds = (from: Unpacker, key: Key): Bounds => ({ key, values: from.counts() });

/** A binary search with no branch that depends on the value, which the processor would guess wrong half of the time. */
export function bucketOf({ values }: Bounds, value: number): number {
  let low = 0;
  for (let left = values.length + 1; left > 1; ) {
    const half = left >> 1;
    low += half & -+(value > values[low + half - 1]);
    left -= half;
  }
  return low;
}

export const ascending = (values: readonly number[]): boolean =>
  values.every((value, i) => (i === 0 ? !Number.isNaN(value) : value > values[i - 1]));

export class Histogram extends Distribution implements Value {
  constructor(
    readonly bounds: Bounds,
    private readonly counts: number[] = zeros(bounds.values.length + 1),
  ) {
    super();
  }

  static of(bounds: Bounds, counts: number[], sum: number, min: number, max: number): Histogram {
    const histogram = new Histogram(bounds, counts);
    histogram.count = total(counts);
    histogram.sum = sum;
    histogram.min = min;
    histogram.max = max;
    return histogram;
  }

  /** As if the bounds were its own, which they may be. */
  static bytesOf({ values }: Bounds): number {
    return 216 + 16 * values.length;
  }

  /** Of the `HistogramDataPoint` in a range. Nothing if it contradicts itself. It shares `likely` if those are its bounds. */
  static read(bytes: Uint8Array, start: number, end: number, likely?: Bounds): Histogram | undefined {
    const counts: number[] = [];
    const values: number[] = [];
    const doubles: (number | undefined)[] = [];
    let count = 0;
    for (const field = new FieldReader(bytes, start, end); field.next(); ) {
      const { number } = field;
      if (number === COUNT) count = readCount(bytes, field.start);
      else if (number === SUM || number === MIN || number === MAX) doubles[number] = readDouble(bytes, field.start);
      else if (number === BUCKET_COUNTS || number === EXPLICIT_BOUNDS) {
        const [list, read] = number === BUCKET_COUNTS ? [counts, readCount] : [values, readDouble];
        if (list.length + (field.end - field.start) / 8 > MAX_BOUNDS + 1) return undefined;
        for (let at = field.start; at < field.end; at += 8) list.push(read(bytes, at));
      }
    }
    if (counts.length === 0 && values.length === 0) counts.push(count);
    if (counts.length !== values.length + 1 || !ascending(values)) return undefined;
    const same = likely?.values.length === values.length && values.every((value, i) => value === likely.values[i]);
    const histogram = new Histogram(same ? likely : boundsOf(values), counts);
    return histogram.adopt(count, total(counts), doubles[SUM], doubles[MIN], doubles[MAX]) ? histogram : undefined;
  }

  /** It fills `spare` in place of a new one, if that has the same bounds. */
  static unpack(from: Unpacker, spare?: Histogram): Histogram {
    const bounds = from.shared(unpackBounds);
    const histogram = spare?.bounds === bounds ? spare : new Histogram(bounds);
    from.counts(histogram.counts);
    return histogram.unpackTotals(from);
  }

  get layout(): Key {
    return this.bounds.key;
  }

  get bytes(): number {
    return Histogram.bytesOf(this.bounds);
  }

  observe(value: number, weight: number): void {
    this.counts[bucketOf(this.bounds, value)] += weight;
    this.count += weight;
    this.sum += value * weight;
    if (value < this.min) this.min = value;
    if (value > this.max) this.max = value;
  }

  add(other: Histogram): void {
    const { counts } = this;
    // Most buckets get nothing, and to touch them would miss the cache.
    for (let i = 0; i < other.counts.length; i++) if (other.counts[i] !== 0) counts[i] += other.counts[i];
    this.addTotals(other);
  }

  since(earlier: Histogram): Histogram | undefined {
    if (earlier.layout !== this.layout) return undefined;
    const counts = this.counts.map((count, i) => count - earlier.counts[i]);
    if (counts.some((count) => count < 0)) return undefined;
    return new Histogram(this.bounds, counts).setDifference(this, earlier);
  }

  blank(): Histogram {
    return new Histogram(this.bounds);
  }

  /**
   * Makes every count whole, with the fractions that were `carried` over from last time, and gives those to carry on.
   * The count is rounded down, the buckets that are nearest to another value get it, and the mean stays as it is.
   */
  round(carried: readonly number[] | undefined): number[] | undefined {
    const { counts } = this;
    if (!carried && counts.every(Number.isInteger)) {
      this.count = total(counts);
      return undefined;
    }
    const exact = counts.map((count, i) => count + (carried?.length === counts.length ? carried[i] : 0));
    const count = Math.floor(total(exact) + EPSILON);
    for (const [i, amount] of exact.entries()) counts[i] = Math.max(0, Math.floor(amount + EPSILON));
    const rest = exact.map((amount, i) => amount - counts[i]);
    const missing = count - total(counts);
    const step = Math.sign(missing);
    for (let left = Math.min(Math.abs(missing), counts.length); left > 0; left--) {
      let best = -1;
      for (let i = 0; i < counts.length; i++)
        if (counts[i] + step >= 0 && (best < 0 || step * rest[i] > step * rest[best])) best = i;
      counts[best] += step;
      rest[best] -= step;
    }
    if (this.count > 0) this.sum *= total(counts) / this.count;
    this.count = total(counts);
    return rest.some((amount) => Math.abs(amount) > EPSILON) ? rest : undefined;
  }

  write(out: Writer): void {
    const { counts, bounds } = this;
    this.writeTotals(out, MIN);
    const countsMark = out.begin(BUCKET_COUNTS, 8 * counts.length);
    for (const count of counts) writeCount(out, count);
    out.end(countsMark);
    if (bounds.values.length === 0) return;
    const boundsMark = out.begin(EXPLICIT_BOUNDS, 8 * bounds.values.length);
    for (const value of bounds.values) out.double(value);
    out.end(boundsMark);
  }

  pack(packer: Packer): void {
    this.packTotals(packer.shared(this.bounds, packBounds).counts(this.counts));
  }
}

// Its fields come to hold fractions, so the specimen's must too.
const specimen = new Histogram(boundsOf([]));
specimen.observe(0.5, 1.5);
keepShapes(specimen);
