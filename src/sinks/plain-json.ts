/**
 * OTLP values as the JSON that people and log stores expect: no type wrappers, and every digit of an integer. Functions
 * named `…Json` give JSON text, or undefined for a member that is to be left out.
 */
import { Buffer } from 'node:buffer';
import type { AnyValue, KeyValue, LogRecord, Resource } from '../otlp/model.ts';

export type Json = string | undefined;

export const hex = (id: Uint8Array): string => Buffer.from(id.buffer, id.byteOffset, id.length).toString('hex');

/** Neighbouring records mostly share their second, and formatting a date is slow. */
let lastSeconds = '';
let lastDate = '';

/** RFC 3339 in UTC, with all nine digits. */
export function timestamp(unixNanos: bigint): string {
  const digits = String(unixNanos).padStart(10, '0');
  const seconds = digits.slice(0, -9);
  if (seconds !== lastSeconds) {
    lastSeconds = seconds;
    lastDate = new Date(Number(seconds) * 1000).toISOString().slice(0, 19);
  }
  return `${lastDate}.${digits.slice(-9)}Z`;
}

const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'];

export const levelOf = (record: LogRecord): string =>
  record.severity_text || (LEVELS[(record.severity_number - 1) >> 2] ?? '');

export const serviceOf = ({ attributes }: Resource): string =>
  attributes.find(({ key }) => key === 'service.name')?.value?.string_value ?? '';

export const textJson = (text: string | undefined): Json => (text ? JSON.stringify(text) : undefined);

export const idJson = (id: Uint8Array): Json => (id.length > 0 ? `"${hex(id)}"` : undefined);

export const timeJson = (unixNanos: bigint): Json => (unixNanos > 0n ? `"${timestamp(unixNanos)}"` : undefined);

export const countJson = (count: number | bigint): Json => (count ? String(count) : undefined);

/** A whole double keeps its point, or a store would take the field for an integer. NaN and infinity become strings. */
export function doubleJson(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value);
}

export const listJson = <T>(list: readonly T[], each: (element: T, index: number) => string): Json =>
  list.length > 0 ? `[${list.map(each).join(',')}]` : undefined;

/** Bytes become base64, and an empty value `null`. */
export function valueJson(value: AnyValue = {}): string {
  if (value.string_value !== undefined) return JSON.stringify(value.string_value);
  if (value.int_value !== undefined) return String(value.int_value);
  if (value.double_value !== undefined) return doubleJson(value.double_value);
  if (value.bool_value !== undefined) return String(value.bool_value);
  if (value.array_value) return listJson(value.array_value.values, (element) => valueJson(element)) ?? '[]';
  if (value.kvlist_value) return attributesJson(value.kvlist_value.values) ?? '{}';
  return value.bytes_value ? `"${Buffer.from(value.bytes_value).toString('base64')}"` : 'null';
}

export function attributesJson(list: readonly KeyValue[], each: (value?: AnyValue) => string = valueJson): Json {
  if (list.length === 0) return undefined;
  return `{${list.map(({ key, value }) => `${JSON.stringify(key)}:${each(value)}`).join(',')}}`;
}

/** Each member with a comma before it. The names are ours, and need no escaping. */
export function membersJson(members: Readonly<Record<string, Json>>): string {
  let json = '';
  for (const name in members) if (members[name] !== undefined) json += `,"${name}":${members[name]}`;
  return json;
}

export const objectJson = (members: Readonly<Record<string, Json>>): string => `{${membersJson(members).slice(1)}}`;
