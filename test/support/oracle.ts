/** protobufjs as the reference for Weir's byte-level code. Objects have protobuf names and bigints, as in `model.ts`. */
import { decodeProtobuf } from '../../src/otlp/protobuf.ts';
import { type MessageType, ROOT, type Signal } from '../../src/otlp/schema.ts';
import { reflector } from './reflection.ts';

export const reflect = reflector((field) => field.name);

const isDefault = (value) =>
  value === '' ||
  value === false ||
  value === 0n ||
  Object.is(value, 0) ||
  (typeof value === 'object' && value.length === 0);

/** Rebuilds a message without its unset fields, passing each scalar through `convert`. */
function map(type: MessageType, object, convert) {
  const result = {};
  for (const field of type.fields) {
    const value = Object.hasOwn(object, field.name) ? object[field.name] : undefined;
    if (value === undefined || value === null) continue;
    const one = (element) => (field.message ? map(field.message, element, convert) : convert(element, field));
    const converted = field.repeated ? value.map(one) : one(value);
    if (field.presence || (!isDefault(value) && !isDefault(converted))) result[field.name] = converted;
  }
  return result;
}

export function encodeMessage(type: MessageType, object): Uint8Array {
  const prepared = map(type, object, (value) =>
    typeof value === 'bigint'
      ? { low: Number(BigInt.asIntN(32, value)), high: Number(BigInt.asIntN(32, value >> 32n)) }
      : value,
  );
  return new Uint8Array(reflect(type).encode(prepared).finish());
}

/** Unset fields are missing from the result. */
export function decodeMessage(type: MessageType, bytes: Uint8Array) {
  return map(type, reflect(type).decode(bytes), (value, field) => {
    if (field.kind.endsWith('64')) return BigInt(value.toString());
    return field.kind === 'bytes' ? new Uint8Array(value) : value;
  });
}

export const encode = (signal: Signal, data) => encodeMessage(ROOT[signal], data);

export const decode = (signal: Signal, bytes: Uint8Array) => decodeMessage(ROOT[signal], bytes);

export const payloadOf = (signal: Signal, data) => decodeProtobuf(signal, encode(signal, data)).payload;

const KINDS = ['gauge', 'sum', 'histogram', 'exponential_histogram', 'summary'];

/** Every record of decoded data, as `{ resource, scope, record }`, with `metric` and `kind` for a data point. */
export function flatten(data) {
  const found = [];
  for (const { resource, ...r } of data.resource_logs ?? data.resource_spans ?? data.resource_metrics ?? []) {
    for (const { scope, ...s } of r.scope_logs ?? r.scope_spans ?? r.scope_metrics ?? []) {
      const around = { resource, scope, schema_urls: [r.schema_url, s.schema_url] };
      for (const record of s.log_records ?? s.spans ?? []) found.push({ ...around, record });
      for (const metric of s.metrics ?? []) {
        const kind = KINDS.find((name) => metric[name]);
        const { data_points = [], ...rest } = metric[kind] ?? {};
        for (const record of data_points) found.push({ ...around, metric: { ...metric, [kind]: rest }, kind, record });
      }
    }
  }
  return found;
}
