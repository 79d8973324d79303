/**
 * Searches of a payload's bytes that decode and allocate nothing. They rely on the bytes being clean: well framed,
 * with no singular field and no attribute key twice.
 *
 * A search returns the start of a range and leaves its end in `frame.end`. What is missing is the empty range at
 * `MISSING`, so an absent message has no fields and an absent string is empty, with no test needed.
 */
import { FIXED64, LENGTH, readVarint, skipVarint, tagOf, VARINT } from '../../otlp/wire.ts';
import type { Frame } from '../frame.ts';

export const MISSING = -1;

/** Passing over this many fields is free, which is more than an ordinary message has. */
const FREE_FIELDS = 64;
const FIELDS_PER_STEP = 4;

const KEY = 1;
export const KEY_TAG = tagOf(KEY, LENGTH);
export const VALUE = 2;
const VALUE_TAG = tagOf(VALUE, LENGTH);
const STRING_VALUE = 1;
const STRING_VALUE_TAG = tagOf(STRING_VALUE, LENGTH);

const encoder = new TextEncoder();
export const utf8 = (text: string): Uint8Array => encoder.encode(text);

function missing(frame: Frame): number {
  frame.end = MISSING;
  return MISSING;
}

export function sameBytes(bytes: Uint8Array, start: number, literal: Uint8Array): boolean {
  // Backwards, because names share their beginnings more often than their endings.
  for (let i = literal.length - 1; i >= 0; i--) if (bytes[start + i] !== literal[i]) return false;
  return true;
}

/**
 * The value of the first field with this number. With `key`, the field is a list of attributes, and the result is
 * the whole `KeyValue` that has the key.
 */
export function findField(frame: Frame, start: number, end: number, number: number, key?: Uint8Array): number {
  const { bytes } = frame;
  let passed = 0;
  for (let at = start; at < end; ) {
    let tag = bytes[at++];
    if (tag >= 0x80) {
      tag = readVarint(bytes, at - 1);
      at = skipVarint(bytes, at);
    }
    const wireType = tag & 7;
    let length: number;
    if (wireType === LENGTH) {
      length = bytes[at++];
      if (length >= 0x80) {
        const second = bytes[at];
        length = second < 0x80 ? (length & 0x7f) | (second << 7) : readVarint(bytes, at - 1) | 0;
        at = second < 0x80 ? at + 1 : skipVarint(bytes, at);
      }
    } else length = wireType === VARINT ? skipVarint(bytes, at) - at : wireType === FIXED64 ? 8 : 4;
    if (tag >>> 3 === number && (key === undefined || hasKey(frame, bytes, at, at + length, key))) {
      frame.end = at + length;
      return at;
    }
    at += length;
    if (++passed === FREE_FIELDS) {
      frame.spend(FREE_FIELDS / FIELDS_PER_STEP);
      passed = 0;
    }
  }
  return missing(frame);
}

export function hasKey(frame: Frame, bytes: Uint8Array, start: number, end: number, key: Uint8Array): boolean {
  if (start < end && bytes[start] === KEY_TAG) {
    const length = bytes[start + 1];
    if (length < 0x80) return length === key.length && sameBytes(bytes, start + 2, key);
  }
  const at = findField(frame, start, end, KEY);
  return frame.end - at === key.length && sameBytes(bytes, at, key);
}

/** The `string_value` of the `KeyValue` in a range. */
export function findStringValue(frame: Frame, start: number, end: number): number {
  const { bytes } = frame;
  // In an entry shorter than 128 bytes a length takes one byte, unless it is padded, and then these do not add up.
  if (end - start >= 6 && end - start < 0x80 && bytes[start] === KEY_TAG) {
    const value = start + 2 + bytes[start + 1];
    const length = end - value - 4;
    if (length >= 0 && bytes[value] === VALUE_TAG && bytes[value + 1] === length + 2) {
      if (bytes[value + 2] === STRING_VALUE_TAG && bytes[value + 3] === length) {
        frame.end = end;
        return value + 4;
      }
    }
  }
  return findField(frame, findField(frame, start, end, VALUE), frame.end, STRING_VALUE);
}

/** Makes a linear search for a literal that is not empty: Knuth, Morris and Pratt's. */
export function searchFor(literal: Uint8Array): (bytes: Uint8Array, start: number, end: number) => boolean {
  const fallback = new Int32Array(literal.length);
  for (let i = 1, matched = 0; i < literal.length; i++) {
    while (matched > 0 && literal[i] !== literal[matched]) matched = fallback[matched - 1];
    if (literal[i] === literal[matched]) matched++;
    fallback[i] = matched;
  }
  const first = literal[0];
  return (bytes, start, end) => {
    for (let at = start, matched = 0; at < end; at++) {
      const byte = bytes[at];
      if (matched === 0 && byte !== first) continue;
      while (matched > 0 && byte !== literal[matched]) matched = fallback[matched - 1];
      if (byte === literal[matched] && ++matched === literal.length) return true;
    }
    return false;
  };
}

export function countCodePoints(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if ((bytes[at] & 0xc0) !== 0x80) count++;
  return count;
}
