/** For sinks that write one self-contained document per record, and so repeat its resource and scope each time. */
import type { Cursor } from '../otlp/cursor.ts';
import type { Item, Resource, Scope } from '../otlp/model.ts';
import { items } from '../otlp/objects.ts';
import type { Payload } from '../otlp/payload.ts';
import type { Call } from '../pipeline/component.ts';
import { countRecords, type Event, mapPayloads } from '../pipeline/event.ts';
import { size } from '../pipeline/fields.ts';
import { type Failure, reject } from '../pipeline/outcome.ts';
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

/** One text per record, made as it is asked for. `shared` is worked out once for neighbours in one scope. */
export function* documents(
  payload: Payload,
  shared: (resource: Resource, scope: Scope) => string,
  document: (item: Item, shared: string) => string,
): Generator<string> {
  let scope: Scope | undefined;
  let text = '';
  for (const item of items(payload)) {
    if (item.scope !== scope) {
      scope = item.scope;
      text = shared(item.resource, scope);
    }
    yield document(item, text);
  }
}
