/** Between validated bytes and the plain objects of `model.ts`. Convenient, and several times slower than a cursor. */
import type { Cursor } from './cursor.ts';
import type { Item, MetricInfo, MetricKind, Resource, Scope } from './model.ts';
import type { Payload } from './payload.ts';
import type { Container } from './record-index.ts';
import * as schema from './schema.ts';
import * as wire from './wire.ts';
import type { Writer } from './writer.ts';

type Fields = Record<string, unknown>;

const NO_BYTES = new Uint8Array(0);

export function defaultOf({ kind }: schema.Field): unknown {
  if (kind === 'string') return '';
  if (kind === 'bytes') return NO_BYTES;
  if (kind === 'bool') return false;
  return kind.endsWith('64') ? 0n : 0;
}

/** One value of a field that is not a message. `end` matters to strings and bytes alone. */
export function readScalar({ kind }: schema.Field, bytes: Uint8Array, start: number, end: number): unknown {
  switch (kind) {
    case 'string':
      return wire.readString(bytes, start, end);
    case 'bytes':
      return bytes.slice(start, end);
    case 'bool':
      return wire.readVarint64(bytes, start) !== 0n;
    case 'enum':
      return wire.readVarint(bytes, start) | 0;
    case 'uint32':
      return wire.readVarint(bytes, start);
    case 'sint32': {
      const zigzag = wire.readVarint(bytes, start);
      return (zigzag >>> 1) ^ -(zigzag & 1);
    }
    case 'int64':
      return BigInt.asIntN(64, wire.readVarint64(bytes, start));
    case 'uint64':
      return wire.readVarint64(bytes, start);
    case 'fixed32':
      return wire.readFixed32(bytes, start);
    case 'fixed64':
      return wire.readFixed64(bytes, start);
    case 'sfixed64':
      return BigInt.asIntN(64, wire.readFixed64(bytes, start));
    default:
      return wire.readDouble(bytes, start);
  }
}

/** Adds the values at the reader's field to `list`. Numbers may be packed or come one by one. */
export function readRepeated(field: schema.Field, { bytes, start, end }: wire.FieldReader, list: unknown[]): void {
  const wireType = wire.wireTypeOf(field);
  if (wireType === wire.LENGTH) {
    list.push(readValue(field, bytes, start, end));
    return;
  }
  for (let at = start; at < end; at = wireType === wire.VARINT ? wire.skipVarint(bytes, at) : at + 8) {
    list.push(readScalar(field, bytes, at, end));
  }
}

const readValue = (field: schema.Field, bytes: Uint8Array, start: number, end: number): unknown =>
  field.message ? decode(field.message, bytes, start, end) : readScalar(field, bytes, start, end);

/** Unknown fields are left out, and so is the field numbered `except`. */
export function decode<T = Fields>(
  type: schema.MessageType,
  bytes: Uint8Array,
  start = 0,
  end = bytes.length,
  except = 0,
): T {
  const object: Fields = {};
  for (const field of type.fields) if (!field.presence) object[field.name] = field.repeated ? [] : defaultOf(field);
  for (const reader = new wire.FieldReader(bytes, start, end); reader.next(); ) {
    const field = type.byNumber[reader.number];
    if (field === undefined || field.number === except) continue;
    if (field.repeated) readRepeated(field, reader, object[field.name] as unknown[]);
    else object[field.name] = readValue(field, bytes, reader.start, reader.end);
  }
  return object as T;
}

function writeNumber(out: Writer, { kind }: schema.Field, value: unknown): void {
  if (kind === 'double') out.double(value as number);
  else if (kind === 'fixed32') out.fixed32(value as number);
  else if (kind === 'fixed64' || kind === 'sfixed64') out.fixed64(BigInt(value as bigint));
  else if (kind === 'sint32') out.varint(((value as number) << 1) ^ ((value as number) >> 31));
  else if (kind === 'bool' || kind === 'uint32') out.varint(Number(value));
  else out.varint64(BigInt(value as bigint));
}

function writeValue(out: Writer, field: schema.Field, value: unknown): void {
  if (field.message) {
    const mark = out.begin(field.number);
    encode(out, field.message, value as object);
    out.end(mark);
  } else if (field.kind === 'string') out.stringField(field.number, value as string);
  else if (field.kind === 'bytes') out.bytesField(field.number, value as Uint8Array);
  else writeNumber(out.tag(field.number, wire.wireTypeOf(field)), field, value);
}

/** Writes a field whole, or nothing where protobuf leaves a default out. */
export function encodeField(out: Writer, field: schema.Field, value: unknown): void {
  if (value === undefined || value === null) return;
  if (!field.repeated) {
    const unset = field.kind === 'bytes' ? (value as Uint8Array).length === 0 : Object.is(value, defaultOf(field));
    if (field.presence || !unset) writeValue(out, field, value);
  } else if (wire.wireTypeOf(field) === wire.LENGTH) {
    for (const element of value as unknown[]) writeValue(out, field, element);
  } else if ((value as unknown[]).length > 0) {
    const mark = out.begin(field.number);
    for (const element of value as unknown[]) writeNumber(out, field, element);
    out.end(mark);
  }
}

/** Writes the fields that `object` has. It checks nothing: data from outside goes through the scan afterwards. */
export function encode(out: Writer, type: schema.MessageType, object: object): Writer {
  for (const field of type.fields) encodeField(out, field, (object as Fields)[field.name]);
  return out;
}

function metricInfo({ bytes, container: data }: Cursor, metric: Container): MetricInfo {
  const { data_points: _, ...own } = decode(data.field.message as schema.MessageType, bytes, data.start, data.end, 1);
  return {
    aggregation_temporality: 0,
    is_monotonic: false,
    ...own,
    ...decode<object>(schema.Metric, bytes, metric.start, metric.end, data.field.number),
    kind: data.field.name as MetricKind,
  } as MetricInfo;
}

/** The payload's records, one at a time. Neighbours share their `resource`, `scope` and `metric` objects. */
export function* items(payload: Payload): Generator<Item> {
  const { signal } = payload;
  const resourceOf = remembered((at, { bytes }) => decode<Resource>(schema.Resource, bytes, at.headStart, at.headEnd));
  const scopeOf = remembered((at, { bytes }) =>
    decode<Scope>(schema.InstrumentationScope, bytes, at.headStart, at.headEnd),
  );
  const metricOf = remembered((at, cursor) => metricInfo(cursor, at));
  for (const cursor = payload.cursor(); cursor.next(); ) {
    const resource = resourceOf(cursor.resource, cursor);
    const scope = scopeOf(cursor.scope, cursor);
    const own = decode<never>(cursor.type, cursor.bytes, cursor.start, cursor.end);
    if (signal === 'logs') yield { signal, resource, scope, record: own };
    else if (signal === 'traces') yield { signal, resource, scope, span: own };
    else yield { signal, resource, scope, metric: metricOf(cursor.metric as Container, cursor), datapoint: own };
  }
}

/** Works something out once for a run of records in the same container. */
export function remembered<T>(make: (container: Container, cursor: Cursor) => T): typeof make {
  let last: Container | undefined;
  let value: T;
  return (container, cursor) => {
    if (container !== last) {
      value = make(container, cursor);
      last = container;
    }
    return value;
  };
}
