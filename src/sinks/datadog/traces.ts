/** Spans as the Agent sends them: one tracer's payload for each resource, and in it one chunk for each trace. */

import type { Call } from '../../component/context.ts';
import {
  AGENT_PAYLOAD,
  CHUNK,
  EVENT,
  EVENT_VALUE,
  LINK,
  LIST,
  MAP_ENTRY,
  SPAN,
  TRACER,
  TRACER_ATTRIBUTES,
} from '../../datadog/fields.ts';
import {
  ENVIRONMENT,
  OLD_ENVIRONMENT,
  SERVICE,
  SPAN_ATTRIBUTE,
  SPAN_KINDS,
  STATUS_ERROR,
  VERSION,
} from '../../datadog/names.ts';
import type { AnyValue, Item, KeyValue, Resource, Span, SpanEvent, SpanLink } from '../../otlp/model.ts';
import { items } from '../../otlp/objects.ts';
import type { Payload } from '../../otlp/payload.ts';
import { Span as SpanType } from '../../otlp/schema.ts';
import { FIXED64, FieldReader } from '../../otlp/wire.ts';
import { hex } from '../plain-json.ts';
import type { MessageWriter } from './protobuf.ts';
import { textIn, textOf, valueIn } from './tags.ts';

type SpanItem = Extract<Item, { signal: 'traces' }>;

const IDS = ['trace_id', 'span_id'].map((name) => SpanType.byName.get(name)?.number as number);

/** The spans that have both their ids. The others are counted. */
export function identifiedSpans(payload: Payload, call: Call): Payload {
  const reader = new FieldReader(payload.index.bytes);
  const spans = payload.filter(({ bytes, start, end }) =>
    IDS.every((id) => reader.open(bytes, start, end).find(id) && reader.end > reader.start),
  );
  if (spans.count < payload.count) {
    call.leaveOut('no_id', payload.count - spans.count, 'Datadog takes no span without a trace id and a span id');
  }
  return spans;
}

export function writeTraces(out: MessageWriter, payload: Payload): void {
  const resources = new Map<Resource, Map<string, SpanItem[]>>();
  for (const item of items(payload) as Iterable<SpanItem>) {
    const traces = resources.get(item.resource) ?? new Map<string, SpanItem[]>();
    const id = hex(item.span.trace_id);
    const chunk = traces.get(id) ?? [];
    chunk.push(item);
    resources.set(item.resource, traces.set(id, chunk));
  }
  for (const [resource, traces] of resources) {
    out.message(AGENT_PAYLOAD.tracers, () => writeTracer(out, resource, traces.values()));
  }
}

/** What the spans of one resource have in common. */
interface Shared {
  readonly service: string;
  readonly attributes: readonly KeyValue[];
}

const text = (key: string, string_value = ''): KeyValue[] => (string_value ? [{ key, value: { string_value } }] : []);

function writeTracer(out: MessageWriter, { attributes }: Resource, chunks: Iterable<SpanItem[]>): void {
  const env = textIn(attributes, ENVIRONMENT) || textIn(attributes, OLD_ENVIRONMENT);
  for (const [key, { plain }] of TRACER_ATTRIBUTES)
    out.text(plain, key === ENVIRONMENT ? env : textIn(attributes, key));
  const others = attributes.filter(({ key }) => key !== SERVICE && !TRACER_ATTRIBUTES.has(key));
  const isTracerTag = ({ key }: KeyValue): boolean => key.startsWith('_dd.');
  writeTexts(out, TRACER.tags, others.filter(isTracerTag));
  const shared: Shared = {
    service: textIn(attributes, SERVICE) || 'unknown_service',
    attributes: [
      ...text('env', env),
      ...text('version', textIn(attributes, VERSION)),
      ...others.filter((attribute) => !isTracerTag(attribute)),
    ],
  };
  for (const chunk of chunks) out.message(TRACER.chunks, () => writeChunk(out, chunk, shared));
}

/** The priority of a trace that a sampler has kept, as every trace that reaches the sink has been. */
const KEEP = 1;

function writeChunk(out: MessageWriter, chunk: readonly SpanItem[], shared: Shared): void {
  const { attributes } = chunk[0].span;
  const { double_value, int_value } = valueIn(attributes, SPAN_ATTRIBUTE.priority) ?? {};
  out.integer(CHUNK.priority, Number(double_value ?? int_value ?? KEEP) | 0);
  out.text(CHUNK.origin, textIn(attributes, SPAN_ATTRIBUTE.origin));
  for (const item of chunk) out.message(CHUNK.spans, () => writeSpan(out, item, shared));
}

/** 64 bits of an id, or 0 where it has none. */
const half = (id: Uint8Array, at = 0): bigint =>
  id.length > at ? new DataView(id.buffer, id.byteOffset).getBigUint64(at) : 0n;

const IN_FIELDS: readonly string[] = [SPAN_ATTRIBUTE.operation, SPAN_ATTRIBUTE.resource, SPAN_ATTRIBUTE.type];

/**
 * A span from the Agent has its operation for a name, and `resource.name`. The name of any other, such as
 * `GET /cart`, is what Datadog calls a resource, and its operation follows from its kind.
 */
