/**
 * A compact encoding without field numbers, for metrics that are partly added up. It is stored, so it changes only
 * together with the format of the rows that hold it.
 */
import { keepShapes } from '../shapes.ts';
import { readVarint, skipVarint } from '../wire.ts';
import { Writer } from '../writer.ts';

/** A 128-bit hash as eight UTF-16 code units, which a `Map` looks up without a collision to handle. */
export type Key = string;

const KEY_UNITS = 8;

export function keyOf({ words }: { readonly words: Int32Array }): Key {
  const a = words[0];
  const b = words[1];
  const c = words[2];
  const d = words[3];
  return String.fromCharCode(a & 0xffff, a >>> 16, b & 0xffff, b >>> 16, c & 0xffff, c >>> 16, d & 0xffff, d >>> 16);
}

export class Packer {
  readonly out: Writer;
  private readonly numbers = new Map<Key, number>();

  constructor(capacity = 256) {
    this.out = new Writer(Math.ceil(capacity));
  }

  /** Begins anew, in the same buffer. */
  reset(): this {
    this.out.length = 0;
    this.numbers.clear();
    return this;
  }

  /** Any number. A small whole one takes a byte or two. */
  number(value: number): this {
    const { out } = this;
    const whole = value | 0;
    out.reserve(9);
    if (whole !== value || whole >>> 30 !== 0) {
      out.bytes[out.length] = 1;
      out.view.setFloat64(out.length + 1, value, true);
      out.length += 9;
    } else if (whole < 0x40) out.bytes[out.length++] = whole << 1;
    else out.varint(whole << 1);
    return this;
  }

  /** Signed or not, as the reader says. */
  int64(value: bigint): this {
    this.out.fixed64(value);
    return this;
  }

  bytes(source: Uint8Array, start = 0, end = source.length): this {
    this.out.varint(end - start).raw(source, start, end);
    return this;
  }

  key(key: Key): this {
    const { out } = this;
    out.reserve(2 * KEY_UNITS);
    for (let i = 0; i < KEY_UNITS; i++) out.view.setUint16(out.length + 2 * i, key.charCodeAt(i), true);
    out.length += 2 * KEY_UNITS;
    return this;
  }

  /** A hash, as the four words from `from` on. */
  words(words: Int32Array, from = 0): this {
    const { out } = this;
    out.reserve(16);
    for (let i = 0; i < 4; i++) out.view.setInt32(out.length + 4 * i, words[from + i], true);
    out.length += 16;
    return this;
  }

  /** A list that is mostly zeros. */
  counts(counts: readonly number[]): this {
    const { length } = counts;
    this.number(length);
    for (let i = 0; i < length; i++) if (counts[i] !== 0) this.number(i + 1).number(counts[i]);
    return this.number(0);
  }

  /** Something that many entries share is written once, and afterwards by its number. */
  shared<T extends { readonly key: Key }>(item: T, pack: (packer: Packer, item: T) => void): this {
    const known = this.numbers.get(item.key);
    if (known !== undefined) return this.number(known);
    this.number(this.numbers.size).key(item.key);
    this.numbers.set(item.key, this.numbers.size);
    pack(this, item);
    return this;
  }
}

export function zeros(length: number): number[] {
  const list = new Array<number>(length);
  for (let i = 0; i < length; i++) list[i] = 0;
  return list;
}

export class Unpacker {
  private at = 0;
  readonly view: DataView;
  private readonly items: unknown[] = [];

  constructor(private readonly source: Uint8Array) {
    this.view = new DataView(source.buffer, source.byteOffset, source.length);
  }

  get done(): boolean {
    return this.at >= this.source.length;
  }

  private varint(): number {
    const first = this.source[this.at++];
    if (first < 0x80) return first;
    const value = readVarint(this.source, this.at - 1);
    this.at = skipVarint(this.source, this.at);
    return value;
  }

  /** Gives where they start. */
  skip(bytes: number): number {
    this.at += bytes;
    return this.at - bytes;
  }

  number(): number {
    const small = this.varint();
    return small === 1 ? this.view.getFloat64(this.skip(8), true) : small >> 1;
  }

  int64(): bigint {
    return this.view.getBigInt64(this.skip(8), true);
  }

  uint64(): bigint {
    return this.view.getBigUint64(this.skip(8), true);
  }

  /** A view, which keeps the whole source alive. */
  bytes(): Uint8Array {
    const start = this.skip(this.varint());
    return this.source.subarray(start, this.at);
  }

  key(): Key {
    const { view } = this;
    const at = this.skip(2 * KEY_UNITS);
    return String.fromCharCode(
      view.getUint16(at, true),
      view.getUint16(at + 2, true),
      view.getUint16(at + 4, true),
      view.getUint16(at + 6, true),
      view.getUint16(at + 8, true),
      view.getUint16(at + 10, true),
      view.getUint16(at + 12, true),
      view.getUint16(at + 14, true),
    );
  }

  words(into: Int32Array): Int32Array {
    const at = this.skip(16);
    for (let i = 0; i < 4; i++) into[i] = this.view.getInt32(at + 4 * i, true);
    return into;
  }

  /** `reused` must have the list's length. */
  counts(reused?: number[]): number[] {
    const length = this.number();
    const counts = reused ?? zeros(length);
    if (reused) for (let i = 0; i < length; i++) counts[i] = 0;
    for (let place = this.number(); place > 0; place = this.number()) counts[place - 1] = this.number();
    return counts;
  }

  shared<T>(unpack: (unpacker: Unpacker, key: Key) => T): T {
    const number = this.number();
    if (number === this.items.length) this.items.push(unpack(this, this.key()));
    return this.items[number] as T;
  }
}

keepShapes(new Packer(0), new Unpacker(new Uint8Array(0)));
