/** Protobuf's wire format, for bytes that the scan has already validated: nothing here checks a bound. */
import type { Field } from './schema.ts';

export const VARINT = 0;
export const FIXED64 = 1;
export const LENGTH = 2;
export const FIXED32 = 5;

export const tagOf = (number: number, wireType: number): number => ((number << 3) | wireType) >>> 0;

/** The wire type of one value. A repeated number may also come packed, as `LENGTH`. */
export function wireTypeOf({ kind }: Field): number {
  if (kind === 'string' || kind === 'bytes' || kind === 'message') return LENGTH;
  if (kind === 'fixed64' || kind === 'sfixed64' || kind === 'double') return FIXED64;
  return kind === 'fixed32' ? FIXED32 : VARINT;
}

export const varintSize = (value: number): number =>
  value < 0x80 ? 1 : value < 0x4000 ? 2 : value < 0x200000 ? 3 : value < 0x10000000 ? 4 : 5;

/** The low 32 bits of the varint at `at`. */
export function readVarint(bytes: Uint8Array, at: number): number {
  let value = 0;
  for (let i = 0, byte = 0x80; byte >= 0x80 && i < 5; i++) {
    byte = bytes[at + i];
    value |= (byte & 0x7f) << (7 * i);
  }
  return value >>> 0;
}

/** The varint at `at`, as an unsigned 64-bit integer. */
export function readVarint64(bytes: Uint8Array, at: number): bigint {
  if (skipVarint(bytes, at) - at <= 4) return BigInt(readVarint(bytes, at));
  let value = 0n;
  for (let i = 0, byte = 0x80; byte >= 0x80; i++) {
    byte = bytes[at + i];
    value |= BigInt(byte & 0x7f) << BigInt(7 * i);
  }
  return BigInt.asUintN(64, value);
}

export function skipVarint(bytes: Uint8Array, at: number): number {
  let end = at;
  while (bytes[end++] >= 0x80);
  return end;
}

const scratch = new DataView(new ArrayBuffer(8));

export const readFixed32 = (bytes: Uint8Array, at: number): number =>
  (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;

function load(bytes: Uint8Array, at: number): DataView {
  scratch.setUint32(0, readFixed32(bytes, at), true);
  scratch.setUint32(4, readFixed32(bytes, at + 4), true);
  return scratch;
}

export const readFixed64 = (bytes: Uint8Array, at: number): bigint => load(bytes, at).getBigUint64(0, true);

export const readDouble = (bytes: Uint8Array, at: number): number => load(bytes, at).getFloat64(0, true);

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** Broken UTF-8 reads as U+FFFD. A leading byte order mark is part of the string. */
export const readString = (bytes: Uint8Array, start: number, end: number): string =>
  decoder.decode(bytes.subarray(start, end));

/** Steps through the fields of one message. Reusable: `open` points it at another. */
export class FieldReader {
  number = 0;
  wireType = 0;
  /** Where the field's tag begins. */
  tagStart = 0;
  /** The value, without tag and length. */
  start = 0;
  end = 0;

  constructor(
    public bytes: Uint8Array,
    start = 0,
    private limit = bytes.length,
  ) {
    this.end = start;
  }

  open(bytes: Uint8Array, start: number, limit: number): this {
    this.bytes = bytes;
    this.end = start;
    this.limit = limit;
    return this;
  }

  next(): boolean {
    const { bytes } = this;
    let at = this.end;
    if (at >= this.limit) return false;
    this.tagStart = at;
    let tag = bytes[at++];
    if (tag >= 0x80) {
      tag = readVarint(bytes, at - 1);
      at = skipVarint(bytes, at);
    }
    const wireType = tag & 7;
    this.number = tag >>> 3;
    this.wireType = wireType;
    if (wireType === LENGTH) {
      let length = bytes[at++];
      if (length >= 0x80) {
        length = readVarint(bytes, at - 1);
        at = skipVarint(bytes, at);
      }
      this.end = at + length;
    } else {
      this.end = wireType === VARINT ? skipVarint(bytes, at) : at + (wireType === FIXED64 ? 8 : 4);
    }
    this.start = at;
    return true;
  }

  /** Moves to the next field with this number. */
  find(number: number): boolean {
    while (this.next()) if (this.number === number) return true;
    return false;
  }
}
