/** What records will take in another form, worked out from their protobuf before any of it is made. */
import { MIB } from '../component/budget.ts';
import type { Cursor } from '../otlp/cursor.ts';
import { weightOf } from '../otlp/edit/weight.ts';
import type { Container } from '../otlp/record-index.ts';
import type { MessageType } from '../otlp/schema.ts';

/** The bytes that some fields of a message take. It errs on the high side, until it is past every limit. */
export type Scale = (type: MessageType, bytes: Uint8Array, start: number, end: number) => number;

/** The most heap that one record may take with its resource and scope. It leaves room for 20 MiB of plain text. */
export const MAX_RECORD_HEAP = 64 * MIB;

/** The heap for records that are objects at the same time. */
export const PIECE_HEAP = 16 * MIB;

/** A tag and a length. */
const FRAME_BYTES = 5;

export const AS_PROTOBUF: Scale = (_type, _bytes, start, end) => end - start + FRAME_BYTES;

/** As the objects that `items` gives. */
export const AS_OBJECTS: Scale = weightOf;

/** As those objects together with the JSON strings that are made of them. */
export const AS_TEXT: Scale = (type, bytes, start, end) => weightOf(type, bytes, start, end, true);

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
