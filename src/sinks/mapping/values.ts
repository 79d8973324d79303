/** OTLP values as the JSON that people and log stores expect: no type wrappers, and every digit of an integer. */
import {
  BACKSLASH,
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  code,
  type JsonOutput,
  Literal,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
} from '../../otlp/json/output.ts';
import { AnyValue, ArrayValue, type Field, fieldNumber, KeyValueList } from '../../otlp/schema.ts';
import { FieldReader, LENGTH, tagOf } from '../../otlp/wire.ts';
import { Attributes } from './readers.ts';

/** Writes the `AnyValue` in a range, or nothing for an empty one. */
export type ValueWriter = (out: JsonOutput, start: number, end: number) => void;

const STRING_TAG = tagOf(fieldNumber(AnyValue, 'string_value'), LENGTH);
const [ELEMENTS] = ArrayValue.fields;
const [ENTRIES] = KeyValueList.fields;
const NULL = new Literal('null');
const POINT_ZERO = new Literal('.0');

/** A whole double keeps its point, or a store would take the field for an integer. NaN and infinity become strings. */
export function writeDouble(out: JsonOutput, value: number): void {
  out.double(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e21) out.literal(POINT_ZERO);
}

/** Bytes become base64. */
export const writeValue: ValueWriter = (out, start, end) => {
  const { source } = out;
  const length = end - start - 2;
  if (length >= 0 && length < 0x80 && source[start] === STRING_TAG && source[start + 1] === length) {
    out.string(start + 2, end);
    return;
  }
  for (const at = new FieldReader(source, start, end); at.next(); ) {
    if (at.number < AnyValue.byNumber.length) writeKind(out, AnyValue.byNumber[at.number] as Field, at.start, at.end);
  }
};

function writeKind(out: JsonOutput, field: Field, start: number, end: number): void {
  if (field.kind === 'string') out.string(start, end);
  else if (field.kind === 'double') writeDouble(out, out.words.getFloat64(start, true));
  else if (field.kind === 'bytes') out.base64(start, end);
  else if (field.message === ArrayValue) writeArray(out, start, end);
  else if (field.message) writeMap(out, new Attributes(out.source, ENTRIES, start, end), writeValue);
  else out.whole(field, start);
}

export function writeOrNull(out: JsonOutput, write: ValueWriter, start: number, end: number): void {
  const from = out.at;
  write(out, start, end);
  if (out.at === from) out.literal(NULL);
}

function writeArray(out: JsonOutput, start: number, end: number): void {
  const from = out.at;
  for (const at = new FieldReader(out.source, start, end); at.find(ELEMENTS.number); ) {
    out.byte(COMMA);
    writeOrNull(out, writeValue, at.start, at.end);
  }
  out.enclose(from, OPEN_LIST, CLOSE_LIST);
}

/** What goes before a key that becomes the name of a member. */
export const keyOpening = (prefix = ''): Literal => new Literal(`,"${prefix}`);

export const BARE = keyOpening();

export function writeAttribute(out: JsonOutput, opening: Literal, at: Attributes, write: ValueWriter): void {
  out.literal(opening);
  out.escaped(at.keyStart, at.keyEnd);
  out.byte(QUOTE);
  out.byte(COLON);
  writeOrNull(out, write, at.valueStart, at.valueEnd);
}

export function writeMap(out: JsonOutput, entries: Attributes, write: ValueWriter): void {
  const from = out.at;
  while (entries.next()) writeAttribute(out, BARE, entries, write);
  out.enclose(from, OPEN_OBJECT, CLOSE_OBJECT);
}

/** A value that is no string in JSON becomes a string of its JSON. The escapes are put in from the end, in place. */
export const writeAsString: ValueWriter = (out, start, end) => {
  const { bytes, at: from } = out;
  writeValue(out, start, end);
  const last = out.at - 1;
  if (last < from || !out.fits || bytes[from] === QUOTE) return;
  for (let i = from; i <= last; i++) if (bytes[i] === QUOTE || bytes[i] === BACKSLASH) out.at++;
  let to = ++out.at;
  out.byte(QUOTE);
  if (!out.fits) return;
  for (let i = last; i >= from; i--) {
    const byte = bytes[i];
    bytes[--to] = byte;
    if (byte === QUOTE || byte === BACKSLASH) bytes[--to] = BACKSLASH;
  }
  bytes[from] = QUOTE;
};

const DAY_SECONDS = 86_400;
const POINT = code('.');
const UTC = new Literal('Z"');

/** Neighbouring records mostly share their day, and formatting a date is slow. */
let lastDay = -1;
let lastDate = '';

/** RFC 3339 in UTC, with all nine digits. */
export function writeTime(out: JsonOutput, seconds: number, nanos: number): void {
  const day = Math.floor(seconds / DAY_SECONDS);
  if (day !== lastDay) {
    lastDay = day;
    lastDate = JSON.stringify(new Date(seconds * 1000)).slice(0, '"1970-01-01T'.length);
  }
  const second = (seconds - day * DAY_SECONDS) | 0;
  out.ascii(lastDate);
  out.digits((second / 3600) | 0, 2);
  out.byte(COLON);
  out.digits(((second / 60) | 0) % 60, 2);
  out.byte(COLON);
  out.digits(second % 60, 2);
  out.byte(POINT);
  out.digits(nanos, 9);
  out.literal(UTC);
}
