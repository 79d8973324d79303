/**
 * Records as they travel and wait: compressed, beside all that is needed to decide on them. Most are never read again.
 *
 * A parcel's bytes are its runs, as little-endian words, and then the records as an OTLP request in LZ4.
 */

import { MIB } from '../../src/component/budget.ts';
import { pack, packedBound, unpack } from '../../src/otlp/lz4.ts';
import { Payload } from '../../src/otlp/payload.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { splice } from '../../src/otlp/splice.ts';
import { readFixed32, readString } from '../../src/otlp/wire.ts';
import { concat, Writer } from '../../src/otlp/writer.ts';
import { RUN_BYTES, Runs } from './runs.ts';

/** Of protobuf. Only a single record, or records under one huge resource, make a larger parcel. */
export const PARCEL_BYTES = MIB / 4;

const LENGTH_BYTES = 4;

/** What must be known to read a parcel. `length` is that of its protobuf, and `size` its own. */
type Label = readonly [signal: Signal, runs: number, records: number, length: number, size: number];

/** Every request would otherwise allocate its size twice more. Nothing in them outlives a call of `Parcel.of`. */
let scratch: readonly [spliced: Writer, packed: Writer] | undefined;

function writer(which: 0 | 1, bytes: number): Writer {
  if (bytes > 2 * PARCEL_BYTES) return new Writer(bytes, bytes);
  scratch ??= [new Writer(), new Writer()];
  scratch[which].length = 0;
  return scratch[which];
}

export class Parcel {
  readonly records: number;
  /** Of its records, as protobuf. */
  readonly length: number;
  private read: Runs | undefined;

  constructor(
    readonly label: Label,
    readonly bytes: Uint8Array,
  ) {
    [, , this.records, this.length] = label;
  }

  /** Of the listed runs of a payload. */
  static of(payload: Payload, runs: Runs, list: readonly number[]): Parcel {
    const chosen = list.length === runs.count ? payload : payload.select(runs.positions(list));
    const { signal, count, unspliced } = chosen;
    const plain = unspliced > 0 ? splice(chosen.index, chosen.cursor(), writer(0, unspliced)) : chosen.bytes;
    const out = writer(1, list.length * RUN_BYTES + packedBound(plain.length));
    runs.write(list, out);
    pack(plain, out);
    return new Parcel([signal, list.length, count, plain.length, out.length], out.finish().slice());
  }

  get runs(): Runs {
    const [, count] = this.label;
    // A copy, because words cannot be read from just anywhere in a buffer.
    this.read ??= new Runs(count, new Uint8Array(this.bytes.subarray(0, count * RUN_BYTES)).buffer);
    return this.read;
  }

  /** The records of the listed runs. */
  open(list: readonly number[]): Payload {
    return list.length === this.runs.count ? this.all() : this.all().select(this.runs.positions(list));
  }

  select(list: readonly number[]): Parcel {
    return list.length === this.runs.count ? this : Parcel.of(this.all(), this.runs, list);
  }

  private all(): Payload {
    const [signal, count, records, length] = this.label;
    return Payload.trusted(signal, unpack(this.bytes.subarray(count * RUN_BYTES), length), records);
  }
}

keepShapes(new Parcel(['logs', 0, 0, 0, 0], new Uint8Array(0)));

export const sumOf = (parcels: readonly Parcel[], what: 'records' | 'length'): number =>
  parcels.reduce((sum, parcel) => sum + parcel[what], 0);

/** The parcels, then a JSON trailer with `about` and their labels, then the trailer's length as four bytes. */
export function bundle(about: object, parcels: readonly Parcel[]): Uint8Array {
  const trailer = new TextEncoder().encode(JSON.stringify([about, parcels.map(({ label }) => label)]));
  const whole = concat([...parcels.map(({ bytes }) => bytes), trailer, new Uint8Array(LENGTH_BYTES)]);
  new DataView(whole.buffer).setUint32(whole.length - LENGTH_BYTES, trailer.length, true);
  return whole;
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
