/**
 * Records as they travel and wait: compressed, beside all that is needed to decide on them. Most are never read again.
 *
 * A parcel's bytes are its runs, as little-endian words, and then the records as a compressed OTLP request.
 */

import { MIB } from '../../src/component/budget.ts';
import { pack, packedBound, unpack } from '../../src/otlp/lz.ts';
import { Payload } from '../../src/otlp/payload.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { withScratch } from '../../src/otlp/scratch.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { splice } from '../../src/otlp/splice.ts';
import { readFixed32, readString } from '../../src/otlp/wire.ts';
import type { Writer } from '../../src/otlp/writer.ts';
import { RUN_BYTES, Runs } from './runs.ts';

/** Of protobuf. Only a single record, or records under one huge resource, make a larger parcel. */
export const PARCEL_BYTES = MIB / 4;

const LENGTH_BYTES = 4;
const NO_BYTES: Uint8Array = new Uint8Array(0);

const encoder = new TextEncoder();

/** What must be known to read a parcel. `length` is that of its protobuf, and `size` its own. */
export type Label = readonly [signal: Signal, runs: number, records: number, length: number, size: number];

/** The listed runs of a payload. */
export interface Choice {
  readonly payload: Payload;
  readonly runs: Runs;
  readonly list: readonly number[];
}

/** Appends a parcel. */
export function writeParcel({ payload, runs, list }: Choice, out: Writer): Label {
  const chosen = list.length === runs.count ? payload : payload.select(runs.positions(list));
  const { signal, count } = chosen;
  const start = out.length;
  return withScratch((spliced) => {
    const plain = splice(chosen.index, chosen.cursor(), spliced);
    out.reserve(list.length * RUN_BYTES + packedBound(plain.length));
    runs.write(list, out);
    pack(plain, out);
    return [signal, list.length, count, plain.length, out.length - start];
  });
}

export class Parcel {
  readonly records: number;
  /** Of its records, as protobuf. */
  readonly length: number;

  constructor(
    readonly label: Label,
    readonly bytes: Uint8Array,
    private read: Runs | undefined = undefined,
  ) {
    [, , this.records, this.length] = label;
  }

  get runs(): Runs {
    const [, count] = this.label;
    // A copy, because words cannot be read from just anywhere in a buffer.
    this.read ??= new Runs(count, new Uint8Array(this.bytes.subarray(0, count * RUN_BYTES)).buffer);
    return this.read;
  }

  /** It has its runs and not its records, so it cannot be opened. */
  get isHollow(): boolean {
    return this.bytes.length === 0;
  }

  hollow(): Parcel {
    return new Parcel(this.label, NO_BYTES, this.runs);
  }

  /** One that does not keep its envelope in memory. */
  copy(): Parcel {
    return new Parcel(this.label, new Uint8Array(this.bytes), this.runs);
  }

  /** The records of the listed runs. */
  open(list: readonly number[]): Payload {
    return list.length === this.runs.count ? this.all() : this.all().select(this.runs.positions(list));
  }

  select(list: readonly number[]): Parcel {
    const { runs } = this;
    if (list.length === runs.count) return this;
    const choice = { payload: this.all(), runs, list };
    return withScratch((out) => new Parcel(writeParcel(choice, out), out.finish().slice()));
  }

  private all(): Payload {
    const [signal, count, records, length] = this.label;
    return Payload.trusted(signal, unpack(this.bytes.subarray(count * RUN_BYTES), length), records);
  }
}

keepShapes(new Parcel(['logs', 0, 0, 0, 0], NO_BYTES));

export const recordsOf = (parcels: readonly Parcel[]): number =>
  parcels.reduce((sum, parcel) => sum + parcel.records, 0);

/** A bundle is parcels, then a JSON trailer with `about` and their labels, then the trailer's length as four bytes. */
export function endBundle(about: object, labels: readonly Label[], out: Writer): Uint8Array {
  const trailer = encoder.encode(JSON.stringify([about, labels]));
  return out.raw(trailer).fixed32(trailer.length).finish();
}

/** Throws a `SyntaxError` for bytes that are no bundle. */
export function unbundle<About>(whole: Uint8Array): [about: About, parcels: Parcel[]] {
  const end = whole.length - LENGTH_BYTES;
  const [about, labels]: [About, Label[]] = JSON.parse(readString(whole, end - readFixed32(whole, end), end));
  let at = 0;
  const next = (label: Label): Parcel => {
    const [, , , , size] = label;
    at += size;
    return new Parcel(label, whole.subarray(at - size, at));
  };
  return [about, labels.map(next)];
}
