/** The OTLP messages as data. Every reader and writer in Weir is driven by, or tested against, this table. */

export const SIGNALS = ['logs', 'metrics', 'traces'] as const;
export type Signal = (typeof SIGNALS)[number];

export type ScalarKind =
  | 'string'
  | 'bytes'
  | 'bool'
  | 'enum'
  | 'uint32'
  | 'sint32'
  | 'int64'
  | 'uint64'
  | 'fixed32'
  | 'fixed64'
  | 'sfixed64'
  | 'double';

export interface Field {
  /** The protobuf name, which is also the CEL name. */
  readonly name: string;
  readonly jsonName: string;
  readonly number: number;
  readonly kind: ScalarKind | 'message';
  readonly repeated: boolean;
  /** Set when `kind` is `message`. */
  readonly message: MessageType | undefined;
  /** Set when `kind` is `enum`: the full names, by number. */
  readonly values: readonly string[] | undefined;
  /** At most one field of a message with this mark is set. No OTLP message has two such groups. */
  readonly oneof: boolean;
  /** A zero differs from unset: members of a oneof, `optional` fields and messages. */
  readonly presence: boolean;
  /** 16 for a trace id, 8 for a span id, otherwise 0. */
  readonly idLength: number;
}

export interface MessageType {
  readonly name: string;
  /** In order of field number. */
  readonly fields: readonly Field[];
  readonly byNumber: readonly (Field | undefined)[];
  readonly byName: ReadonlyMap<string, Field>;
}

type Type = ScalarKind | MessageType | readonly string[];
type Mark = 'repeated' | 'oneof' | 'optional';
type Declaration = Record<string, readonly [number: number, type: Type, mark?: Mark]>;

function field(name: string, number: number, type: Type, mark?: Mark): Field {
  const message = typeof type === 'object' && 'fields' in type ? type : undefined;
  return {
    name,
    jsonName: name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    number,
    kind: typeof type === 'string' ? type : message ? 'message' : 'enum',
    repeated: mark === 'repeated',
    message,
    values: Array.isArray(type) ? type : undefined,
    oneof: mark === 'oneof',
    presence: mark !== 'repeated' && (mark !== undefined || message !== undefined),
    idLength: name === 'trace_id' ? 16 : name.endsWith('span_id') ? 8 : 0,
  };
}

function message(name: string, declaration: Declaration): MessageType {
  return extend({ name, fields: [], byNumber: [], byName: new Map() }, declaration);
}

function extend(type: MessageType, declaration: Declaration): MessageType {
  for (const [name, [number, of, mark]] of Object.entries(declaration)) {
    const added = field(name, number, of, mark);
    (type.fields as Field[]).push(added);
    (type.byNumber as Field[])[number] = added;
    (type.byName as Map<string, Field>).set(name, added);
  }
  return type;
}

