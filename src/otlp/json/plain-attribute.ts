/**
 * Most of a request is attributes spelt `{"key":"…","value":{"…Value":…}}`, with a short ASCII key and a scalar. These
 * are matched eight bytes at a time, and need neither sorting nor a check for fields that occur twice.
 */
import { lazy } from '../../util/lazy.ts';
import { AnyValue } from '../schema.ts';
import type { Writer } from '../writer.ts';
import { NUMBER, planOf } from './plan.ts';
import type { JsonReader } from './reader.ts';
import type { ScalarWriter } from './scalars.ts';
import { copyPlain, copyString, eight } from './strings.ts';

const OPENING = eight('{"key":"');
const TO_VALUE = '","value":{';
const TO_VALUE_HEAD = eight(TO_VALUE);
const TO_VALUE_TAIL = eight(TO_VALUE.slice(-8));
const TO_TEXT = '"stringValue":"';
const TO_TEXT_HEAD = eight(TO_TEXT);
const TO_TEXT_TAIL = eight(TO_TEXT.slice(-8));
const TWO_BRACES = 0x7d7d;
const QUOTE_AND_BRACES = 0x7d7d22;

export const KEY_TAG = 0x0a;
const VALUE_TAG = 0x12;
const STRING_VALUE_TAG = 0x0a;
const anyValue = lazy(() => planOf(AnyValue));

/** How much JSON is read in place. What it becomes is short enough for every length to take one byte. */
const WINDOW = 140;

/** A tag and a length, twice. */
const header = (outerTag: number, outer: number, innerTag: number, inner: number): number =>
  outerTag | (outer << 8) | (innerTag << 16) | (inner << 24);

/** Writes the next attribute under a one-byte `tag` if it is of that kind. If not, it changes nothing. */
export function copyPlainAttribute(json: JsonReader, scalars: ScalarWriter, out: Writer, tag: number): boolean {
  const { view, at } = json;
  const { view: to, length: start } = out;
  const key = at + 8;
  const last = Math.min(at + WINDOW, json.end - 4);
  if (key > last || start + WINDOW + 4 > out.bytes.length || view.getFloat64(at, true) !== OPENING) return false;

  const keyEnd = copyPlain(view, key, last, to, start + 4 - key);
  const keyLength = keyEnd - key;
  const kind = keyEnd + TO_VALUE.length;
  const text = kind + TO_TEXT.length;
  if (keyLength === 0 || text > last) return false;
  if (view.getFloat64(keyEnd, true) !== TO_VALUE_HEAD || view.getFloat64(kind - 8, true) !== TO_VALUE_TAIL)
    return false;

  const value = start + 4 + keyLength;
  const isText = view.getFloat64(kind, true) === TO_TEXT_HEAD && view.getFloat64(text - 8, true) === TO_TEXT_TAIL;
  const textEnd = isText ? copyPlain(view, text, last, to, value + 4 - text) : last + 1;
  if (textEnd <= last && (view.getInt32(textEnd, true) & 0xffffff) === QUOTE_AND_BRACES) {
    const length = textEnd - text;
    to.setInt32(start, header(tag, keyLength + length + 6, KEY_TAG, keyLength), true);
    to.setInt32(value, header(VALUE_TAG, length + 2, STRING_VALUE_TAG, length), true);
    out.length = value + 4 + length;
    json.at = textEnd + 3;
    return true;
  }

  // A 1 in place of a length is what `Writer.begin` leaves for `end`.
  to.setInt32(start, header(tag, 1, KEY_TAG, keyLength), true);
  to.setInt32(value, header(VALUE_TAG, 1, STRING_VALUE_TAG, 1), true);
  const { repairedStrings } = json;
  json.at = isText ? text - 1 : kind;
  out.length = isText ? value + 4 : value + 2;
  if ((isText ? copyText(json, out) : copyNumber(json, scalars, out)) && takeBraces(json)) {
    out.end(value + 1).end(start + 1);
    return true;
  }
  json.repairedStrings = repairedStrings;
  json.at = at;
  out.length = start;
  return false;
}

function copyText(json: JsonReader, out: Writer): true {
  const mark = out.length - 1;
  copyString(json, out);
  out.end(mark);
  return true;
}

function copyNumber(json: JsonReader, scalars: ScalarWriter, out: Writer): boolean {
  const rule = anyValue().match(json);
  return rule?.action === NUMBER && scalars.number(rule.field, out.varint(rule.tag));
}

function takeBraces(json: JsonReader): boolean {
  const { at } = json;
  json.at += 2;
  return at + 2 <= json.end && json.view.getUint16(at, true) === TWO_BRACES;
}
