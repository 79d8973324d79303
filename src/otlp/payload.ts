import { Cursor } from './cursor.ts';
import { indexRecords, type RecordIndex } from './record-index.ts';
import type { Signal } from './schema.ts';
import { keepShapes } from './shapes.ts';
import { Splicer, SpliceSize, splice } from './splice.ts';
import { Writer } from './writer.ts';

/** Record positions within one payload, ascending and without repeats. */
export type Positions = Uint32Array;

/** Lists of up to this many positions are cut from one array, which saves allocating them. */
const SHARED_POSITIONS = 4096;
let ascending: Positions | undefined;

/** It may be shared, so it must not be changed. */
export function everyPosition(count: number): Positions {
  if (count > SHARED_POSITIONS) return new Uint32Array(count).map((_, i) => i);
  ascending ??= new Uint32Array(SHARED_POSITIONS).map((_, i) => i);
  return ascending.subarray(0, count);
}

/** Below this size, to allocate a buffer costs more than to fill it. */
const OWN_BUFFER_BYTES = 16 * 1024;

/**
 * Records of one signal, as validated OTLP protobuf. Immutable. Selecting records copies nothing, and neither the
 * index nor the spliced bytes are made before somebody asks for them.
 *
 * The bytes are always clean: well formed, valid UTF-8, no singular field or attribute key twice, ids of the right
 * length, and the children of each container adjacent. Bytes from outside become a payload only through a decoder.
 */
export class Payload {
  private measured = 0;

  private constructor(
    readonly signal: Signal,
    readonly count: number,
    private encoded: Uint8Array | undefined,
    private indexed: RecordIndex | undefined,
    private readonly selection: Positions | undefined,
  ) {}

  /** Wraps bytes that are known to be clean and to hold exactly `count` records. */
  static trusted(signal: Signal, bytes: Uint8Array, count: number): Payload {
    return new Payload(signal, count, bytes, undefined, undefined);
  }

  /** The resources of several payloads of one signal, one after another. */
  static concat(payloads: readonly Payload[]): Payload {
    if (payloads.length === 1) return payloads[0];
    const size = payloads.reduce((sum, payload) => sum + payload.size, 0);
    const out = new Writer(size, size);
    let count = 0;
    for (const payload of payloads) {
      if (payload.encoded) out.raw(payload.encoded);
      else splice(payload.index, payload.cursor(), out);
      count += payload.count;
    }
    return Payload.trusted(payloads[0].signal, out.finish(), count);
  }

  /** The `bytes` of each, for a moment's use: small ones are spliced into one buffer, which any of them keeps alive. */
  static bytesOf(payloads: readonly Payload[]): Uint8Array[] {
    const shares = (payload: Payload): boolean => !payload.encoded && payload.size < OWN_BUFFER_BYTES;
    const size = payloads.reduce((sum, payload) => sum + (shares(payload) ? payload.size : 0), 0);
    const out = new Writer(size, size);
    return payloads.map((payload) => (shares(payload) ? splice(payload.index, payload.cursor(), out) : payload.bytes));
  }

  /** An OTLP export request that holds these records and no others. */
  get bytes(): Uint8Array {
    this.encoded ??= splice(this.index, this.cursor(), new Writer(this.size, this.size));
    return this.encoded;
  }

  /** The length of `bytes`, or a few bytes more, found without splicing. */
  get size(): number {
    if (this.encoded) return this.encoded.length;
    if (this.measured === 0) {
      const size = new SpliceSize(this.index);
      for (const cursor = this.cursor(); cursor.next(); ) size.add(cursor);
      this.measured = size.total;
    }
    return this.measured;
  }

  /** The bytes that it keeps alive: its own, or those that it was selected from. */
  get backing(): Uint8Array {
    return this.indexed?.bytes ?? (this.encoded as Uint8Array);
  }

  /** What asking for `bytes` would allocate. */
  get unspliced(): number {
    return this.encoded ? 0 : this.size;
  }

  /** Of all the records that this payload was selected from. */
  get index(): RecordIndex {
    this.indexed ??= indexRecords(this.signal, this.encoded as Uint8Array, this.count);
    return this.indexed;
  }

  /** A cursor before the first record. */
  cursor(): Cursor {
    return new Cursor(this.index, this.selection, this.count);
  }

  /** The record's place among all those of `backing`. */
  numberAt(position: number): number {
    return this.selection ? this.selection[position] : position;
  }

  /** The positions of the records that pass `test`. */
  positions(test: (cursor: Cursor) => boolean): Positions {
    const found = new Uint32Array(this.count);
    let count = 0;
    for (const cursor = this.cursor(); cursor.next(); ) if (test(cursor)) found[count++] = cursor.position;
    return count === found.length ? found : found.slice(0, count);
  }

  select(positions: Positions): Payload {
    return positions.length === this.count ? this : this.pick(positions);
  }

  private pick(positions: Positions): Payload {
    const { selection } = this;
    const chosen = selection ? positions.map((position) => selection[position]) : positions;
    return new Payload(this.signal, positions.length, undefined, this.index, chosen);
  }

  filter(test: (cursor: Cursor) => boolean): Payload {
    return this.select(this.positions(test));
  }

  /** Tests only the records at `matched`, and keeps the others. */
  filterAmong(matched: Positions, test: (cursor: Cursor) => boolean): Payload {
    if (matched.length === this.count) return this.filter(test);
    let next = 0;
    return this.filter((cursor) => {
      if (next === matched.length || cursor.position !== matched[next]) return true;
      next++;
      return test(cursor);
    });
  }

  /** The records of each key, in their order. Keys come in the order of their first records. */
  groupBy<Key>(keyOf: (cursor: Cursor) => Key): Map<Key, Payload> {
    const lists = new Map<Key, number[]>();
    let last: Key | undefined;
    let list: number[] | undefined;
    for (const cursor = this.cursor(); cursor.next(); ) {
      const key = keyOf(cursor);
      if (!list || key !== last) {
        list = lists.get(key) ?? [];
        lists.set(key, list);
        last = key;
      }
      list.push(cursor.position);
    }
    return new Map(
      Array.from(lists, ([key, own]) => [key, lists.size === 1 ? this : this.pick(Uint32Array.from(own))]),
    );
  }

  /** The records from `start` up to, and not including, `end`. */
  slice(start: number, end = this.count): Payload {
    return this.pick(Uint32Array.from({ length: end - start }, (_, offset) => start + offset));
  }

  /** Cuts at record boundaries into pieces of at most `maxBytes`. Records that fit in none are only counted. */
  split(maxBytes: number): { pieces: Payload[]; oversized: number } {
    if (this.size <= maxBytes) return { pieces: [this], oversized: 0 };
    const pieces: Payload[] = [];
    const size = new SpliceSize(this.index);
    let oversized = 0;
    let start = 0;
    for (const cursor = this.cursor(); cursor.next(); ) {
      if (size.add(cursor) <= maxBytes) continue;
      if (cursor.position > start) pieces.push(this.slice(start, cursor.position));
      start = cursor.position;
      size.reset();
      if (size.add(cursor) <= maxBytes) continue;
      oversized++;
      start++;
      size.reset();
    }
    if (start < this.count) pieces.push(this.slice(start));
    return { pieces, oversized };
  }
}

/** For `keepShapes`, here and wherever an object needs a payload to be made. */
export const NO_RECORDS = Payload.trusted('logs', new Uint8Array(0), 0);

keepShapes(NO_RECORDS.cursor(), new SpliceSize(NO_RECORDS.index), new Splicer(NO_RECORDS.index, new Writer(0)));
