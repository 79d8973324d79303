/** What records will take in another form, worked out from their protobuf before any of it is made. */
import { MIB } from '../component/budget.ts';
import type { Cursor } from '../otlp/cursor.ts';
import type { Container } from '../otlp/record-index.ts';
import { ArrayValue, KeyValue, type MessageType } from '../otlp/schema.ts';
import { FieldReader, VARINT, wireTypeOf } from '../otlp/wire.ts';

/** The bytes that some fields of a message take. It errs on the high side. */
export type Scale = (type: MessageType, bytes: Uint8Array, start: number, end: number) => number;

/** The most heap that one record may take with its resource and scope. It leaves room for 20 MiB of plain text. */
export const MAX_RECORD_HEAP = 64 * MIB;

/** The heap for records that are objects at the same time. */
export const PIECE_HEAP = 16 * MIB;

/** A tag and a length. */
const FRAME_BYTES = 5;

export const AS_PROTOBUF: Scale = (_type, _bytes, start, end) => end - start + FRAME_BYTES;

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
  if (!asText && end - start < SHORT_STRING_BYTES) return 2 * (end - start);
  let escapes = 0;
  let all = 0;
  for (let i = start; i < end; i++) {
    const byte = bytes[i];
    all |= byte;
    if (byte < 0x20) escapes += byte === 0x0a || byte === 0x09 ? 2 : 6;
    else if (byte === 0x22 || byte === 0x5c) escapes += 2;
  }
  return (all < 0x80 ? 1 : 2) * (asText ? TEXT_COPIES * (end - start + escapes) : end - start);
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

/** `keyBytes` is what the attribute's key takes as text: a sink may repeat it for each element of a list. */
function heapOf(
  type: MessageType,
  bytes: Uint8Array,
  start: number,
  end: number,
  asText: boolean,
  keyBytes = 0,
): number {
  let total = emptyBytes(type) + (asText ? TEXT.value : 0);
  let key = keyBytes;
  if (asText && type === KeyValue) {
    const own = new FieldReader(bytes, start, end);
    key = own.find(1) ? stringBytes(bytes, own.start, own.end, true) : 0;
  }
  for (const inner = new FieldReader(bytes, start, end); inner.next(); ) {
    const field = type.byNumber[inner.number];
    if (field === undefined) continue;
    const length = inner.end - inner.start;
    if (field.message)
      total += heapOf(field.message, bytes, inner.start, inner.end, asText, key) + (type === ArrayValue ? key : 0);
    else if (field.kind === 'string') total += HEAP.string + stringBytes(bytes, inner.start, inner.end, asText);
    else if (field.kind === 'bytes') total += HEAP.bytes + length * (asText ? 2 + TEXT_COPIES : 1);
    else if (!field.repeated) total += HEAP.number;
    else total += (length / (wireTypeOf(field) === VARINT ? 1 : 8)) * (HEAP.number + (asText ? TEXT.bucket : 0));
  }
  return total;
}

/** As the objects that `items` gives. */
export const AS_OBJECTS: Scale = (type, bytes, start, end) => heapOf(type, bytes, start, end, false);

/** As those objects together with the JSON strings that are made of them. */
export const AS_TEXT: Scale = (type, bytes, start, end) => heapOf(type, bytes, start, end, true);

/** Weighs what surrounds records: their resource, scope and metric. Each is read once for a run of records. */
export class Surroundings {
  /** Of everything around the latest record. */
  weight = 0;
  private readonly open: Container[] = [];
  private readonly weights: number[] = [];

  constructor(private readonly scale: Scale) {}

  /** Moves to a record, and gives the weight of what it does not share with the one before. */
  enter({ bytes, container }: Cursor): number {
    const { open, weights, scale } = this;
    let added = 0;
    for (let at: Container | undefined = container; at && open[at.level] !== at; at = at.parent) {
      const type = at.field.message as MessageType;
      const own = scale(type, bytes, at.start, at.childrenStart) + scale(type, bytes, at.childrenEnd, at.end);
      this.weight += own - (weights[at.level] ?? 0);
      open[at.level] = at;
      weights[at.level] = own;
      added += own;
    }
    return added;
  }
}

/** The protobuf of a record's resource, scope and metric. */
export function sharedBytes({ resource, scope, metric, container }: Cursor): number {
  const heads = resource.headEnd - resource.headStart + scope.headEnd - scope.headStart;
  return metric ? heads + metric.end - metric.start - (container.childrenEnd - container.childrenStart) : heads;
}
