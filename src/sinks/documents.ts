/** For sinks that write one self-contained document per record, and so repeat its resource and scope each time. */
import { Buffer } from 'node:buffer';
import type { Call } from '../component/context.ts';
import { countRecords, type Event, mapPayloads } from '../component/event.ts';
import { size } from '../component/fields.ts';
import { type Failure, reject } from '../component/outcome.ts';
import type { Cursor } from '../otlp/cursor.ts';
import type { Item, Resource, Scope } from '../otlp/model.ts';
import { items } from '../otlp/objects.ts';
import type { Payload } from '../otlp/payload.ts';
import { deliver, type HttpDestination, leaveOutTooLarge } from './http-delivery.ts';

export const maxRequestBytesField = size
  .prefault('4MiB')
  .describe('The largest request body, before compression; a record that does not fit in one is left out.');

/** A small request can ask for terabytes, by putting one large resource above very many records. */
const MAX_REPEATED_BYTES = 256 * 1024 * 1024;

function sharedBytes({ resource, scope, metric, container }: Cursor): number {
  const heads = resource.headEnd - resource.headStart + scope.headEnd - scope.headStart;
  return metric ? heads + metric.end - metric.start - (container.childrenEnd - container.childrenStart) : heads;
}

/**
 * Like `deliver`. A record whose protobuf alone is over `maxBytes` is left out without being decoded. `sort` may cut the
 * rest into parts, and leave out more.
 */
export async function deliverDocuments(
  destination: HttpDestination,
  maxBytes: number,
  event: Event,
  call: Call,
  sort: (fitting: Event) => readonly Payload[] = (fitting) => fitting,
): Promise<Failure | undefined> {
  let repeated = 0;
  const fitting = mapPayloads(event, (payload) =>
    payload.filter((cursor) => {
      const shared = sharedBytes(cursor);
      if (shared + cursor.end - cursor.start > maxBytes) return false;
      repeated += shared;
      return true;
    }),
  );
  if (repeated > MAX_REPEATED_BYTES) {
    return reject(
      'repeating the resource and scope in each record would take over 256 MiB; send fewer records at once',
    );
  }
  leaveOutTooLarge(call, countRecords(event) - countRecords(fitting));
  return deliver(destination, sort(fitting), call);
}

/** A text in three parts. Neighbours share the last two, which are copied only into a request's body. */
export interface Document {
  readonly own: string;
  readonly resource: Uint8Array;
  readonly scope: Uint8Array;
  /** Of all three. */
  readonly bytes: number;
}

/** What each part of a document says. */
export interface Layout {
  own(item: Item): string;
  resource(resource: Resource): string;
  scope(scope: Scope): string;
}

const encoder = new TextEncoder();

function encodedOnce<T>(text: (part: T) => string): (part: T) => Uint8Array {
  let last: { part: T; bytes: Uint8Array } | undefined;
  return (part) => {
    if (!last || last.part !== part) last = { part, bytes: encoder.encode(text(part)) };
    return last.bytes;
  };
}

/** One document per record, made as it is asked for. */
export function* documents(payload: Payload, layout: Layout): Generator<Document> {
  const resourceOf = encodedOnce(layout.resource);
  const scopeOf = encodedOnce(layout.scope);
  for (const item of items(payload)) {
    const own = layout.own(item);
    const resource = resourceOf(item.resource);
    const scope = scopeOf(item.scope);
    yield { own, resource, scope, bytes: Buffer.byteLength(own) + resource.length + scope.length };
  }
}

/** What goes around and between the documents of a body: one ASCII character each, or nothing to open it. */
export type Framing = readonly [open: string, between: string, close: string];

export const LINES: Framing = ['', '\n', '\n'];

/** The body of one or more documents, written straight into a buffer of its exact size. */
export function bodyOf(held: readonly Document[], [open, between, close]: Framing): Uint8Array {
  const body = Buffer.alloc(held.reduce((total, { bytes }) => total + bytes + 1, open.length));
  let at = body.write(open);
  for (const { own, resource, scope } of held) {
    at += body.write(own, at);
    body.set(resource, at);
    body.set(scope, at + resource.length);
    at += resource.length + scope.length;
    body[at++] = between.charCodeAt(0);
  }
  body[at - 1] = close.charCodeAt(0);
  return body;
}
