/** For sinks that write one self-contained document per record, and so repeat its resource and scope each time. */
import { Buffer } from 'node:buffer';
import type { Call } from '../component/context.ts';
import type { Event } from '../component/event.ts';
import { size } from '../component/fields.ts';
import { type Failure, reject } from '../component/outcome.ts';
import type { Item, Resource, Scope } from '../otlp/model.ts';
import { items } from '../otlp/objects.ts';
import type { Payload } from '../otlp/payload.ts';
import { decodable } from './decodable.ts';
import { deliver } from './http-delivery.ts';
import type { HttpDestination } from './http-destination.ts';
import { MAX_REPEATED_BYTES, REPEATS_TOO_MUCH } from './pieces.ts';

export const maxRequestBytesField = size
  .prefault('4MiB')
  .describe('The largest request body, before compression; a record that does not fit in one is left out.');

/** Like `deliver`, for the records that are `decodable`. `sort` may cut them into parts, and leave out more. */
export async function deliverDocuments(
  destination: HttpDestination,
  maxBytes: number,
  event: Event,
  call: Call,
  sort: (fitting: Event) => readonly Payload[] = (fitting) => fitting,
): Promise<Failure | undefined> {
  const { event: fitting, recordBytes, repeatedBytes } = decodable(event, call, maxBytes);
  if (repeatedBytes > MAX_REPEATED_BYTES) return reject(REPEATS_TOO_MUCH, { excess: 'size' });
  return deliver(destination, sort(fitting), call, recordBytes);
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
