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
import { SPAN_ATTRIBUTE, STATUS_ERROR } from '../../datadog/names.ts';
import type { AnyValue, Resource, Span, SpanEvent, SpanLink } from '../../otlp/model.ts';
import { items } from '../../otlp/objects.ts';
import type { Payload } from '../../otlp/payload.ts';
import { fieldNumber, Span as SpanType } from '../../otlp/schema.ts';
import { FIXED64, FieldReader } from '../../otlp/wire.ts';
import { hex } from '../plain-json.ts';
import { agentTracer, isFromAgent } from './agent-spans.ts';
import { otlpTracer } from './otlp-spans.ts';
import type { MessageWriter } from './protobuf.ts';
import type { DatadogSpan, SpanItem, Tracer } from './span.ts';
import { textIn, textOf, textsByKey } from './tags.ts';

const IDS = ['trace_id', 'span_id'].map((name) => fieldNumber(SpanType, name));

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

/** The spans of one resource, by trace. */
interface Group {
  readonly tracer: Tracer;
  readonly chunks: Map<string, SpanItem[]>;
}

export function writeTraces(out: MessageWriter, payload: Payload): void {
  const [fromAgent, fromOtlp] = [new Map<Resource, Group>(), new Map<Resource, Group>()];
  for (const item of items(payload) as Iterable<SpanItem>) {
    const { resource, span } = item;
    const groups = isFromAgent(item) ? fromAgent : fromOtlp;
    const group = groups.get(resource) ?? {
      tracer: groups === fromAgent ? agentTracer(resource) : otlpTracer(resource),
      chunks: new Map(),
    };
    const id = hex(span.trace_id);
    const chunk = group.chunks.get(id) ?? [];
    chunk.push(item);
    group.chunks.set(id, chunk);
    groups.set(resource, group);
  }
  for (const group of [...fromAgent.values(), ...fromOtlp.values()]) {
    out.message(AGENT_PAYLOAD.tracers, () => writeTracer(out, group));
  }
}

function writeTracer(out: MessageWriter, { tracer, chunks }: Group): void {
  for (const [key, { plain }] of TRACER_ATTRIBUTES) out.text(plain, tracer.fields.get(key) ?? '');
  writeTexts(out, TRACER.tags, tracer.tags);
  for (const chunk of chunks.values()) out.message(TRACER.chunks, () => writeChunk(out, chunk, tracer));
}

/** The priority of a trace that a sampler has kept, as every trace that reaches the sink has been. */
const KEEP = 1;

function writeChunk(out: MessageWriter, chunk: readonly SpanItem[], tracer: Tracer): void {
  let priority: number | undefined;
  for (const item of chunk) {
    const mapped = tracer.span(item);
    priority ??= mapped.tags.metrics.get(SPAN_ATTRIBUTE.priority);
    out.message(CHUNK.spans, () => writeSpan(out, item.span, mapped));
  }
  out.integer(CHUNK.priority, (priority ?? KEEP) | 0);
  out.text(CHUNK.origin, textIn(chunk[0].span.attributes, SPAN_ATTRIBUTE.origin));
  writeTexts(out, CHUNK.tags, tracer.chunkTags);
}

/** 64 bits of an id, or 0 where it has none. */
const half = (id: Uint8Array, at = 0): bigint =>
  id.length > at ? new DataView(id.buffer, id.byteOffset).getBigUint64(at) : 0n;

function writeSpan(out: MessageWriter, span: Span, { service, name, resource, type, tags }: DatadogSpan): void {
  const { start_time_unix_nano: start, end_time_unix_nano: end } = span;
  out.text(SPAN.service, service);
  out.text(SPAN.name, name);
  out.text(SPAN.resource, resource);
  out.text(SPAN.type, type);
  out.integer(SPAN.traceId, half(span.trace_id, 8));
  out.integer(SPAN.spanId, half(span.span_id));
  out.integer(SPAN.parentId, half(span.parent_span_id));
  out.integer(SPAN.start, start);
  out.integer(SPAN.duration, end > start ? end - start : 0);
  out.integer(SPAN.error, Number(span.status?.code === STATUS_ERROR));
  writeTexts(out, SPAN.meta, tags.meta);
  for (const [key, number] of tags.metrics) writeEntry(out, SPAN.metrics, key, (at) => out.float(at, number));
  for (const [key, bytes] of tags.structs) writeEntry(out, SPAN.metaStruct, key, (at) => out.bytesField(at, bytes));
  for (const link of span.links) out.message(SPAN.links, () => writeLink(out, link));
  for (const event of span.events) out.message(SPAN.events, () => writeEvent(out, event));
}

function writeEntry(out: MessageWriter, field: number, key: string, writeValue: (field: number) => void): void {
  out.message(field, () => {
    out.text(MAP_ENTRY.key, key);
    writeValue(MAP_ENTRY.value);
  });
}

function writeTexts(out: MessageWriter, field: number, texts: Iterable<readonly [string, string]>): void {
  for (const [key, text] of texts) writeEntry(out, field, key, (at) => out.text(at, text));
}

/** Datadog's sign that a link has flags. */
const FLAGS_SET = 2 ** 31;

function writeLink(out: MessageWriter, link: SpanLink): void {
  out.integer(LINK.traceId, half(link.trace_id, 8));
  out.integer(LINK.traceIdHigh, half(link.trace_id));
  out.integer(LINK.spanId, half(link.span_id));
  writeTexts(out, LINK.attributes, textsByKey(link.attributes));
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
