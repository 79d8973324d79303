/**
 * Attributes in one spelling, so that equal sets are equal bytes however a client ordered and encoded them. A set is
 * the content of a `KeyValueList`: its entries are sorted by key, and each is as `encode` would write it.
 */
import { KEY, type KeyReader, keyReader, VALUE } from './edit/keys.ts';
import type { Hash128 } from './hash.ts';
import type * as model from './model.ts';
import { decode, encode } from './objects.ts';
import { AnyValue, KeyValue, KeyValueList } from './schema.ts';
import { FIXED64, FieldReader, LENGTH, tagOf, VARINT } from './wire.ts';
import { Writer } from './writer.ts';

/** The field of a set that holds its entries. */
const ENTRY = 1;

const ENTRY_TAG = tagOf(ENTRY, LENGTH);
const KEY_TAG = tagOf(KEY, LENGTH);
const VALUE_TAG = tagOf(VALUE, LENGTH);
const STRING_VALUE = 1;
const STRING_TAG = tagOf(STRING_VALUE, LENGTH);
const BOOL_TAG = tagOf(2, VARINT);
const INT_TAG = tagOf(3, VARINT);
const DOUBLE_TAG = tagOf(4, FIXED64);

/** Whether a `KeyValue` is short, holds a single value, and has the one spelling already. Nearly all do. */
export function isPlain(bytes: Uint8Array, start: number, end: number): boolean {
  const keyLength = bytes[start + 1];
  const at = start + 2 + keyLength;
  const length = end - at - 2;
  if (length < 2 || end - start >= 0x80 || bytes[start] !== KEY_TAG || keyLength === 0) return false;
  if (bytes[at] !== VALUE_TAG || bytes[at + 1] !== length) return false;
  const tag = bytes[at + 2];
  if (tag === STRING_TAG) return bytes[at + 3] === length - 2;
  if (tag === BOOL_TAG) return length === 2 && bytes[at + 3] <= 1;
  if (tag === DOUBLE_TAG) return length === 9;
  if (tag !== INT_TAG || length > 10) return false;
  for (let i = at + 3; i < end - 1; i++) if (bytes[i] < 0x80) return false;
  return length === 2 || bytes[end - 1] !== 0;
}

const byKey = (a: { readonly key: string }, b: { readonly key: string }): number => (a.key < b.key ? -1 : 1);

function sortMaps(value: model.AnyValue | undefined): void {
  for (const element of value?.array_value?.values ?? []) sortMaps(element);
  for (const entry of value?.kvlist_value?.values.sort(byKey) ?? []) sortMaps(entry.value);
}

/** Appends the `KeyValue` in a range as an entry of a set. It decodes an unusual one, so bound the range's size. */
export function writeEntry(out: Writer, bytes: Uint8Array, start: number, end: number): void {
  if (isPlain(bytes, start, end)) return void out.bytesField(ENTRY, bytes, start, end);
  const { key, value = {} } = decode<model.KeyValue>(KeyValue, bytes, start, end);
  sortMaps(value);
  writeAttribute(out, key, value);
}

export function writeAttribute(out: Writer, key: string, value: model.AnyValue): void {
  const entry = out.begin(ENTRY);
  if (key !== '') out.stringField(KEY, key);
  const mark = out.begin(VALUE);
  encode(out, AnyValue, value).end(mark).end(entry);
}

/** Appends a `KeyValue` that `isPlain` as an entry of a set. */
export function writePlainEntry(out: Writer, view: DataView, start: number, end: number): void {
  out.reserve(2);
  out.bytes[out.length++] = ENTRY_TAG;
  out.bytes[out.length++] = end - start;
  out.short(view, start, end);
}

/** Appends an entry whose value is the text in a range. */
export function writeText(out: Writer, key: DataView, view: DataView, start: number, end: number): void {
  const keyLength = key.byteLength;
  const length = end - start;
  const size = keyLength + length + 6;
  if (size >= 0x80) {
    const entry = out.begin(ENTRY, size);
    const value = out.tag(KEY, LENGTH).varint(keyLength).short(key, 0, keyLength).begin(VALUE, length);
    out.tag(STRING_VALUE, LENGTH).varint(length).short(view, start, end).end(value).end(entry);
    return;
  }
  // Every length takes one byte.
  out.fixed32(ENTRY_TAG | (size << 8) | (KEY_TAG << 16) | (keyLength << 24)).short(key, 0, keyLength);
  out.fixed32(VALUE_TAG | ((length + 2) << 8) | (STRING_TAG << 16) | (length << 24)).short(view, start, end);
}

/** The set with `key` set to `value`. */
export function withAttribute(set: Uint8Array, key: string, value: model.AnyValue): Uint8Array {
  const others = decode<{ values: model.KeyValue[] }>(KeyValueList, set).values.filter((entry) => entry.key !== key);
  const out = new Writer();
  for (const entry of [...others, { key, value }].sort(byKey)) writeAttribute(out, entry.key, entry.value ?? {});
  return out.finish().slice();
}

/** Appends the entries of a set as the repeated field `number`. */
export function writeSet(out: Writer, number: number, set: Uint8Array): void {
  const start = out.length;
  out.raw(set);
  // Every list of attributes has a number below 16, so its tag is one byte like that of an entry.
  for (const entry = new FieldReader(set); entry.next(); ) out.bytes[start + entry.tagStart] = tagOf(number, LENGTH);
}

interface Found {
  readonly key: string;
  readonly kept: boolean;
  readonly start: number;
  readonly end: number;
}

/** Makes sets of the attribute lists in messages. Its results serve until it reads the next. */
export class SetReader {
  /** The attributes that `keeps` accepts. */
  readonly kept = new Writer();
  private readonly all = new Writer();
  private readonly judge: KeyReader<{ readonly key: string; readonly kept: boolean }>;

  constructor(
    keeps: (key: string) => boolean,
    private readonly maxBytes: number,
  ) {
    this.judge = keyReader((key) => ({ key, kept: keeps(key) }));
  }

  /**
   * Reads the repeated field `number` of the message in a range. False when what is kept of it exceeds `maxBytes`. It
   * adds the whole list to `hash`, with a result that does not depend on `keeps`.
   */
  read(bytes: Uint8Array, start: number, end: number, number: number, hash?: Hash128): boolean {
    const { kept, all, maxBytes } = this;
    const found: Found[] = [];
    let keptBytes = 0;
    let allBytes = 0;
    for (const field = new FieldReader(bytes, start, end); field.find(number); ) {
      const verdict = this.judge(bytes, field.start, field.end);
      allBytes += field.end - field.tagStart;
      if (verdict.kept) keptBytes += field.end - field.tagStart;
      if (verdict.kept ? keptBytes <= maxBytes : hash && allBytes <= maxBytes)
        found.push({ key: verdict.key, kept: verdict.kept, start: field.start, end: field.end });
    }
    const whole = hash !== undefined && allBytes <= maxBytes;
    kept.length = 0;
    all.length = 0;
    for (const entry of found.sort(byKey)) {
      if (entry.kept) writeEntry(kept, bytes, entry.start, entry.end);
      if (whole) writeEntry(all, bytes, entry.start, entry.end);
    }
    if (whole) hash.add(all.view, 0, all.length);
    else if (hash) {
      // A list that is too large to sort is known by its own spelling.
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      for (const field = new FieldReader(bytes, start, end); field.find(number); )
        hash.add(view, field.start, field.end);
    }
    return keptBytes <= maxBytes;
  }
}