const names = (prefix: string, list: readonly string[]): string[] => list.map((name) => `${prefix}_${name}`);
const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'].flatMap((l) => [l, `${l}2`, `${l}3`, `${l}4`]);
const SEVERITY = names('SEVERITY_NUMBER', ['UNSPECIFIED', ...LEVELS]);
const SPAN_KIND = names('SPAN_KIND', ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER']);
const STATUS_CODE = names('STATUS_CODE', ['UNSET', 'OK', 'ERROR']);
const TEMPORALITY = names('AGGREGATION_TEMPORALITY', ['UNSPECIFIED', 'DELTA', 'CUMULATIVE']);

export const AnyValue = message('AnyValue', {});
export const KeyValue = message('KeyValue', { key: [1, 'string'], value: [2, AnyValue] });
export const ArrayValue = message('ArrayValue', { values: [1, AnyValue, 'repeated'] });
export const KeyValueList = message('KeyValueList', { values: [1, KeyValue, 'repeated'] });
extend(AnyValue, {
  string_value: [1, 'string', 'oneof'],
  bool_value: [2, 'bool', 'oneof'],
  int_value: [3, 'int64', 'oneof'],
  double_value: [4, 'double', 'oneof'],
  array_value: [5, ArrayValue, 'oneof'],
  kvlist_value: [6, KeyValueList, 'oneof'],
  bytes_value: [7, 'bytes', 'oneof'],
});

const EntityRef = message('EntityRef', {
  schema_url: [1, 'string'],
  type: [2, 'string'],
  id_keys: [3, 'string', 'repeated'],
  description_keys: [4, 'string', 'repeated'],
});

export const Resource = message('Resource', {
  attributes: [1, KeyValue, 'repeated'],
  dropped_attributes_count: [2, 'uint32'],
  entity_refs: [3, EntityRef, 'repeated'],
});

export const InstrumentationScope = message('InstrumentationScope', {
  name: [1, 'string'],
  version: [2, 'string'],
  attributes: [3, KeyValue, 'repeated'],
  dropped_attributes_count: [4, 'uint32'],
});

export const LogRecord = message('LogRecord', {
  time_unix_nano: [1, 'fixed64'],
  severity_number: [2, SEVERITY],
  severity_text: [3, 'string'],
  body: [5, AnyValue],
  attributes: [6, KeyValue, 'repeated'],
  dropped_attributes_count: [7, 'uint32'],
  flags: [8, 'fixed32'],
  trace_id: [9, 'bytes'],
  span_id: [10, 'bytes'],
  observed_time_unix_nano: [11, 'fixed64'],
  event_name: [12, 'string'],
});

export const SpanEvent = message('SpanEvent', {
  time_unix_nano: [1, 'fixed64'],
  name: [2, 'string'],
  attributes: [3, KeyValue, 'repeated'],
  dropped_attributes_count: [4, 'uint32'],
});

export const SpanLink = message('SpanLink', {
  trace_id: [1, 'bytes'],
  span_id: [2, 'bytes'],
  trace_state: [3, 'string'],
  attributes: [4, KeyValue, 'repeated'],
  dropped_attributes_count: [5, 'uint32'],
  flags: [6, 'fixed32'],
});

export const Status = message('Status', { message: [2, 'string'], code: [3, STATUS_CODE] });

export const Span = message('Span', {
  trace_id: [1, 'bytes'],
  span_id: [2, 'bytes'],
  trace_state: [3, 'string'],
  parent_span_id: [4, 'bytes'],
  name: [5, 'string'],
  kind: [6, SPAN_KIND],
  start_time_unix_nano: [7, 'fixed64'],
  end_time_unix_nano: [8, 'fixed64'],
  attributes: [9, KeyValue, 'repeated'],
  dropped_attributes_count: [10, 'uint32'],
  events: [11, SpanEvent, 'repeated'],
  dropped_events_count: [12, 'uint32'],
  links: [13, SpanLink, 'repeated'],
  dropped_links_count: [14, 'uint32'],
  status: [15, Status],
  flags: [16, 'fixed32'],
});

export const Exemplar = message('Exemplar', {
  time_unix_nano: [2, 'fixed64'],
  as_double: [3, 'double', 'oneof'],
  span_id: [4, 'bytes'],
  trace_id: [5, 'bytes'],
  as_int: [6, 'sfixed64', 'oneof'],
  filtered_attributes: [7, KeyValue, 'repeated'],
});

const TIMES: Declaration = { start_time_unix_nano: [2, 'fixed64'], time_unix_nano: [3, 'fixed64'] };

export const NumberDataPoint = message('NumberDataPoint', {
  ...TIMES,
  as_double: [4, 'double', 'oneof'],
  exemplars: [5, Exemplar, 'repeated'],
  as_int: [6, 'sfixed64', 'oneof'],
  attributes: [7, KeyValue, 'repeated'],
  flags: [8, 'uint32'],
});

export const HistogramDataPoint = message('HistogramDataPoint', {
  ...TIMES,
  count: [4, 'fixed64'],
  sum: [5, 'double', 'optional'],
  bucket_counts: [6, 'fixed64', 'repeated'],
  explicit_bounds: [7, 'double', 'repeated'],
  exemplars: [8, Exemplar, 'repeated'],
  attributes: [9, KeyValue, 'repeated'],
  flags: [10, 'uint32'],
  min: [11, 'double', 'optional'],
  max: [12, 'double', 'optional'],
});

const Buckets = message('Buckets', { offset: [1, 'sint32'], bucket_counts: [2, 'uint64', 'repeated'] });

export const ExponentialHistogramDataPoint = message('ExponentialHistogramDataPoint', {
  attributes: [1, KeyValue, 'repeated'],
  ...TIMES,
  count: [4, 'fixed64'],
  sum: [5, 'double', 'optional'],
  scale: [6, 'sint32'],
  zero_count: [7, 'fixed64'],
  positive: [8, Buckets],
  negative: [9, Buckets],
  flags: [10, 'uint32'],
  exemplars: [11, Exemplar, 'repeated'],
  min: [12, 'double', 'optional'],
  max: [13, 'double', 'optional'],
  zero_threshold: [14, 'double'],
});

const ValueAtQuantile = message('ValueAtQuantile', { quantile: [1, 'double'], value: [2, 'double'] });

export const SummaryDataPoint = message('SummaryDataPoint', {
  ...TIMES,
  count: [4, 'fixed64'],
  sum: [5, 'double'],
  quantile_values: [6, ValueAtQuantile, 'repeated'],
  attributes: [7, KeyValue, 'repeated'],
  flags: [8, 'uint32'],
});

const points = (name: string, point: MessageType, rest: Declaration = {}): MessageType =>
  message(name, { data_points: [1, point, 'repeated'], ...rest });
const AGGREGATED: Declaration = { aggregation_temporality: [2, TEMPORALITY] };

export const Metric = message('Metric', {
  name: [1, 'string'],
  description: [2, 'string'],
  unit: [3, 'string'],
  gauge: [5, points('Gauge', NumberDataPoint), 'oneof'],
  sum: [7, points('Sum', NumberDataPoint, { ...AGGREGATED, is_monotonic: [3, 'bool'] }), 'oneof'],
  histogram: [9, points('Histogram', HistogramDataPoint, AGGREGATED), 'oneof'],
  exponential_histogram: [10, points('ExponentialHistogram', ExponentialHistogramDataPoint, AGGREGATED), 'oneof'],
  summary: [11, points('Summary', SummaryDataPoint), 'oneof'],
  metadata: [12, KeyValue, 'repeated'],
});

function envelope(name: string, noun: string, list: string, item: MessageType): MessageType {
  const scope = message(`Scope${noun}`, {
    scope: [1, InstrumentationScope],
    [list]: [2, item, 'repeated'],
    schema_url: [3, 'string'],
  });
  const resource = message(`Resource${noun}`, {
    resource: [1, Resource],
    [`scope_${noun.toLowerCase()}`]: [2, scope, 'repeated'],
    schema_url: [3, 'string'],
  });
  return message(name, { [`resource_${noun.toLowerCase()}`]: [1, resource, 'repeated'] });
}

/** The outermost message of each signal. An export request has the same encoding. */
export const ROOT: Readonly<Record<Signal, MessageType>> = {
  logs: envelope('LogsData', 'Logs', 'log_records', LogRecord),
  metrics: envelope('MetricsData', 'Metrics', 'metrics', Metric),
  traces: envelope('TracesData', 'Spans', 'spans', Span),
};

/** The messages that count as one record. */
export const RECORD_TYPES: ReadonlySet<MessageType> = new Set([
  LogRecord,
  Span,
  NumberDataPoint,
  HistogramDataPoint,
  ExponentialHistogramDataPoint,
  SummaryDataPoint,
]);

/** Whether records are found below this field, or in it. */
export function leadsToRecords({ message: type }: Field): boolean {
  if (type === undefined || type === AnyValue || type === KeyValue) return false;
  return RECORD_TYPES.has(type) || type.fields.some(leadsToRecords);
}

/** Whether the field is a resource's entry, a scope's, a metric or a metric's data. */
export const isContainer = (field: Field): boolean =>
  leadsToRecords(field) && !RECORD_TYPES.has(field.message as MessageType);

/** The number of a field that the type is known to have. */
export const fieldNumber = (type: MessageType, name: string): number => (type.byName.get(name) as Field).number;
