/**
 * Numbered histograms with explicit bounds, as the rows of one array. Thousands of series do not fit the processor's
 * cache. The way through an object to its buckets then waits for memory eight times, one after another; the way to a row
 * waits twice, and in a short loop those waits overlap. Observations queue until there are several for each row, so
 * most find their row in the cache.
 */
import { type Bounds, bucketOf, Histogram } from './histogram.ts';
import { OBSERVATION_BYTES, ObservationReader } from './observations.ts';
import { zeros } from './packing.ts';

/** A row is these three, and then the buckets. */
const [SUM, MIN, MAX, BUCKETS] = [0, 1, 2, 3];

/** Observations that may queue, for each row. */
const QUEUED = 8;

export class Grid {
  private cells = new Float64Array(0);
  private length = 0;
  private rowCount = 0;
  private queue = new Uint8Array(0);
  private queued = 0;
  /** For each histogram's number, two: the place of its bounds in `layouts`, or zero if it has no row; where that starts. */
  private rows = new Int32Array(0);
  private readonly layouts: (Bounds | undefined)[] = [undefined];

  /** About what a row takes. */
  static rowBytes({ values }: Bounds): number {
    return 48 + 9 * values.length + QUEUED * OBSERVATION_BYTES;
  }

  /** A number above zero that stands for these bounds in this grid. */
  layoutOf(bounds: Bounds): number {
    const known = this.layouts.findIndex((other) => other?.key === bounds.key);
    return known > 0 ? known : this.layouts.push(bounds) - 1;
  }

  has(number: number, layout: number): boolean {
    return number >= 0 && 2 * number < this.rows.length && this.rows[2 * number] === layout;
  }

  /** Adds an empty row. */
  open(number: number, layout: number): void {
    const at = this.length;
    this.rowCount++;
    this.length += BUCKETS + (this.layouts[layout] as Bounds).values.length + 1;
    if (this.length > this.cells.length) this.cells = moved(this.cells, new Float64Array(this.length + (at >> 2)));
    if (2 * number >= this.rows.length) this.rows = moved(this.rows, new Int32Array(2 * (number + 1 + (number >> 2))));
    this.rows[2 * number] = layout;
    this.rows[2 * number + 1] = at;
    this.empty(at, this.length);
  }

  /** Each of the observations must have a row. */
  observe(run: Uint8Array): void {
    if (this.queued + run.length <= this.queue.length) {
      this.queue.set(run, this.queued);
      this.queued += run.length;
      return;
    }
    this.addQueued();
    this.add(run);
    const capacity = QUEUED * OBSERVATION_BYTES * this.rowCount;
    if (capacity > this.queue.length) this.queue = new Uint8Array(capacity);
  }

  private addQueued(): void {
    this.add(this.queue.subarray(0, this.queued));
    this.queued = 0;
  }

  private add(run: Uint8Array): void {
    const { cells, rows, layouts } = this;
    for (const one = new ObservationReader(run); one.next(); ) {
      const { number, value, weight } = one;
      const at = rows[2 * number + 1];
      cells[at + BUCKETS + bucketOf(layouts[rows[2 * number]] as Bounds, value)] += weight;
      cells[at + SUM] += value * weight;
      cells[at + MIN] = Math.min(cells[at + MIN], value);
      cells[at + MAX] = Math.max(cells[at + MAX], value);
    }
  }

  /** Gives what a histogram's row holds, if it has one, and empties it. */
  take(number: number): Histogram | undefined {
    const { cells, rows } = this;
    const bounds = 2 * number < rows.length ? this.layouts[rows[2 * number]] : undefined;
    if (!bounds) return undefined;
    if (this.queued > 0) this.addQueued();
    const at = rows[2 * number + 1];
    const counts = zeros(bounds.values.length + 1);
    for (let i = 0; i < counts.length; i++) counts[i] = cells[at + BUCKETS + i];
    const histogram = Histogram.of(bounds, counts, cells[at + SUM], cells[at + MIN], cells[at + MAX]);
    this.empty(at, at + BUCKETS + counts.length);
    return histogram;
  }

  private empty(at: number, end: number): void {
    this.cells.fill(0, at, end);
    this.cells[at + MIN] = Number.POSITIVE_INFINITY;
    this.cells[at + MAX] = Number.NEGATIVE_INFINITY;
  }
}

function moved<List extends Float64Array | Int32Array>(from: List, to: List): List {
  to.set(from);
  return to;
}
