/** Documents in the Simple Schema for Observability (SS4O), which OpenSearch's observability tools read. */
import type { JsonOutput } from '../../otlp/json/output.ts';
import { AnyValue, type Field, fieldNumber, LogRecord, type MessageType, Span } from '../../otlp/schema.ts';
import { FieldReader } from '../../otlp/wire.ts';
import type { Mapping } from '../documents.ts';
import {
  event,
  exemplar,
  fieldsOf,
  link,
  log,
  metric,
  type Named,
  quantile,
  resource,
  scope,
  span,
  status,
  sum,
} from '../mapping/fields.ts';
import {
  attributes,
  byRecordType,
  constant,
  double,
  duration,
  either,
  highOf,
  id,
  inSum,
  inside,
  level,
  lowOf,
  members,
  metricKind,
  named,
  now,
  object,
  objects,
  ofMetric,
  ofResource,
  ofScope,
  type Part,
  sequence,
  type Table,
  text,
  time,
  unlessZero,
  value,
  when,
  whole,
} from '../mapping/parts.ts';
import { attributesIn, type Fields, Keys } from '../mapping/readers.ts';
import { writeAsString, writeDouble } from '../mapping/values.ts';
import { explicitBuckets, exponentialBuckets } from './buckets.ts';
import { inPieces } from './long-values.ts';

/** Per record, an action line and a document line. `create` is the one action that a data stream takes too. */
export function bulkItem(index: string): Mapping {
  const action = new TextEncoder().encode(`${JSON.stringify({ create: { _index: index } })}\n`);
  return (out, context) => {
    out.raw(action);
    document(out, context);
  };
}

const flatObject = (list: Field): Part => inPieces(attributes(list));

/** Every document starts with `@timestamp`, which a data stream demands. */
const opening = (...times: Field[]): Part =>
  sequence(constant('{"@timestamp":'), either(...times.map((field) => time(field)), now));

const SERVICE = new Keys(['service.name']);
const STRING_VALUE = fieldNumber(AnyValue, 'string_value');

const serviceName: Part = (out, of) => {
  for (const at = attributesIn(out.source, of, resource.attributes); at.next(); ) {
    if (!SERVICE.has(out.source, at.keyStart, at.keyEnd)) continue;
    const name = new FieldReader(out.source, at.valueStart, at.valueEnd);
    if (name.find(STRING_VALUE) && name.end > name.start) out.string(name.start, name.end);
  }
};

/** The schema maps a body and a resource's attributes as text: anything else would be refused, or fix another mapping. */
const RESOURCE = ofResource(
  members({ serviceName, resource: inPieces(attributes(resource.attributes, writeAsString)) }),
);

const SCOPE = ofScope(
  members({
    instrumentationScope: object({
      name: text(scope.name),
      version: text(scope.version),
      attributes: flatObject(scope.attributes),
    }),
  }),
  constant('}'),
);

const logParts = (): Part[] => [
  opening(log.time_unix_nano, log.observed_time_unix_nano),
  members({
    observedTimestamp: either(time(log.observed_time_unix_nano), now),
    body: value(log.body, writeAsString),
    severity: object({ text: level, number: unlessZero(log.severity_number) }),
    event: when((_, of) => of.end(log.event_name) > of.start(log.event_name), object({ name: text(log.event_name) })),
    traceId: id(log.trace_id),
    spanId: id(log.span_id),
    attributes: flatObject(log.attributes),
  }),
];

