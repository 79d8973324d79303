/**
 * Estimates of what data takes on the JavaScript heap, where two bytes of protobuf can become a hundred. Work on a
 * record never yields, so an isolate holds one record's temporary values at a time, and one allowance bounds them.
 */
import { TooLarge } from '../limits.ts';
import { AnyValue, type MessageType } from '../schema.ts';
import { FieldReader, VARINT, wireTypeOf } from '../wire.ts';

/** The most that the strings, lists and objects for one record may take at one time. */
export const WORKING_BYTES = 80 * 1024 * 1024;

/** No byte of protobuf weighs more. */
export const MOST_PER_BYTE = 200;

/** One record cannot be worked on. A stage that catches this leaves the record out, and goes on with the others. */
export class RecordTooLarge extends TooLarge {}

const SHORT_TEXT = 4096;

/** One character past Latin-1 makes every character of a string take two bytes. */
export const weightOfText = (text: string): number =>
  text.length < SHORT_TEXT || /[^\0-\xff]/.test(text) ? 2 * text.length : text.length;

const OBJECT = 64;
const FIELD = 16;
const SCALAR = 32;
const BYTE_ARRAY = 200;

/** What a message takes as plain objects. It stops counting once that is more than `WORKING_BYTES`. */
export function weightOf(type: MessageType, bytes: Uint8Array, start: number, end: number): number {
  let weight = OBJECT + (type === AnyValue ? 0 : FIELD * type.fields.length);
  let unknown = 0;
  for (const at = new FieldReader(bytes, start, end); weight <= WORKING_BYTES && at.next(); ) {
    const field = type.byNumber[at.number];
    const size = at.end - at.start;
    if (!field) unknown = BYTE_ARRAY;
    else if (field.message) weight += weightOf(field.message, bytes, at.start, at.end);
    else if (field.kind === 'string') weight += SCALAR + size;
    else if (field.kind === 'bytes') weight += BYTE_ARRAY + size;
    else if (!field.repeated) weight += SCALAR;
    else weight += SCALAR * (wireTypeOf(field) === VARINT ? size : size / 8);
  }
  return weight + unknown;
}
