/**
 * Looks up a record's own attributes. Routes and transform steps run one after another on the same record, so the
 * entries that one lookup passes are noted for the next, which then compares key lengths and little else.
 *
 * The notes are offsets for one record under one cursor, told by their numbers. They hold on to no payload.
 */
import { type Field, LogRecord, type MessageType } from '../../otlp/schema.ts';
import { LENGTH, tagOf } from '../../otlp/wire.ts';
import type { Frame } from '../frame.ts';
import { findField, findStringValue, hasKey, KEY_TAG, MISSING, sameBytes, utf8 } from './search.ts';
import type { Test } from './tests.ts';

const MAX_NOTED = 64;
/** In place of the length of a key that is long, or does not come first. */
const UNUSUAL = -1;

const attributesField = (type: MessageType): number => (type.byName.get('attributes') as Field).number;

const starts = new Int32Array(MAX_NOTED);
const ends = new Int32Array(MAX_NOTED);
const keyLengths = new Int32Array(MAX_NOTED);
const notes = {
  cursor: -1,
  record: -1,
  type: LogRecord,
  field: attributesField(LogRecord),
  lookups: 0,
  count: 0,
  resume: 0,
};

/** The string that was looked up last in the noted record: routes often all test one attribute. */
const latest = { key: undefined as Uint8Array | undefined, start: 0, end: 0 };
/** One array for each key that expressions name, so that `latest` can tell keys by identity. */
const keys = new Map<string, Uint8Array>();

function turnTo({ cursor }: Frame): void {
  if (notes.record === cursor.start && notes.cursor === cursor.number) return;
  notes.cursor = cursor.number;
  notes.record = cursor.start;
  notes.resume = cursor.start;
  notes.lookups = 0;
  notes.count = 0;
  latest.key = undefined;
  if (notes.type !== cursor.type) {
    notes.type = cursor.type;
    notes.field = attributesField(cursor.type);
  }
}

/** The `KeyValue` with this key, as `findField` gives it. */
export function findRecordAttribute(frame: Frame, key: Uint8Array): number {
  const { bytes, cursor } = frame;
  turnTo(frame);
  // Taking notes pays only from the second lookup on.
  if (notes.lookups++ === 0) return findField(frame, cursor.start, cursor.end, notes.field, key);
  for (let i = 0; i < notes.count || noteMore(frame, key.length); i++) {
    const length = keyLengths[i];
    if (
      length === key.length
        ? sameBytes(bytes, starts[i] + 2, key)
        : length === UNUSUAL && hasKey(frame, bytes, starts[i], ends[i], key)
    ) {
      frame.end = ends[i];
      return starts[i];
    }
  }
  return findField(frame, notes.resume, cursor.end, notes.field, key);
}

/**
 * Whether the record has this key with this string, in one closure because it is the commonest test of all.
 * `otherwise` decides when the attribute holds no string, or the string is empty and so reads as a missing one does.
 */
export function recordAttributeIs(name: string, text: string, otherwise: Test): Test {
  const key = keys.get(name) ?? utf8(name);
  keys.set(name, key);
  const literal = utf8(text);
  const { length } = literal;
  return (frame) => {
    turnTo(frame);
    if (latest.key !== key) {
      const entry = findRecordAttribute(frame, key);
      const start = findStringValue(frame, entry, frame.end);
      if (entry !== MISSING && start === MISSING) return otherwise(frame);
      latest.key = key;
      latest.start = start;
      latest.end = frame.end;
    }
    if (latest.end - latest.start !== length) return false;
    return length === 0 ? otherwise(frame) : sameBytes(frame.bytes, latest.start, literal);
  };
}

/** Notes entries up to the next one whose key may have this length. Returns false when it has noted none. */
function noteMore(frame: Frame, wanted: number): boolean {
  const { bytes } = frame;
  const { end } = frame.cursor;
  const tag = tagOf(notes.field, LENGTH);
  const before = notes.count;
  let count = before;
  let at = notes.resume;
  while (at < end && count < MAX_NOTED) {
    let start = at + 2;
    if (bytes[at] === tag && bytes[at + 1] < 0x80) at = start + bytes[at + 1];
    else {
      start = findField(frame, at, end, notes.field);
      at = start === MISSING ? end : frame.end;
      if (start === MISSING) break;
    }
    const length = start < at && bytes[start] === KEY_TAG && bytes[start + 1] < 0x80 ? bytes[start + 1] : UNUSUAL;
    starts[count] = start;
    ends[count] = at;
    keyLengths[count++] = length;
    if (length === wanted) break;
  }
  notes.count = count;
  notes.resume = at;
  return count > before;
}
