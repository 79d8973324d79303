/**
 * Records as people write them: OTLP's field names, with attributes as maps, values without their type and ids in hex.
 * `resource` holds the resource's attributes, and `scope` and `metric` stand beside the record's own fields.
 */
import type { Decoded } from '../../otlp/decoded.ts';
import { fromPlain, type Plain, toPlain } from '../../otlp/edit/plain.ts';
import { decodeJson } from '../../otlp/json/decode.ts';
import type * as model from '../../otlp/model.ts';
import { items } from '../../otlp/objects.ts';
import type { Payload } from '../../otlp/payload.ts';
import {
  AnyValue,
  type Field,
  InstrumentationScope,
  KeyValue,
  LogRecord,
  type MessageType,
  Metric,
  Resource,
  type Signal,
  Span,
} from '../../otlp/schema.ts';
import { hex } from '../../sinks/plain-json.ts';
import { isObject, type Path } from '../../topology/problem.ts';
import { unknown } from '../../topology/wording.ts';

export type PlainRecord = Record<string, unknown>;

/** A record that is not written as it should be. `path` leads from the list of records to the fault. */
export class Misspelt extends Error {
  constructor(
    message: string,
    readonly path: Path,
  ) {
    super(message);
  }
}

function objectAt(value: unknown, path: Path): PlainRecord {
  if (isObject(value)) return value;
  throw new Misspelt('must be an object with fields', path);
}

function fieldToOtlp(field: Field, value: unknown, path: Path): unknown {
  const { message } = field;
  if (!message || value === null) return value;
  if (message === AnyValue) return fromPlain(value as Plain);
  if (message === KeyValue) return fromPlain(objectAt(value, path) as Plain).kvlist_value?.values;
  if (!field.repeated) return toOtlp(message, value, path);
  if (!Array.isArray(value)) throw new Misspelt('must be a list', path);
  return value.map((one, i) => toOtlp(message, one, [...path, i]));
}

/** `beside` names the fields that the caller has taken out, for suggestions. */
function toOtlp(type: MessageType, plain: unknown, path: Path, beside: readonly string[] = []): PlainRecord {
  const entries = Object.entries(objectAt(plain, path)).map(([name, value]) => {
    const field = type.byName.get(name);
    if (!field) throw new Misspelt(unknown('field', name, [...type.byName.keys(), ...beside]), [...path, name]);
    return [name, fieldToOtlp(field, value, [...path, name])];
  });
  return Object.fromEntries(entries);
}

const KINDS = Metric.fields.filter(({ oneof }) => oneof);
const pointType = (data: MessageType): MessageType => data.byName.get('data_points')?.message as MessageType;
const METRIC_FIELDS = [
  ...Metric.fields.filter(({ oneof }) => !oneof).map(({ name }) => name),
  ...['kind', 'aggregation_temporality', 'is_monotonic'],
];

/** Without a `kind`, it is the first whose data points have the fields that are given. */
function metricOf({ metric = {}, ...point }: PlainRecord, path: Path): PlainRecord {
  const at = [...path, 'metric'];
  const { kind, aggregation_temporality, is_monotonic, ...own } = objectAt(metric, at);
  const stray = Object.keys(own).find((name) => !METRIC_FIELDS.includes(name));
  if (stray !== undefined) throw new Misspelt(unknown('field', stray, METRIC_FIELDS), [...at, stray]);
  const fits = ({ message }: Field): boolean =>
    Object.keys(point).every((name) => pointType(message as MessageType).byName.has(name));
  const data = kind === undefined ? (KINDS.find(fits) ?? KINDS[0]) : KINDS.find(({ name }) => name === kind);
  const names = KINDS.map(({ name }) => name);
  if (!data?.message) throw new Misspelt(unknown('kind', String(kind), names), [...at, 'kind']);
  const data_points = [toOtlp(pointType(data.message), point, path, ['resource', 'scope', 'metric'])];
  return { ...toOtlp(Metric, own, at), [data.name]: { aggregation_temporality, is_monotonic, data_points } };
}

const LISTS = {
  logs: ['logs', 'log_records', LogRecord],
  traces: ['spans', 'spans', Span],
  metrics: ['metrics', 'metrics', undefined],
} as const;

/** Neighbours with the same resource and scope share them. Throws `Misspelt`, or what the decoder throws. */
export function fromPlainRecords(signal: Signal, records: readonly PlainRecord[]): Decoded {
  const [noun, list, type] = LISTS[signal];
  const resources: object[] = [];
  let last: { head: string; records: object[] } | undefined;
  for (const [i, { resource = {}, scope = {}, ...own }] of records.entries()) {
    const head = JSON.stringify([resource, scope]);
    if (head !== last?.head) {
      last = { head, records: [] };
      resources.push({
        resource: { attributes: fieldToOtlp(Resource.byName.get('attributes') as Field, resource, [i, 'resource']) },
        [`scope_${noun}`]: [{ scope: toOtlp(InstrumentationScope, scope, [i, 'scope']), [list]: last.records }],
      });
    }
    last.records.push(type ? toOtlp(type, own, [i], ['resource', 'scope']) : metricOf(own, [i]));
  }
  const json = JSON.stringify({ [`resource_${noun}`]: resources }, (_key, value) =>
    typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value,
  );
  return decodeJson(signal, Buffer.from(json));
}

const attributesOf = (values: model.KeyValue[]): Plain => toPlain({ kvlist_value: { values } });

function plainOf(value: unknown, name = ''): unknown {
  if (name === 'body') return toPlain(value as model.AnyValue);
  if (/^(attributes|filtered_attributes|metadata)$/.test(name)) return attributesOf(value as model.KeyValue[]);
  if (value instanceof Uint8Array) return hex(value);
  if (Array.isArray(value)) return value.map((one) => plainOf(one));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, plainOf(one, key)]));
}

/** With every field, also those that are unset. */
export function toPlainRecords(payload: Payload): PlainRecord[] {
  return Array.from(items(payload), (item) => {
    const own =
      item.signal === 'metrics'
        ? { metric: item.metric, ...item.datapoint }
        : item.signal === 'logs'
          ? item.record
          : item.span;
    return {
      ...(plainOf({ ...own, scope: item.scope }) as PlainRecord),
      resource: attributesOf(item.resource.attributes),
    };
  });
}
