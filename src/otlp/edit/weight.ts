/**
 * Estimates of what data takes on the JavaScript heap, where two bytes of protobuf can become a hundred. Work on a
 * record never yields, so an isolate holds one record's temporary values at a time, and one allowance bounds them.
 */
import { TooLarge } from '../limits.ts';
import { ArrayValue, KeyValue, type MessageType } from '../schema.ts';
import { isLongAscii } from '../utf8.ts';
import { viewOf } from '../view.ts';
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

/** Bytes of V8's heap, for the plain objects of `model.ts`. */
const HEAP = { object: 64, member: 24, list: 144, number: 32, string: 24, bytes: 208 } as const;

/** A value's JSON is a string of its own before it is joined, and a histogram's bucket becomes a whole object. */
const TEXT = { value: 48, bucket: 288 } as const;

/** A text is decoded, then escaped, then joined to its neighbours. */
const TEXT_COPIES = 3;

/** A shorter string is not read to see whether it is ASCII. */
const SHORT_STRING_BYTES = 1024;

/** A string with any character past ASCII may take two bytes for each. */
function stringBytes(bytes: Uint8Array, start: number, end: number, asText: boolean): number {
  const length = end - start;
  if (!asText) return length >= SHORT_STRING_BYTES && isLongAscii(viewOf(bytes), start, end) ? length : 2 * length;
  let escapes = 0;
  let all = 0;
  for (let i = start; i < end; i++) {
    const byte = bytes[i];
    all |= byte;
    if (byte < 0x20) escapes += byte === 0x0a || byte === 0x09 ? 2 : 6;
    else if (byte === 0x22 || byte === 0x5c) escapes += 2;
  }
  return (all < 0x80 ? 1 : 2) * TEXT_COPIES * (length + escapes);
}

const EMPTY_BYTES = new Map<MessageType, number>();

/** An object has a member for each field without presence, even when its message is empty. */
function emptyBytes(type: MessageType): number {
  let total = EMPTY_BYTES.get(type);
  if (total !== undefined) return total;
  total = HEAP.object;
  for (const { presence, repeated } of type.fields) total += presence ? 0 : repeated ? HEAP.list : HEAP.member;
  EMPTY_BYTES.set(type, total);
  return total;
}

/**
 * What a message takes as plain objects and, with `asText`, as the JSON strings that are made of them too. It stops
 * counting once that is more than `WORKING_BYTES`. `keyBytes` is what the key above it takes as text: a sink may repeat
 * that for each element of a list.
 */
export function weightOf(
  type: MessageType,
  bytes: Uint8Array,
  start: number,
  end: number,
  asText = false,
  keyBytes = 0,
): number {
  let total = emptyBytes(type) + (asText ? TEXT.value : 0);
  let key = keyBytes;
  // Unknown fields are kept together, in one array of bytes.
  let unknown = 0;
  if (asText && type === KeyValue) {
    const own = new FieldReader(bytes, start, end);
    key = own.find(1) ? stringBytes(bytes, own.start, own.end, true) : 0;
  }
  for (const inner = new FieldReader(bytes, start, end); total <= WORKING_BYTES && inner.next(); ) {
    const field = type.byNumber[inner.number];
    const length = inner.end - inner.start;
    if (field === undefined) unknown = HEAP.bytes;
    else if (field.message)
      total += weightOf(field.message, bytes, inner.start, inner.end, asText, key) + (type === ArrayValue ? key : 0);
    else if (field.kind === 'string') total += HEAP.string + stringBytes(bytes, inner.start, inner.end, asText);
    else if (field.kind === 'bytes') total += HEAP.bytes + length * (asText ? 2 + TEXT_COPIES : 1);
    else if (!field.repeated) total += HEAP.number;
    else total += (length / (wireTypeOf(field) === VARINT ? 1 : 8)) * (HEAP.number + (asText ? TEXT.bucket : 0));
  }
  return total + unknown;
}
