/** Adds up the records of one event after another, into a summary for each shard and within a bound on memory. */
import { MIB } from '../../src/component/budget.ts';
import type { Call } from '../../src/component/context.ts';
import type { Summary } from '../../src/component/stage.ts';
import type { Hash128 } from '../../src/otlp/hash.ts';
import { TooLarge } from '../../src/otlp/limits.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { type Family, familyOf } from './series.ts';
import { type Describe, type Sent, SummaryWriter, type Valued } from './summary.ts';

/** Past this much in one event, the deltas of further series go to their metric's overflow series. */
const SERIES_BYTES = 16 * MIB;
/** Metrics and senders cannot, and past this much the event is rejected. */
const MAX_BYTES = 24 * MIB;
const RESERVE_STEP = MIB / 4;

/** After an event that took more than this, its buffers are not kept for the next. */
const KEPT_BYTES = MIB;

/** The series that a record belongs to. */
export interface Target {
  readonly family: Family;
  /** Missing where its attributes are too large to keep. */
  readonly hash: Hash128 | undefined;
  readonly describe: Describe;
}

/** Whatever adds to a series throws `TooLarge`, and what `Call.reserve` throws. */
export class Summarizer {
  private writers: (SummaryWriter | undefined)[] = [];
  private call: Call | undefined;
  private bytes = 0;
  private reserved = 0;

  constructor(private readonly shards: number) {}

  /** Gives a summary for each shard that `fill` adds anything to. */
  summarize(call: Call, fill: () => void): Summary[] {
    this.call = call;
    try {
      fill();
      return this.writers.flatMap((writer, shard) => (writer?.samples.size ? [writer.finish(shard)] : []));
    } finally {
      if (this.bytes > KEPT_BYTES) this.writers = [];
      for (const writer of this.writers) writer?.clear();
      this.call = undefined;
      this.bytes = 0;
      this.reserved = 0;
    }
  }

  /** Adds one measurement to a series of a family that has bounds. It stands for `weight` before sampling. */
  observe(given: Target, value: number, weight: number, records: number): void {
    const series = this.admit(given);
    const writer = this.writerOf(series);
    const known = writer.samples.numberOf(series.hash.words);
    const sample = known < 0 ? this.open(writer, series, undefined) : known;
    writer.observe(sample, value, weight);
    writer.count(sample, records);
  }

  /** It may keep the delta, and change it. */
  add(given: Target, delta: Value, records: number): void {
    const series = this.admit(given);
    const writer = this.writerOf(series);
    const known = writer.samples.numberOf(series.hash.words);
    const earlier = known < 0 ? undefined : writer.samples.values[known];
    const fits = earlier && !earlier.sent && earlier.value.layout === delta.layout;
    if (fits) earlier.value.add(delta);
    writer.count(fits ? known : this.open(writer, series, { value: delta }), records);
  }

  addCumulative(given: Target, value: Value, sent: Sent): void {
    const series = isKept(given) ? given : overflowing(given);
    const writer = this.writerOf(series);
    writer.count(this.open(writer, series, { value, sent }), 1);
  }

  /** The series itself, or else the overflow series. */
  private admit(series: Target): Kept {
    if (!isKept(series)) return overflowing(series);
    const room = this.bytes < SERIES_BYTES || this.writerOf(series).samples.numberOf(series.hash.words) >= 0;
    return room ? series : overflowing(series);
  }

  private open(writer: SummaryWriter, { family, hash, describe }: Kept, valued: Valued | undefined): number {
    this.bytes -= writer.bytes;
    const sample = writer.open(hash.words, family, describe, valued);
    this.bytes += writer.bytes;
    if (this.bytes > MAX_BYTES) throw new TooLarge('too many series in one request; send smaller batches');
    if (this.bytes >= this.reserved + RESERVE_STEP) {
      this.reserved = this.bytes;
      this.call?.reserve(this.bytes + RESERVE_STEP);
    }
    return sample;
  }

  private writerOf({ hash }: Kept): SummaryWriter {
    const shard = this.shards > 1 ? (hash.words[0] >>> 2) % this.shards : 0;
    this.writers[shard] ??= new SummaryWriter();
    return this.writers[shard];
  }
}

type Kept = Target & { readonly hash: Hash128 };

const isKept = (series: Target): series is Kept => series.hash !== undefined && series.family.origin !== undefined;

function overflowing({ family: { metric, bounds }, describe }: Target): Kept {
  const family = familyOf(metric, undefined, bounds);
  return { family, hash: family.hash, describe };
}
