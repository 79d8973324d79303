/** Most of a request is attributes spelt `{"key":"…","value":{"stringValue":"…"}}`, with short ASCII in both places. */
import type { Writer } from '../writer.ts';
import type { JsonReader } from './reader.ts';
import { copyPlain } from './strings.ts';

/** Eight bytes of text, as a double. It is neither zero nor NaN, so only the same bytes are equal to it. */
const eight = (text: string): number => new DataView(new TextEncoder().encode(text).buffer).getFloat64(0, true);

const OPENING = eight('{"key":"');
const MIDDLE = '","value":{"stringValue":"';
const MIDDLE_0 = eight(MIDDLE);
const MIDDLE_8 = eight(MIDDLE.slice(8));
const MIDDLE_16 = eight(MIDDLE.slice(16));
const MIDDLE_18 = eight(MIDDLE.slice(18));
const CLOSING = 0x7d7d22;

const KEY_TAG = 0x0a;
const VALUE_TAG = 0x12;
const STRING_VALUE_TAG = 0x0a;

/** The longest attribute whose lengths all take one byte. */
const MAX_LENGTH = 0x7f;

/** More than such an attribute takes as JSON, or as protobuf. */
const ROOM = 192;

/** Writes the next attribute under a one-byte `tag` if it is of that kind. If not, it changes nothing. */
export function copyPlainAttribute(json: JsonReader, out: Writer, tag: number): boolean {
  const { view, at } = json;
  const { view: to, length: start } = out;
  const last = Math.min(at + MAX_LENGTH + MIDDLE.length, json.end - 4);
  if (at + 8 > last || start + ROOM > out.bytes.length || view.getFloat64(at, true) !== OPENING) return false;

  const key = at + 8;
  const keyEnd = copyPlain(view, key, last, to, start + 4 - key);
  const text = keyEnd + MIDDLE.length;
  if (
    text > last ||
    view.getFloat64(keyEnd, true) !== MIDDLE_0 ||
    view.getFloat64(keyEnd + 8, true) !== MIDDLE_8 ||
    view.getFloat64(keyEnd + 16, true) !== MIDDLE_16 ||
    view.getFloat64(keyEnd + 18, true) !== MIDDLE_18
  ) {
    return false;
  }

  const value = start + 4 + keyEnd - key;
  const textEnd = copyPlain(view, text, last, to, value + 4 - text);
  const textLength = textEnd - text;
  const length = value + 2 + textLength - start;
  if (textEnd > last || (view.getInt32(textEnd, true) & 0xffffff) !== CLOSING) return false;
  if (length > MAX_LENGTH || keyEnd === key) return false;

  to.setInt32(start, tag | (length << 8) | (KEY_TAG << 16) | ((keyEnd - key) << 24), true);
  to.setInt32(value, VALUE_TAG | ((textLength + 2) << 8) | (STRING_VALUE_TAG << 16) | (textLength << 24), true);
  out.length = start + 2 + length;
  json.at = textEnd + 3;
  return true;
}
