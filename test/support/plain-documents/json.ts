/** JSON text from plain objects. A function gives undefined for a member that is to be left out. */
import type { AnyValue, KeyValue } from '../../../src/otlp/model.ts';
import { hex, valueJson } from '../../../src/sinks/plain-json.ts';

export { doubleJson, hex, levelOf, serviceOf, valueJson } from '../../../src/sinks/plain-json.ts';

export type Json = string | undefined;

export const textJson = (text: string | undefined): Json => (text ? JSON.stringify(text) : undefined);

export const idJson = (id: Uint8Array): Json => (id.length > 0 ? `"${hex(id)}"` : undefined);

/** RFC 3339 in UTC, with all nine digits. */
const timestamp = (unixNanos: bigint): string =>
  new Date(Number(unixNanos / 1_000_000n))
    .toISOString()
    .replace('Z', `${String(unixNanos % 1_000_000n).padStart(6, '0')}Z`);

export const timeJson = (unixNanos: bigint): Json => (unixNanos > 0n ? `"${timestamp(unixNanos)}"` : undefined);

export const countJson = (count: number | bigint): Json => (count ? String(count) : undefined);

export const listJson = <T>(list: readonly T[], each: (element: T, index: number) => string): Json =>
  list.length > 0 ? `[${list.map(each).join(',')}]` : undefined;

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
