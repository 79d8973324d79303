/** Sketches, the Agent's form of a distribution, as exponential histograms. */
import { SKETCH, SKETCH_PAYLOAD, SKETCH_POINT } from '../../datadog/fields.ts';
import { DELTA } from '../../datadog/names.ts';
import { log2OfKey, MAX_KEY } from '../../datadog/sketch.ts';
import { ONLY_UNKNOWN_FIELDS } from '../../otlp/protobuf.ts';
import { Message } from './message.ts';
import { enterMetric, nanosOf, readOrigin } from './metrics.ts';
import { listOf, type Output, Unreadable } from './output.ts';

/** The coarsest scale whose buckets are narrower than a sketch's bins, so that no two bins share one. */
const FINEST_SCALE = 6;

/** Buckets are dense where bins are sparse. Past this many on one side of zero, the scale is lowered. */
const MAX_BUCKETS = 2048;

export function readSketches(body: Uint8Array, output: Output): void {
  const payload = Message.of(body, output);
  if (!payload.has(SKETCH_PAYLOAD.sketches)) output.findings.warn(ONLY_UNKNOWN_FIELDS);
  payload.records(SKETCH_PAYLOAD.sketches, (sketch) => readSketch(sketch, output), SKETCH.points);
}

function readSketch(sketch: Message, output: Output): void {
  const name = sketch.string(SKETCH.metric);
  const metadata = listOf(readOrigin(sketch.message(SKETCH.metadata)));
  const tags = sketch.strings(SKETCH.tags);
  const attributes = enterMetric(output, { name, tags, resources: [['host', sketch.string(SKETCH.host)]] });
  if (sketch.has(SKETCH.oldPoints)) {
    output.leaveOut('a distribution has the format from before sketches', sketch.count(SKETCH.oldPoints));
  }
  output.addMetric({ name, metadata }, 'exponential_histogram', { aggregation_temporality: DELTA }, (add) =>
    sketch.records(SKETCH.points, (point) => add(histogramOf(point), attributes)),
  );
}

/** A bucket's index at the finest scale, and a count for it. */
type Bin = readonly [index: number, count: number];

function histogramOf(point: Message): object {
  const keys = point.numbers(SKETCH_POINT.keys, 'sint32');
  const counts = point.numbers(SKETCH_POINT.counts, 'uint32');
  if (keys.length !== counts.length) throw new Unreadable('a sketch does not have one count for each bin');
  if (keys.some((key) => Math.abs(key) > MAX_KEY)) throw new Unreadable('a sketch has a bin that is out of range');
  const positive: Bin[] = [];
  const negative: Bin[] = [];
  let zeroes = 0;
  let total = 0;
  for (const [position, key] of keys.entries()) {
    const count = counts[position];
    total += count;
    if (key === 0) zeroes += count;
    else (key > 0 ? positive : negative).push([Math.ceil(log2OfKey(Math.abs(key)) * 2 ** FINEST_SCALE) - 1, count]);
  }
  // OTLP requires the count to be that of the buckets, so the sketch's own serves only to notice missing bins.
  if (total === 0 && point.int64(SKETCH_POINT.count) !== 0n) throw new Unreadable('a sketch has a count and no bins');
  for (const bins of [positive, negative]) bins.sort(([a], [b]) => a - b);
  let shift = 0;
  while (Math.max(widthOf(positive, shift), widthOf(negative, shift)) > MAX_BUCKETS) shift++;
  return {
    time_unix_nano: nanosOf(Number(point.int64(SKETCH_POINT.seconds))),
    count: BigInt(total),
    sum: point.double(SKETCH_POINT.sum),
    min: point.double(SKETCH_POINT.min),
    max: point.double(SKETCH_POINT.max),
    scale: FINEST_SCALE - shift,
    zero_count: BigInt(zeroes),
    zero_threshold: 2 ** log2OfKey(1),
    positive: bucketsOf(positive, shift),
    negative: bucketsOf(negative, shift),
  };
}

const widthOf = (bins: readonly Bin[], shift: number): number =>
  bins.length === 0 ? 0 : (bins[bins.length - 1][0] >> shift) - (bins[0][0] >> shift) + 1;

function bucketsOf(bins: readonly Bin[], shift: number): object | undefined {
  if (bins.length === 0) return undefined;
  const offset = bins[0][0] >> shift;
  const counts = new Array<bigint>(widthOf(bins, shift)).fill(0n);
  for (const [index, count] of bins) counts[(index >> shift) - offset] += BigInt(count);
  return { offset, bucket_counts: counts };
}