const spanParts = (): Part[] => [
  opening(span.start_time_unix_nano),
  members({
    startTime: time(span.start_time_unix_nano),
    endTime: time(span.end_time_unix_nano),
    durationInNanos: duration(span.start_time_unix_nano, span.end_time_unix_nano, (out, high, low) =>
      out.uint64(high, low),
    ),
    traceId: id(span.trace_id),
    spanId: id(span.span_id),
    // Trace analytics finds root spans by an empty parent, not by a missing one.
    parentSpanId: either(id(span.parent_span_id), constant('""')),
    traceState: text(span.trace_state),
    name: text(span.name),
    kind: named(span.kind, ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer']),
    status: inside(
      span.status,
      object({ code: named(status.code, ['Unset', 'Ok', 'Error']), message: text(status.message) }),
    ),
    attributes: flatObject(span.attributes),
    events: objects(span.events, {
      '@timestamp': time(event.time_unix_nano),
      name: text(event.name),
      attributes: flatObject(event.attributes),
    }),
    links: objects(span.links, {
      traceId: id(link.trace_id),
      spanId: id(link.span_id),
      traceState: text(link.trace_state),
      attributes: flatObject(link.attributes),
    }),
    droppedAttributesCount: unlessZero(span.dropped_attributes_count),
    droppedEventsCount: unlessZero(span.dropped_events_count),
    droppedLinksCount: unlessZero(span.dropped_links_count),
  }),
];

/** A numeric field takes neither NaN nor infinity. */
const finite = (field: Field): Part =>
  double(field, (out, number) => {
    if (Number.isFinite(number)) writeDouble(out, number);
  });

const asDouble = ({ as_int: int, as_double }: Named): Part =>
  either(finite(as_double), (out, of) => {
    if (of.has(int)) writeDouble(out, highOf(out, of, int) * 2 ** 32 + (lowOf(out, of, int) >>> 0));
  });

const pointParts = (point: Named): Part[] => [
  opening(point.time_unix_nano),
  members({ startTime: time(point.start_time_unix_nano) }),
  ofMetric(
    {
      name: text(metric.name),
      description: text(metric.description),
      unit: text(metric.unit),
      kind: metricKind((name) => name.toUpperCase()),
    },
    {
      aggregationTemporality: named(sum.aggregation_temporality, [
        '',
        'AGGREGATION_TEMPORALITY_DELTA',
        'AGGREGATION_TEMPORALITY_CUMULATIVE',
      ]),
      monotonic: inSum(whole(sum.is_monotonic)),
    },
  ),
  members({
    ...(point.count ? distribution(point) : number(point)),
    ...(point.exemplars && {
      exemplar: objects(point.exemplars, {
        time: time(exemplar.time_unix_nano),
        value: asDouble(exemplar),
        traceId: id(exemplar.trace_id),
        spanId: id(exemplar.span_id),
        attributes: flatObject(exemplar.filtered_attributes),
      }),
    }),
    attributes: flatObject(point.attributes),
  }),
];

/** The schema maps `value@int` to 32 bits. */
function number(point: Named): Table {
  const { as_int: int } = point;
  const isSmall = (out: JsonOutput, of: Fields): boolean =>
    of.has(int) && highOf(out, of, int) === lowOf(out, of, int) >> 31;
  return {
    value: asDouble(point),
    'value@int': when(isSmall, whole(int)),
    'value@double': when((out, of) => !isSmall(out, of), asDouble(point)),
  };
}

function distribution(point: Named): Table {
  const totals = { count: whole(point.count), sum: finite(point.sum) };
  const { quantile_values: list } = point;
  if (!list) {
    const buckets = point.explicit_bounds ? explicitBuckets(point) : exponentialBuckets(point);
    return { ...totals, min: finite(point.min), max: finite(point.max), ...buckets };
  }
  return {
    ...totals,
    quantiles: objects(list, { quantile: finite(quantile.quantile), value: finite(quantile.value) }),
    quantileValuesCount(out, of) {
      let count = 0;
      for (const at = new FieldReader(out.source, of.start(list), of.end(list)); at.find(list.number); ) count++;
      out.integer(count);
    },
  };
}

const partsOf = (type: MessageType): Part[] =>
  type === LogRecord ? logParts() : type === Span ? spanParts() : pointParts(fieldsOf(type));

const document = byRecordType((type) => sequence(...partsOf(type), RESOURCE, SCOPE));
