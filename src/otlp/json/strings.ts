/** From a JSON string to valid UTF-8, without decoding it. What is broken becomes U+FFFD, as in `TextDecoder`. */
import { sequenceLength } from '../utf8.ts';
import type { Writer } from '../writer.ts';

/** As much of the JSON reader as strings need. */
interface JsonText {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly end: number;
  at: number;
  repairedStrings: number;
  malformed(why: string): Error;
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const LETTER_U = 0x75;
const REPLACEMENT = 0xfffd;

const ESCAPED = new Uint8Array(256);
for (const [letter, meaning] of ['""', '\\\\', '//', 'b\b', 'f\f', 'n\n', 'r\r', 't\t']) {
  ESCAPED[letter.charCodeAt(0)] = meaning.charCodeAt(0);
}

/** The value of a hexadecimal digit by its byte, or -1. */
export const HEX = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** Eight bytes of text, as a double. It is neither zero nor NaN, so only the same bytes are equal to it. */
export const eight = (text: string): number => new DataView(new TextEncoder().encode(text).buffer).getFloat64(0, true);

/** Marks the first byte in a word that is a quote, a backslash or not ASCII. Later marks mean nothing. */
const special = (word: number): number =>
  (word | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & 0x80808080;

const firstMarked = (marks: number): number => (31 - Math.clz32(marks & -marks)) >> 3;

/**
 * Copies whole words from `start` until one holds a special byte, or until `last`, and returns where that byte is.
 * The bytes land `shift` further on in `to`. Up to four bytes past the result are overwritten.
 */
export function copyPlain(from: DataView, start: number, last: number, to: DataView, shift: number): number {
  let at = start;
  for (; at <= last; at += 4) {
    const word = from.getInt32(at, true);
    to.setInt32(at + shift, word, true);
    const marks = special(word);
    if (marks !== 0) return at + firstMarked(marks);
  }
  return at;
}

/** The reader is at the opening quote, and is left after the closing one. */
export function copyString(json: JsonText, out: Writer): void {
  const start = json.at + 1;
  const shift = out.length - start;
  const at = copyPlain(json.view, start, Math.min(json.end, out.bytes.length - shift) - 4, out.view, shift);
  out.length = at + shift;
  if (at < json.end && json.bytes[at] === QUOTE) json.at = at + 1;
  else copyRest(json, at, out);
}

function copyRest(json: JsonText, start: number, out: Writer): void {
  const opening = json.at;
  let repaired = false;
  for (json.at = start; copyUsual(json, out) !== QUOTE; ) {
    const byte = json.bytes[json.at];
    if (json.at + (byte === BACKSLASH ? 1 : 0) >= json.end) {
      json.at = opening;
      throw json.malformed('the string that begins here never ends');
    }
    out.reserve(4);
    if (!(byte === BACKSLASH ? copyEscape(json, out) : copyCharacter(json, out))) repaired = true;
  }
  json.at++;
  if (repaired) json.repairedStrings++;
}

/** Copies valid UTF-8 and two-letter escapes for as long as both sides have room. Returns the byte that it stops at. */
function copyUsual(json: JsonText, out: Writer): number {
  const { bytes, view, end } = json;
  const { view: target } = out;
  let { at } = json;
  let to = out.length;
  // Nothing here grows, so the output cannot run out before the input reaches `last`.
  for (const last = Math.min(end, at + out.bytes.length - to) - 4; at <= last; ) {
    const word = view.getInt32(at, true);
    target.setInt32(to, word, true);
    const marks = special(word);
    let length = marks === 0 ? 4 : firstMarked(marks);
    if (length === 0 && (word & 0xff) === BACKSLASH) {
      const meaning = ESCAPED[(word >> 8) & 0xff];
      if (meaning === 0) break;
      target.setUint8(to, meaning);
      at++;
      length = 1;
    } else if (length === 0) {
      length = sequenceLength(bytes, at, end);
      if (length === 0) break;
    }
    at += length;
    to += length;
  }
  json.at = at;
  out.length = to;
  return at < end ? bytes[at] : 0;
}

/** Returns false for broken UTF-8. */
function copyCharacter(json: JsonText, out: Writer): boolean {
  const { bytes, at, end } = json;
  const length = bytes[at] < 0x80 ? 1 : sequenceLength(bytes, at, end);
  if (length === 0) putCodePoint(out, REPLACEMENT);
  else out.raw(bytes, at, at + length);
  json.at += length || brokenLength(bytes, at, end);
  return length > 0;
}

/** The reader is at the backslash. Returns false for half a surrogate pair. */
function copyEscape(json: JsonText, out: Writer): boolean {
  const simple = ESCAPED[json.bytes[json.at + 1]];
  if (simple !== 0) {
    out.bytes[out.length++] = simple;
    json.at += 2;
    return true;
  }
  let point = escapedUnit(json);
  if (point < 0) throw json.malformed('a backslash begins no valid escape');
  json.at += 6;
  const low = point >> 10 === 0xd800 >> 10 ? escapedUnit(json) : -1;
  if (low >> 10 === 0xdc00 >> 10) {
    point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
    json.at += 6;
  }
  const whole = point < 0xd800 || point > 0xdfff;
  putCodePoint(out, whole ? point : REPLACEMENT);
  return whole;
}

/** The value of `\uXXXX`, or a negative number when something else comes next. */
function escapedUnit({ bytes, at, end }: JsonText): number {
  if (at + 6 > end || bytes[at] !== BACKSLASH || bytes[at + 1] !== LETTER_U) return -1;
  return (HEX[bytes[at + 2]] << 12) | (HEX[bytes[at + 3]] << 8) | (HEX[bytes[at + 4]] << 4) | HEX[bytes[at + 5]];
}

function putCodePoint(out: Writer, point: number): void {
  const following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  const { bytes } = out;
  bytes[out.length++] = following === 0 ? point : (0xff80 >> following) | (point >> (6 * following));
  for (let i = following - 1; i >= 0; i--) bytes[out.length++] = 0x80 | ((point >> (6 * i)) & 0x3f);
}

const completed = new Uint8Array([0, 0, 0x80, 0x80]);

/** One U+FFFD stands for as many bytes as could have begun a valid sequence, and at least for one. */
function brokenLength(bytes: Uint8Array, at: number, end: number): number {
  if (at + 1 >= end) return 1;
  completed[0] = bytes[at];
  completed[1] = bytes[at + 1];
  const intended = sequenceLength(completed, 0, 4);
  if (intended === 0) return 1;
  return intended === 4 && at + 2 < end && (bytes[at + 2] & 0xc0) === 0x80 ? 3 : 2;
}
