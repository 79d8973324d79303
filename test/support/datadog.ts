/** The Agent's messages through protobufjs, as the reference for Weir's own reading and writing of them. */

import assert from 'node:assert/strict';
import protobuf from 'protobufjs';
import { scan } from '../../src/otlp/scan.ts';
import { ROOT } from '../../src/otlp/schema.ts';
import { dialect } from '../../src/sources/datadog-agent/dialect.ts';
import { decode, flatten } from './oracle.ts';
import { plainAttributes } from './telemetry.ts';

/** A field is `number type`, with `[]` after the type for a list and `key>value` as the type of a map. */
const MESSAGES = {
  Metadata: { origin: '1 Origin' },
  Origin: { metric_type: '3 uint32', product: '4 uint32', category: '5 uint32', service: '6 uint32' },
  SeriesPayload: { series: '1 Series[]' },
  Series: {
    resources: '1 Resource[]',
    metric: '2 string',
    tags: '3 string[]',
    points: '4 Point[]',
    type: '5 int32',
    unit: '6 string',
    source_type_name: '7 string',
    interval: '8 int64',
    metadata: '9 Metadata',
  },
  Resource: { type: '1 string', name: '2 string' },
  Point: { value: '1 double', timestamp: '2 int64' },
  SketchPayload: { sketches: '1 Sketch[]' },
  Sketch: { metric: '1 string', host: '2 string', tags: '4 string[]', points: '7 Bins[]', metadata: '8 Metadata' },
  Bins: {
    ts: '1 int64',
    cnt: '2 int64',
    min: '3 double',
    max: '4 double',
    avg: '5 double',
    sum: '6 double',
    k: '7 sint32[]',
    n: '8 uint32[]',
  },
  TracePayload: { host: '1 string', env: '2 string', tracers: '5 Tracer[]', indexed: '11 IndexedTracer[]' },
  Tracer: {
    container: '1 string',
    language: '2 string',
    chunks: '6 Chunk[]',
    tags: '7 string>string',
    env: '8 string',
    host: '9 string',
    version: '10 string',
  },
  Chunk: { priority: '1 int32', origin: '2 string', spans: '3 Span[]', tags: '4 string>string' },
  Span: {
    service: '1 string',
    name: '2 string',
    resource: '3 string',
    trace_id: '4 uint64',
    span_id: '5 uint64',
    parent_id: '6 uint64',
    start: '7 int64',
    duration: '8 int64',
    error: '9 int32',
    meta: '10 string>string',
    metrics: '11 string>double',
    type: '12 string',
    meta_struct: '13 string>bytes',
    links: '14 Link[]',
    events: '15 Event[]',
  },
  Link: {
    trace_id: '1 uint64',
    trace_id_high: '2 uint64',
    span_id: '3 uint64',
    attributes: '4 string>string',
    tracestate: '5 string',
    flags: '6 uint32',
  },
  Event: { time: '1 fixed64', name: '2 string', attributes: '3 string>Value' },
  Value: { type: '1 int32', string: '2 string', bool: '3 bool', int: '4 int64', double: '5 double', array: '6 Values' },
  Values: { values: '1 Value[]' },
  IndexedTracer: {
    strings: '1 string[]',
    container: '2 uint32',
    language: '3 uint32',
    env: '7 uint32',
    host: '8 uint32',
    version: '9 uint32',
    attributes: '10 uint32>IndexedValue',
    chunks: '11 IndexedChunk[]',
  },
  IndexedChunk: {
    priority: '1 int32',
    origin: '2 uint32',
    attributes: '3 uint32>IndexedValue',
    spans: '4 IndexedSpan[]',
    trace_id: '6 bytes',
    mechanism: '7 uint32',
  },
  IndexedSpan: {
    service: '1 uint32',
    name: '2 uint32',
    resource: '3 uint32',
    span_id: '4 fixed64',
    parent_id: '5 uint64',
    start: '6 fixed64',
    duration: '7 uint64',
    error: '8 bool',
    attributes: '9 uint32>IndexedValue',
    type: '10 uint32',
    links: '11 IndexedLink[]',
    events: '12 IndexedEvent[]',
    env: '13 uint32',
    kind: '16 int32',
  },
  IndexedLink: {
    trace_id: '1 bytes',
    span_id: '2 fixed64',
    attributes: '3 uint32>IndexedValue',
    tracestate: '4 uint32',
    flags: '5 uint32',
  },
  IndexedEvent: { time: '1 fixed64', name: '2 uint32', attributes: '3 uint32>IndexedValue' },
  IndexedValue: {
    string: '1 uint32',
    bool: '2 bool',
    double: '3 double',
    int: '4 int64',
    bytes: '5 bytes',
    array: '6 IndexedValues',
  },
  IndexedValues: { values: '1 IndexedValue[]' },
};

const root = new protobuf.Root();
for (const [name, fields] of Object.entries(MESSAGES)) {
  const type = new protobuf.Type(name);
  root.add(type);
  for (const [field, declaration] of Object.entries(fields)) {
    const [, number, key, kind, list] = /^(\d+) (?:(\w+)>)?(\w+)(\[\])?$/.exec(declaration);
    type.add(
      key
        ? new protobuf.MapField(field, Number(number), key, kind)
        : new protobuf.Field(field, Number(number), kind, list && 'repeated'),
    );
  }
}

/** A 64-bit integer may be a number or a string. */
export function encodeAgent(name: keyof typeof MESSAGES, object: object): Uint8Array {
  const type = root.lookupType(name);
  return new Uint8Array(type.encode(type.fromObject(object)).finish());
}

/** 64-bit integers come back as strings and bytes as base64. Unset fields are missing. */
export function decodeAgent(name: keyof typeof MESSAGES, bytes: Uint8Array) {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: String, bytes: String });
}

/** What the source makes of a body. Bytes are labelled as protobuf unless `contentType` says otherwise. */
export function receive(pathAndQuery: string, body: Uint8Array | string | object, contentType?: string) {
  const url = new URL(pathAndQuery, 'http://127.0.0.1');
  const binary = body instanceof Uint8Array;
  const headers = { 'content-type': contentType ?? (binary ? 'application/x-protobuf' : 'application/json') };
  const bytes = binary ? body : new TextEncoder().encode(typeof body === 'string' ? body : JSON.stringify(body));
  return dialect.open(dialect.routes[url.pathname], new Request(url, { headers })).decode(bytes)[0];
}

/** The records that a body becomes, with plain attributes. Every payload is checked against the scan on the way. */
export function read(path, body, contentType?) {
  const { payload, unreadable, warnings } = receive(path, body, contentType);
  assert.deepEqual(scan(ROOT[payload.signal], payload.bytes), { clean: true, records: payload.count });
  const records = flatten(decode(payload.signal, payload.bytes)).map(({ resource, metric, kind, record }) => ({
    ...record,
    metric,
    metricKind: kind,
    resource: plainAttributes(resource.attributes),
    attributes: plainAttributes(record.attributes),
  }));
  return { records, unreadable, warnings };
}

export const series = (...list) => encodeAgent('SeriesPayload', { series: list });
export const sketches = (...list) => encodeAgent('SketchPayload', { sketches: list });
export const traces = (payload) => encodeAgent('TracePayload', payload);

export const LOGS = '/api/v2/logs';
export const SERIES = '/api/v2/series';
export const SKETCHES = '/api/beta/sketches';
export const TRACES = '/api/v0.2/traces';
