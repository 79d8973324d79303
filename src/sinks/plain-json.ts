/** OTLP values as the JSON that people and log stores expect: no type wrappers, and every digit of an integer. */
import { Buffer } from 'node:buffer';
import type { AnyValue, KeyValue } from '../otlp/model.ts';

export const hex = (id: Uint8Array): string => Buffer.from(id.buffer, id.byteOffset, id.length).toString('hex');

/** RFC 3339 in UTC, with all nine digits. */
export function timestamp(unixNanos: bigint): string {
  const seconds = new Date(Number(unixNanos / 1_000_000_000n) * 1000).toISOString().slice(0, 19);
  return `${seconds}.${String(unixNanos % 1_000_000_000n).padStart(9, '0')}Z`;
}

/** JSON has no NaN or infinity, so these become strings. */
export const numberJson = (value: number | bigint): string =>
  typeof value === 'bigint' || Number.isFinite(value) ? String(value) : `"${value}"`;

/** Bytes become base64, and an empty value `null`. */
export function valueJson(value: AnyValue = {}): string {
  if (value.string_value !== undefined) return JSON.stringify(value.string_value);
  if (value.int_value !== undefined) return String(value.int_value);
  if (value.double_value !== undefined) return numberJson(value.double_value);
  if (value.bool_value !== undefined) return String(value.bool_value);
  if (value.array_value) return `[${value.array_value.values.map((element) => valueJson(element)).join(',')}]`;
  if (value.kvlist_value) return attributesJson(value.kvlist_value.values);
  return value.bytes_value ? `"${Buffer.from(value.bytes_value).toString('base64')}"` : 'null';
}

export const attributesJson = (list: readonly KeyValue[]): string =>
  `{${list.map(({ key, value }) => `${JSON.stringify(key)}:${valueJson(value)}`).join(',')}}`;
