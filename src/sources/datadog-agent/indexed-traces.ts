/** The format of tracers' payloads in which each string is a position in a table. Newer Agents send it by default. */
import { EVENT, LIST, MAP_ENTRY, TRACER_ATTRIBUTES } from '../../datadog/fields.ts';
import { SPAN_ATTRIBUTE, SPAN_KINDS } from '../../datadog/names.ts';
import { MAX_DEPTH, MAX_PAYLOAD_BYTES, Malformed, TOO_DEEP, TooLarge } from '../../otlp/limits.ts';
import type { AnyValue } from '../../otlp/model.ts';
import type { Message } from './message.ts';
import { type Attributes, listOf, type Output, setText, Unreadable } from './output.ts';
import { type AddSpan, type AgentSpan, chunkAttributes, idOf, linkFlags } from './spans.ts';

const TRACER = { strings: 1, attributes: 10, chunks: 11 } as const;
const CHUNK = { priority: 1, origin: 2, attributes: 3, spans: 4, traceId: 6, mechanism: 7 } as const;
const SPAN = {
  service: 1,
  name: 2,
  resource: 3,
  spanId: 4,
  parentId: 5,
  start: 6,
  duration: 7,
  error: 8,
  attributes: 9,
  type: 10,
  links: 11,
  events: 12,
  env: 13,
  version: 14,
  component: 15,
  kind: 16,
} as const;
const LINK = { traceId: 1, spanId: 2, attributes: 3, traceState: 4, flags: 5 } as const;
const VALUE = { string: 1, bool: 2, double: 3, int: 4, bytes: 5, array: 6, map: 7 } as const;

/** A reference costs the sender two bytes and Weir the whole string, so their sum is bounded. */
const MAX_EXPANDED = 2 * MAX_PAYLOAD_BYTES;

export class IndexedTracers {
  private strings: readonly string[] = [];
  private expanded = 0;

  constructor(
    private readonly output: Output,
    private readonly adderFor: (tracer: Attributes) => AddSpan,
  ) {}

  read(tracer: Message): void {
    this.strings = tracer.table(TRACER.strings);
    const resource = this.attributes(tracer, TRACER.attributes);
    for (const [key, { indexed }] of TRACER_ATTRIBUTES) setText(resource, key, this.text(tracer, indexed));
    const add = this.adderFor(resource);
    tracer.records(TRACER.chunks, (chunk) => this.chunk(chunk, add), CHUNK.spans);
  }

  private chunk(chunk: Message, add: AddSpan): void {
    const tags = this.attributes(chunk, CHUNK.attributes);
    const mechanism = chunk.uint32(CHUNK.mechanism);
    if (mechanism !== 0) setText(tags, '_dd.p.dm', `-${mechanism}`);
    const shared = chunkAttributes(chunk.uint32(CHUNK.priority) | 0, this.text(chunk, CHUNK.origin), tags);
    const traceId = this.traceId(chunk, CHUNK.traceId);
    chunk.records(CHUNK.spans, (span) => add(this.span(span, traceId), shared));
  }

  private span(span: Message, traceId: Uint8Array): AgentSpan {
    const attributes = this.attributes(span, SPAN.attributes);
    for (const name of ['env', 'version', 'component'] as const) setText(attributes, name, this.text(span, SPAN[name]));
    setText(attributes, SPAN_ATTRIBUTE.kind, SPAN_KINDS[span.uint32(SPAN.kind)] ?? '');
    return {
      service: this.text(span, SPAN.service),
      name: this.text(span, SPAN.name),
      resource: this.text(span, SPAN.resource),
      type: this.text(span, SPAN.type),
      traceId,
      spanId: span.fixed64(SPAN.spanId),
      parentId: span.int64(SPAN.parentId),
      start: span.fixed64(SPAN.start),
      duration: span.int64(SPAN.duration),
      error: span.uint32(SPAN.error) !== 0,
      attributes,
      links: span.messages(SPAN.links, (link) => ({
        trace_id: this.traceId(link, LINK.traceId),
        span_id: idOf(link.fixed64(LINK.spanId)),
        trace_state: this.text(link, LINK.traceState),
        attributes: listOf(this.attributes(link, LINK.attributes)),
        flags: linkFlags(link.uint32(LINK.flags)),
      })),
      events: span.messages(SPAN.events, (event) => ({
        time_unix_nano: event.fixed64(EVENT.time),
        name: this.text(event, EVENT.name),
        attributes: listOf(this.attributes(event, EVENT.attributes)),
      })),
    };
  }

  private traceId(message: Message, field: number): Uint8Array {
    const id = message.bytes(field);
    if (id.length === 16 || id.length === 0) return id;
    this.output.findings.repaired('id');
    return id.subarray(0, 0);
  }

  private text(message: Message, field: number): string {
    const position = message.uint32(field);
    const text = position === 0 ? (this.strings[0] ?? '') : this.strings[position];
    if (text === undefined) throw new Unreadable(`string ${position} is not in a table of ${this.strings.length}`);
    this.expanded += text.length;
    if (this.expanded > MAX_EXPANDED) throw new TooLarge(`the string table expands past ${MAX_EXPANDED} bytes`);
    return text;
  }

  /** `depth` is the number of values that the attributes are inside of. */
  private attributes(message: Message, field: number, depth = 0): Attributes {
    return new Map(
      message.messages(field, (entry) => [
        this.text(entry, MAP_ENTRY.key),
        this.value(entry.message(MAP_ENTRY.value), depth),
      ]),
    );
  }

  private value(value: Message, depth: number): AnyValue {
    if (depth >= MAX_DEPTH) throw new Malformed(TOO_DEEP);
    if (value.has(VALUE.string)) return { string_value: this.text(value, VALUE.string) };
    if (value.has(VALUE.bool)) return { bool_value: value.uint32(VALUE.bool) !== 0 };
    if (value.has(VALUE.double)) return { double_value: value.double(VALUE.double) };
    if (value.has(VALUE.int)) return { int_value: value.int64(VALUE.int) };
    if (value.has(VALUE.bytes)) return { bytes_value: value.bytes(VALUE.bytes) };
    if (value.has(VALUE.array)) {
      const values = value.message(VALUE.array).messages(LIST.values, (one) => this.value(one, depth + 1));
      return { array_value: { values } };
    }
    if (!value.has(VALUE.map)) return {};
    return { kvlist_value: { values: listOf(this.attributes(value.message(VALUE.map), LIST.values, depth + 1)) } };
  }
}
