/** Which partition of an ordered stream a record belongs to. The hash is part of the promise: it never changes. */
import { compileRecord, type RecordExpression } from '../cel/index.ts';
import type { RequestInfo } from '../cel/request.ts';
import type { Event } from '../component/event.ts';
import type { AnyValue } from '../otlp/model.ts';
import type { Payload } from '../otlp/payload.ts';
import type { Order } from '../topology/topology.ts';

const DEFAULT_KEY = `${['service.instance.id', 'host.name', 'session.id']
  .map((key) => `resource.attributes.get_attr('${key}')`)
  .map((value) => `${value} != '' ? ${value} : `)
  .join('')}request.ip`;

let defaultKey: RecordExpression<'value'> | undefined;

const textOf = (value: AnyValue | undefined): string =>
  value?.string_value ?? JSON.stringify(value ?? '', (_, part) => (typeof part === 'bigint' ? String(part) : part));

/** FNV-1a over UTF-16 units, with the high bits folded in. */
function hash(text: string): number {
  let state = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) state = Math.imul(state ^ text.charCodeAt(i), 0x01000193);
  return (state ^ (state >>> 16)) >>> 0;
}

/** Throws `ExpressionError`. A signal that the stream's key does not fit uses the default key. */
export function partition(event: Event, order: Order, request: RequestInfo | undefined): Map<number, Payload[]> {
  const parts = new Map<number, Payload[]>();
  defaultKey ??= compileRecord(DEFAULT_KEY, 'any', 'value');
  for (const payload of event) {
    const keyOf = (order.key?.[payload.signal] ?? defaultKey).bind(payload, request);
    const lists = new Map<number, number[]>();
    let last: string | undefined;
    let list: number[] = [];
    for (const cursor = payload.cursor(); cursor.next(); ) {
      const key = textOf(keyOf(cursor));
      if (key !== last) {
        const number = hash(key) % order.partitions;
        list = lists.get(number) ?? [];
        lists.set(number, list);
        last = key;
      }
      list.push(cursor.position);
    }
    for (const [number, positions] of lists)
      parts.set(number, [...(parts.get(number) ?? []), payload.select(Uint32Array.from(positions))]);
  }
  return parts;
}
