/** Decoded OTLP as plain text and JSON, for what is not on a hot path. `mapping/values.ts` writes the same from bytes. */
import { Buffer } from 'node:buffer';
import type { AnyValue, KeyValue, LogRecord, Resource } from '../otlp/model.ts';

export const hex = (id: Uint8Array): string => Buffer.from(id.buffer, id.byteOffset, id.length).toString('hex');

const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'];

export const levelOf = (record: LogRecord): string =>
  record.severity_text || (LEVELS[(record.severity_number - 1) >> 2] ?? '');

export const serviceOf = ({ attributes }: Resource): string =>
  attributes.find(({ key }) => key === 'service.name')?.value?.string_value ?? '';

/** A whole double keeps its point, or a store would take the field for an integer. NaN and infinity become strings. */
export function doubleJson(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value);
}

/** Bytes become base64, and an empty value `null`. */
export function valueJson(value: AnyValue = {}): string {
  if (value.string_value !== undefined) return JSON.stringify(value.string_value);
  if (value.int_value !== undefined) return String(value.int_value);
  if (value.double_value !== undefined) return doubleJson(value.double_value);
  if (value.bool_value !== undefined) return String(value.bool_value);
  if (value.array_value) return `[${value.array_value.values.map(valueJson).join(',')}]`;
  if (value.kvlist_value) return `{${value.kvlist_value.values.map(memberJson).join(',')}}`;
  return value.bytes_value ? `"${Buffer.from(value.bytes_value).toString('base64')}"` : 'null';
}

export const memberJson = ({ key, value }: KeyValue): string => `${JSON.stringify(key)}:${valueJson(value)}`;
