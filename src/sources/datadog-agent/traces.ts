/** The Agent's trace payload, and the format of its tracers' payloads that spells out every string. */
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
import { ENVIRONMENT, HOST, SPAN_ATTRIBUTE } from '../../datadog/names.ts';
import { Refusal } from '../../endpoint/dialect.ts';
import type { AnyValue } from '../../otlp/model.ts';
import { IndexedTracers } from './indexed-traces.ts';
import { Message } from './message.ts';
import { type Attributes, listOf, type Output, setText, Unreadable } from './output.ts';
import { type AddSpan, type AgentSpan, chunkAttributes, idOf, linkFlags, spanAdder } from './spans.ts';

const text = (entry: Message, field: number): AnyValue => ({ string_value: entry.string(field) });

export function readTraces(body: Uint8Array, output: Output): void {
  const payload = Message.of(body, output);
  if (!payload.has(AGENT_PAYLOAD.tracers) && !payload.has(AGENT_PAYLOAD.indexedTracers)) {
    throw new Refusal(404, 'the body holds no tracer payloads; the trace format of older Agents is not decoded');
  }
  const agent: Attributes = new Map(payload.entries(AGENT_PAYLOAD.tags, text));
  setText(agent, HOST, payload.string(AGENT_PAYLOAD.host));
  setText(agent, ENVIRONMENT, payload.string(AGENT_PAYLOAD.env));
  let tracers = 0;
  const adderFor = (tracer: Attributes): AddSpan => spanAdder(output, agent, tracer, tracers++);
  payload.parts(AGENT_PAYLOAD.tracers, (tracer) => {
    const resource: Attributes = new Map(tracer.entries(TRACER.tags, text));
    for (const [key, { plain }] of TRACER_ATTRIBUTES) setText(resource, key, tracer.string(plain));
    const add = adderFor(resource);
    tracer.records(TRACER.chunks, (chunk) => readChunk(chunk, add), CHUNK.spans);
  });
  const indexed = new IndexedTracers(output, adderFor);
  payload.parts(AGENT_PAYLOAD.indexedTracers, (tracer) => indexed.read(tracer));
}

function readChunk(chunk: Message, add: AddSpan): void {
  const tags = chunk.entries(CHUNK.tags, text);
  const shared = chunkAttributes(chunk.uint32(CHUNK.priority) | 0, chunk.string(CHUNK.origin), tags);
  const high = traceIdHigh(shared.get(SPAN_ATTRIBUTE.traceIdHigh)?.string_value) ?? searchTraceIdHigh(chunk);
  chunk.records(CHUNK.spans, (span) => add(readSpan(span, high ?? 0n), shared));
}

const traceIdHigh = (hex = ''): bigint | undefined => (/^[\da-f]{16}$/i.test(hex) ? BigInt(`0x${hex}`) : undefined);

/** Tracers put the upper half of the trace id on one span of a chunk, and it holds for them all. */
function searchTraceIdHigh(chunk: Message): bigint | undefined {
  const { traceIdHigh: key } = SPAN_ATTRIBUTE;
  const inEntry = (entry: Message): bigint | undefined =>
    entry.bytes(MAP_ENTRY.key).length === key.length && entry.string(MAP_ENTRY.key) === key
      ? traceIdHigh(entry.string(MAP_ENTRY.value))
      : undefined;
  try {
    return chunk.search(CHUNK.spans, (span) => span.search(SPAN.meta, inEntry));
  } catch (error) {
    // The broken span is counted when its turn comes.
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

const readSpan = (span: Message, high: bigint): AgentSpan => ({
  service: span.string(SPAN.service),
  name: span.string(SPAN.name),
  resource: span.string(SPAN.resource),
  type: span.string(SPAN.type),
  traceId: idOf(high, span.int64(SPAN.traceId)),
  spanId: span.int64(SPAN.spanId),
  parentId: span.int64(SPAN.parentId),
  start: span.int64(SPAN.start),
  duration: span.int64(SPAN.duration),
  error: span.uint32(SPAN.error) !== 0,
  attributes: new Map([
    ...span.entries(SPAN.meta, text),
    ...span.entries(SPAN.metrics, (entry, field): AnyValue => ({ double_value: entry.double(field) })),
    ...span.entries(SPAN.metaStruct, (entry, field): AnyValue => ({ bytes_value: entry.bytes(field) })),
  ]),
  links: span.messages(SPAN.links, (link) => ({
    trace_id: idOf(link.int64(LINK.traceIdHigh), link.int64(LINK.traceId)),
    span_id: idOf(link.int64(LINK.spanId)),
    trace_state: link.string(LINK.traceState),
    attributes: listOf(new Map(link.entries(LINK.attributes, text))),
    flags: linkFlags(link.uint32(LINK.flags)),
  })),
  events: span.messages(SPAN.events, (event) => ({
    time_unix_nano: event.fixed64(EVENT.time),
    name: event.string(EVENT.name),
    attributes: listOf(new Map(event.entries(EVENT.attributes, (entry, field) => eventValue(entry.message(field))))),
  })),
});

function eventValue(value: Message, inArray = false): AnyValue {
  const field = value.uint32(EVENT_VALUE.type) + EVENT_VALUE.string;
  if (field === EVENT_VALUE.string) return text(value, field);
  if (field === EVENT_VALUE.bool) return { bool_value: value.uint32(field) !== 0 };
  if (field === EVENT_VALUE.int) return { int_value: value.int64(field) };
  if (field === EVENT_VALUE.double) return { double_value: value.double(field) };
  if (field !== EVENT_VALUE.array || inArray) throw new Unreadable('an event has an attribute of an unknown type');
  return { array_value: { values: value.message(field).messages(LIST.values, (one) => eventValue(one, true)) } };
}
