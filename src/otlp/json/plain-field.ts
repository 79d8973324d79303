/**
 * The usual spelling of the usual fields, written without the detours that the other spellings need. Each function
 * writes exactly what the general path would, or changes neither position and returns false.
 */
import type { Writer } from '../writer.ts';
import { copyHex } from './binary.ts';
import { fourDigits } from './numbers.ts';
import { PLAIN, type Rule } from './plan.ts';
import type { JsonReader } from './reader.ts';
import { copyPlain, eight } from './strings.ts';

const QUOTE = 0x22;
const COMMA = 0x2c;
const CLOSING = 0x7d;
const ZERO = 0x30;
const TWO_32 = 2 ** 32;

const TO_TEXT = '{"stringValue":"';
const TO_TEXT_HEAD = eight(TO_TEXT);
const TO_TEXT_TAIL = eight(TO_TEXT.slice(-8));
const STRING_VALUE_TAG = 0x0a;

/** Nanoseconds since 1970 have this many digits from 2001 to 2286. */
const TIME_DIGITS = 19;

/** The longest text whose length, and that of a value around it, take one byte. */
const SHORT_TEXT = 125;

/** What may be read without looking for the body's end, and written without looking for the buffer's. */
const READ_ROOM = 24;
const WRITE_ROOM = 160;

export function copyPlainField(json: JsonReader, out: Writer, rule: Rule): boolean {
  if (json.at + READ_ROOM > json.end || out.length + WRITE_ROOM > out.bytes.length) return false;
  switch (rule.plain) {
    case PLAIN.time:
      return copyTime(json, out, rule.tag);
    case PLAIN.count:
      return copyCount(json, out, rule);
    case PLAIN.text:
      return copyText(json, out, rule.tag);
    case PLAIN.value:
      return copyTextValue(json, out, rule.tag);
    case PLAIN.id:
      return copyHexId(json, out, rule);
    default:
      return false;
  }
}

function copyTime(json: JsonReader, out: Writer, tag: number): boolean {
  const { view, at } = json;
  if (view.getUint8(at + 1 + TIME_DIGITS) !== QUOTE) return false;
  // The opening quote becomes a leading zero. Any other byte there becomes no digit, or another one.
  const a = fourDigits(view.getInt32(at, true) ^ QUOTE ^ ZERO);
  const b = fourDigits(view.getInt32(at + 4, true));
  const c = fourDigits(view.getInt32(at + 8, true));
  const d = fourDigits(view.getInt32(at + 12, true));
  const e = fourDigits(view.getInt32(at + 16, true));
  if ((b | c | d | e) < 0 || a <= 0 || a >= 1000) return false;
  const upper = (a * 10_000 + b) * 10_000 + c;
  const lower = d * 10_000 + e;
  // The low half is exact, and the sum is off by far less than 2^31, so rounding finds the high half.
  const low = (Math.imul(Math.imul(a * 10_000 + b, 10_000) + c, 100_000_000) + lower) >>> 0;
  const { view: to, length } = out;
  to.setUint8(length, tag);
  to.setUint32(length + 1, low, true);
  to.setUint32(length + 5, (upper * 100_000_000 + lower - low) / TWO_32 + 0.5, true);
  out.length = length + 9;
  json.at = at + TIME_DIGITS + 2;
  return true;
}

/** One or two bare digits. */
function copyCount(json: JsonReader, out: Writer, { tag, field }: Rule): boolean {
  const { bytes } = json;
  let { at } = json;
  let value = bytes[at++] - ZERO;
  if (value < 0 || value > 9) return false;
  if (bytes[at] >= ZERO && bytes[at] <= ZERO + 9) value = value * 10 + bytes[at++] - ZERO;
  if (bytes[at] !== COMMA && bytes[at] !== CLOSING) return false;
  json.at = at;
  if (value === 0 && !field.presence) return true;
  out.view.setUint16(out.length, tag | (value << 8), true);
  out.length += 2;
  return true;
}

function copyText(json: JsonReader, out: Writer, tag: number): boolean {
  const { view, at } = json;
  const { view: to, length: start } = out;
  if (view.getUint8(at) !== QUOTE) return false;
  const end = copyPlain(view, at + 1, Math.min(at + SHORT_TEXT - 3, json.end - 8), to, start + 1 - at);
  const length = end - at - 1;
  if (length === 0 || view.getUint8(end) !== QUOTE) return false;
  to.setUint16(start, tag | (length << 8), true);
  out.length = start + 2 + length;
  json.at = end + 1;
  return true;
}

function copyTextValue(json: JsonReader, out: Writer, tag: number): boolean {
  const { view, at } = json;
  const { view: to, length: start } = out;
  if (view.getFloat64(at, true) !== TO_TEXT_HEAD || view.getFloat64(at + 8, true) !== TO_TEXT_TAIL) return false;
  const text = at + TO_TEXT.length;
  const end = copyPlain(view, text, Math.min(text + SHORT_TEXT - 4, json.end - 8), to, start + 4 - text);
  if (view.getUint16(end, true) !== (QUOTE | (CLOSING << 8))) return false;
  const length = end - text;
  to.setInt32(start, tag | ((length + 2) << 8) | (STRING_VALUE_TAG << 16) | (length << 24), true);
  out.length = start + 4 + length;
  json.at = end + 2;
  return true;
}

function copyHexId(json: JsonReader, out: Writer, { tag, field: { idLength } }: Rule): boolean {
  out.view.setUint16(out.length, tag | (idLength << 8), true);
  out.length += 2;
  if (copyHex(json, out, idLength)) return true;
  out.length -= 2;
  return false;
}
