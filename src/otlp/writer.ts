import { MAX_PAYLOAD_BYTES, TooLarge } from './limits.ts';
import { viewOf } from './view.ts';
import { LENGTH, tagOf, varintSize } from './wire.ts';

const encoder = new TextEncoder();

/** Below this many bytes a loop copies faster than a view and `set`. */
const SHORT = 24;

/** The same for a loop over words. */
const SHORT_BY_WORDS = 320;

/** The most that a write may reserve beyond what it uses. */
const SLACK = 16;

const ANNOUNCED_BYTES = 64 * 1024;

/** From this size on, a buffer grows by an eighth instead of doubling. */
const HUGE_BYTES = 16 * 1024 * 1024;

let announce: ((bytes: number) => void) | undefined;

/**
 * Until `work` returns, every writer calls `before` ahead of allocating a large buffer, and `before` may throw. Writers
 * are made deep inside code that has no other use for a budget, and none of it yields, so this is not passed along.
 */
export function announcing<T>(before: (bytes: number) => void, work: () => T): T {
  announce = before;
  try {
    return work();
  } finally {
    announce = undefined;
  }
}

function allocate(bytes: number): Uint8Array {
  if (bytes >= ANNOUNCED_BYTES) announce?.(bytes);
  return new Uint8Array(bytes);
}

/** Appends protobuf to a buffer that grows up to `limit` bytes, past which it throws `TooLarge`. */
export class Writer {
  bytes: Uint8Array;
  view: DataView;
  length = 0;
  private source: Uint8Array | undefined;
  private words: DataView | undefined;

  constructor(
    capacity = 256,
    readonly limit = MAX_PAYLOAD_BYTES,
  ) {
    this.bytes = allocate(Math.min(capacity, limit) + SLACK);
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `count` more bytes. It may replace `bytes` and `view`. */
  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.grow(this.length + count);
  }

  private grow(needed: number): void {
    if (needed > this.limit + SLACK) throw new TooLarge(`the data grows past ${this.limit} bytes`);
    const { length } = this.bytes;
    const roomy = length < HUGE_BYTES ? Math.min(2 * length, HUGE_BYTES) : length + (length >> 3);
    const bytes = allocate(Math.min(Math.max(needed, roomy), this.limit + SLACK));
    bytes.set(this.bytes.subarray(0, this.length));
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }

  /** An unsigned 32-bit varint. */
  varint(value: number): this {
    this.reserve(5);
    this.length = putVarint(this.bytes, this.length, value);
    return this;
  }

  varint64(value: bigint): this {
    let rest = BigInt.asUintN(64, value);
    this.reserve(10);
    for (; rest > 0xffffffffn; rest >>= 7n) this.bytes[this.length++] = Number(rest & 0x7fn) | 0x80;
    this.length = putVarint(this.bytes, this.length, Number(rest));
    return this;
  }

  tag(number: number, wireType: number): this {
    return this.varint(tagOf(number, wireType));
  }

  fixed32(value: number): this {
    this.reserve(4);
    this.view.setUint32(this.length, value, true);
    this.length += 4;
    return this;
  }

  fixed64(value: bigint): this {
    this.reserve(8);
    this.view.setBigUint64(this.length, value, true);
    this.length += 8;
    return this;
  }

  double(value: number): this {
    this.reserve(8);
    this.view.setFloat64(this.length, value, true);
    this.length += 8;
    return this;
  }

  /** Makes `raw` quicker for the many short ranges that will be copied from `source`. */
  copyingFrom(source: Uint8Array): this {
    this.source = source;
    this.words = viewOf(source);
    return this;
  }

  raw(source: Uint8Array, start = 0, end = source.length): this {
    this.reserve(end - start);
    const { bytes } = this;
    const count = end - start;
    if (source === this.source && count >= 8 && count < SHORT_BY_WORDS) {
      copyWords(this.words as DataView, start, end, this.view, this.length);
    } else if (count < SHORT) for (let i = start, at = this.length; i < end; ) bytes[at++] = source[i++];
    else bytes.set(count === source.length ? source : source.subarray(start, end), this.length);
    this.length += count;
    return this;
  }

  /** Like `raw`, and quicker for a short range. */
  short(source: DataView, start: number, end: number): this {
    this.reserve(end - start);
    if (end - start >= 8) copyWords(source, start, end, this.view, this.length);
    else for (let i = start; i < end; i++) this.bytes[this.length + i - start] = source.getUint8(i);
    this.length += end - start;
    return this;
  }

  /** A whole length-delimited field. */
  bytesField(number: number, source: Uint8Array, start = 0, end = source.length): this {
    return this.tag(number, LENGTH)
      .varint(end - start)
      .raw(source, start, end);
  }

  /** A whole string field. */
  stringField(number: number, text: string): this {
    const mark = this.begin(number, text.length);
    return this.utf8(text).end(mark);
  }

  /** Half a surrogate pair is written as U+FFFD. */
  utf8(text: string): this {
    this.reserve(text.length);
    const { bytes, length } = this;
    let ascii = 0;
    if (text.length < 8 * SHORT) {
      for (; ascii < text.length && text.charCodeAt(ascii) < 0x80; ascii++)
        bytes[length + ascii] = text.charCodeAt(ascii);
      this.length += ascii;
    }
    if (ascii < text.length) {
      const { read, written } = encoder.encodeInto(text.slice(ascii), bytes.subarray(this.length));
      this.length += written;
      if (ascii + read < text.length) this.raw(encoder.encode(text.slice(ascii + read)));
    }
    return this;
  }

  /**
   * Opens a length-delimited field, to be closed by `end` with the mark returned here. A good guess at the
   * length saves moving the content afterwards; the bytes are the same either way.
   */
  begin(number: number, expectedLength = 0): number {
    const width = varintSize(expectedLength);
    this.tag(number, LENGTH).reserve(width);
    const mark = this.length;
    this.bytes[mark] = width;
    this.length += width;
    return mark;
  }

  end(mark: number): this {
    const reserved = this.bytes[mark];
    const length = this.length - mark - reserved;
    const width = varintSize(length);
    if (width !== reserved) {
      this.reserve(width - reserved);
      this.bytes.copyWithin(mark + width, mark + reserved, this.length);
      this.length += width - reserved;
    }
    putVarint(this.bytes, mark, length);
    return this;
  }

  /** What was written, as a view of the buffer. */
  finish(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** At least eight bytes. The last eight may overlap those before. */
function copyWords(from: DataView, start: number, end: number, to: DataView, at: number): void {
  const shift = at - start;
  const last = end - 8;
  for (let i = start; i < last; i += 8) {
    to.setInt32(i + shift, from.getInt32(i, true), true);
    to.setInt32(i + shift + 4, from.getInt32(i + 4, true), true);
  }
  to.setInt32(last + shift, from.getInt32(last, true), true);
  to.setInt32(last + shift + 4, from.getInt32(last + 4, true), true);
}

function putVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value >>> 0;
  for (; rest >= 0x80; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}
