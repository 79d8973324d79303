/**
 * OTLP as plain objects, for the cold paths. Fields have their protobuf names and 64-bit integers are bigints. An
 * unset field reads as its default, or is missing where protobuf tells unset from zero.
 */

export interface AnyValue {
  string_value?: string;
  bool_value?: boolean;
  int_value?: bigint;
  double_value?: number;
  array_value?: { values: AnyValue[] };
  kvlist_value?: { values: KeyValue[] };
  bytes_value?: Uint8Array;
}

export interface KeyValue {
  key: string;
  value?: AnyValue;
}

interface Attributed {
  attributes: KeyValue[];
  dropped_attributes_count: number;
}

export interface Resource extends Attributed {
  entity_refs: { schema_url: string; type: string; id_keys: string[]; description_keys: string[] }[];
}

export interface Scope extends Attributed {
  name: string;
  version: string;
}

export interface LogRecord extends Attributed {
  time_unix_nano: bigint;
  observed_time_unix_nano: bigint;
  severity_number: number;
  severity_text: string;
  body?: AnyValue;
  flags: number;
  trace_id: Uint8Array;
  span_id: Uint8Array;
  event_name: string;
}

export interface SpanEvent extends Attributed {
  time_unix_nano: bigint;
  name: string;
}

export interface SpanLink extends Attributed {
  trace_id: Uint8Array;
  span_id: Uint8Array;
  trace_state: string;
  flags: number;
}

export interface Span extends SpanLink {
  parent_span_id: Uint8Array;
  name: string;
  kind: number;
  start_time_unix_nano: bigint;
  end_time_unix_nano: bigint;
  events: SpanEvent[];
  dropped_events_count: number;
  links: SpanLink[];
  dropped_links_count: number;
  status?: { message: string; code: number };
}

export interface Exemplar {
  time_unix_nano: bigint;
  as_double?: number;
  as_int?: bigint;
  trace_id: Uint8Array;
  span_id: Uint8Array;
  filtered_attributes: KeyValue[];
}

interface Point {
  attributes: KeyValue[];
  start_time_unix_nano: bigint;
  time_unix_nano: bigint;
  flags: number;
}

export interface NumberDataPoint extends Point {
  as_double?: number;
  as_int?: bigint;
  exemplars: Exemplar[];
}

interface Distribution extends Point {
  count: bigint;
  sum?: number;
  min?: number;
  max?: number;
  exemplars: Exemplar[];
}

export interface HistogramDataPoint extends Distribution {
  bucket_counts: bigint[];
  explicit_bounds: number[];
}

export interface ExponentialHistogramDataPoint extends Distribution {
  scale: number;
  zero_count: bigint;
  zero_threshold: number;
  positive?: { offset: number; bucket_counts: bigint[] };
  negative?: { offset: number; bucket_counts: bigint[] };
}

export interface SummaryDataPoint extends Point {
  count: bigint;
  sum: number;
  quantile_values: { quantile: number; value: number }[];
}

export type DataPoint = NumberDataPoint | HistogramDataPoint | ExponentialHistogramDataPoint | SummaryDataPoint;

export type MetricKind = 'gauge' | 'sum' | 'histogram' | 'exponential_histogram' | 'summary';

/** A metric without its data points. */
export interface MetricInfo {
  name: string;
  description: string;
  unit: string;
  metadata: KeyValue[];
  kind: MetricKind;
  /** 1 for delta, 2 for cumulative, 0 for a kind that has none. */
  aggregation_temporality: number;
  is_monotonic: boolean;
}

/** One record with what surrounds it, under the names that expressions use. */
export type Item = { resource: Resource; scope: Scope } & (
  | { signal: 'logs'; record: LogRecord }
  | { signal: 'traces'; span: Span }
  | { signal: 'metrics'; metric: MetricInfo; datapoint: DataPoint }
);