function writeSpan(out: MessageWriter, { scope, span }: SpanItem, shared: Shared): void {
  const { start_time_unix_nano: start, end_time_unix_nano: end, status } = span;
  const kind = SPAN_KINDS[span.kind] ?? '';
  const resource = textIn(span.attributes, SPAN_ATTRIBUTE.resource);
  const operation = textIn(span.attributes, SPAN_ATTRIBUTE.operation);
  const high = half(span.trace_id);
  out.text(SPAN.service, shared.service);
  out.text(SPAN.name, operation || (resource ? span.name : `${kind || 'internal'}.request`));
  out.text(SPAN.resource, resource || span.name);
  out.text(SPAN.type, textIn(span.attributes, SPAN_ATTRIBUTE.type));
  out.integer(SPAN.traceId, half(span.trace_id, 8));
  out.integer(SPAN.spanId, half(span.span_id));
  out.integer(SPAN.parentId, half(span.parent_span_id));
  out.integer(SPAN.start, start);
  out.integer(SPAN.duration, end > start ? end - start : 0);
  out.integer(SPAN.error, Number(status?.code === STATUS_ERROR));
  const attributes = [
    ...shared.attributes,
    ...scope.attributes,
    ...text('otel.scope.name', scope.name),
    ...text('otel.scope.version', scope.version),
    ...text('w3c.tracestate', span.trace_state),
    ...text(SPAN_ATTRIBUTE.kind, kind),
    ...text(SPAN_ATTRIBUTE.errorMessage, status?.message),
    ...(resource === '' && isEntry(span, kind) ? [{ key: '_top_level', value: { double_value: 1 } }] : []),
    ...span.attributes.filter(({ key }) => !IN_FIELDS.includes(key)),
    ...text(SPAN_ATTRIBUTE.traceIdHigh, high > 0n ? hex(span.trace_id.subarray(0, 8)) : ''),
  ];
  for (const [key, value] of new Map(attributes.map(({ key, value }) => [key, value]))) writeTag(out, key, value);
  for (const link of span.links) out.message(SPAN.links, () => writeLink(out, link));
  for (const event of span.events) out.message(SPAN.events, () => writeEvent(out, event));
}

/** Where a trace enters a service. */
const isEntry = (span: Span, kind: string): boolean =>
  span.parent_span_id.length === 0 || kind === 'server' || kind === 'consumer';

function writeEntry(out: MessageWriter, field: number, key: string, writeValue: (field: number) => void): void {
  out.message(field, () => {
    out.text(MAP_ENTRY.key, key);
    writeValue(MAP_ENTRY.value);
  });
}

function writeTexts(out: MessageWriter, field: number, attributes: readonly KeyValue[]): void {
  for (const { key, value } of attributes) writeEntry(out, field, key, (at) => out.text(at, textOf(value)));
}

/** A number is a metric, unless a double would lose some of its digits. */
function writeTag(out: MessageWriter, key: string, value: AnyValue = {}): void {
  const { bytes_value: bytes, double_value: double } = value;
  const number = double ?? Number(value.int_value);
  if (bytes) writeEntry(out, SPAN.metaStruct, key, (at) => out.bytesField(at, bytes));
  else if (double === undefined ? Number.isSafeInteger(number) : Number.isFinite(number)) {
    writeEntry(out, SPAN.metrics, key, (at) => out.float(at, number));
  } else writeTexts(out, SPAN.meta, [{ key, value }]);
}

/** Datadog's sign that a link has flags. */
const FLAGS_SET = 2 ** 31;

function writeLink(out: MessageWriter, link: SpanLink): void {
  out.integer(LINK.traceId, half(link.trace_id, 8));
  out.integer(LINK.traceIdHigh, half(link.trace_id));
  out.integer(LINK.spanId, half(link.span_id));
  writeTexts(out, LINK.attributes, link.attributes);
  out.text(LINK.traceState, link.trace_state);
  out.integer(LINK.flags, link.flags === 0 ? 0 : FLAGS_SET + (link.flags & 0xff));
}

function writeEvent(out: MessageWriter, event: SpanEvent): void {
  out.tag(EVENT.time, FIXED64).fixed64(event.time_unix_nano);
  out.text(EVENT.name, event.name);
  for (const { key, value } of event.attributes) {
    writeEntry(out, EVENT.attributes, key, (at) => out.message(at, () => writeEventValue(out, value)));
  }
}

/** Datadog's arrays hold only scalars, and it has no maps: what is nested deeper goes as JSON text. */
function writeEventValue(out: MessageWriter, value: AnyValue = {}, inArray = false): void {
  const typed = (field: number): number => {
    out.integer(EVENT_VALUE.type, field - EVENT_VALUE.string);
    return field;
  };
  const { bool_value, int_value, double_value, array_value } = value;
  if (bool_value !== undefined) out.integer(typed(EVENT_VALUE.bool), Number(bool_value));
  else if (int_value !== undefined) out.integer(typed(EVENT_VALUE.int), int_value);
  else if (double_value !== undefined) out.float(typed(EVENT_VALUE.double), double_value);
  else if (!array_value || inArray) out.text(EVENT_VALUE.string, textOf(value));
  else {
    out.message(typed(EVENT_VALUE.array), () => {
      for (const element of array_value.values) out.message(LIST.values, () => writeEventValue(out, element, true));
    });
  }
}
