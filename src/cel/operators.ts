/** Equality, order, membership and indexing as the CEL specification defines them, on values of any type. */
import { Buffer } from 'node:buffer';
import { celJs } from '../util/libraries.ts';
import { fail } from './error.ts';
import { running } from './frame.ts';
import { isTime, nanosOf } from './time.ts';
import { isOptional, isUint, type Optional } from './values.ts';
import { Message } from './views.ts';

/** The value of an int, a uint or a double. */
export function numberIn(value: unknown): bigint | number | undefined {
  if (typeof value === 'bigint' || typeof value === 'number') return value;
  return isUint(value) ? value.value : undefined;
}

function integerIn(value: unknown): bigint | undefined {
  const number = numberIn(value);
  return typeof number !== 'number' ? number : Number.isInteger(number) ? BigInt(number) : undefined;
}

export function typeName(value: unknown): string {
  if (value === null) return 'null';
  if (isUint(value)) return 'uint';
  if (value instanceof Uint8Array) return 'bytes';
  if (value instanceof Map) return 'map';
  if (value instanceof Message) return 'message';
  if (isOptional(value)) return 'optional';
  if (isTime(value)) return value instanceof Date ? 'timestamp' : 'duration';
  if (Array.isArray(value)) return 'list';
  const names: Record<string, string> = { string: 'string', boolean: 'bool', bigint: 'int', number: 'double' };
  return names[typeof value] ?? 'type';
}

function sign<T>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number.NaN;
}

/** By code point. JavaScript's own order, by UTF-16 unit, puts emoji before U+E000. */
function compareStrings(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  running().spendBytes(at);
  return sign(a.codePointAt(at) ?? -1, b.codePointAt(at) ?? -1);
}

/** Negative, zero or positive; NaN when either is NaN; nothing when the two have no order. */
function order(a: unknown, b: unknown): number | undefined {
  const x = numberIn(a);
  const y = numberIn(b);
  if (x !== undefined && y !== undefined) return typeof x === typeof y ? sign(x, y) : sign(Number(x), Number(y));
  if (typeof a === 'string' && typeof b === 'string') return compareStrings(a, b);
  if (typeof a === 'boolean' && typeof b === 'boolean') return sign(a, b);
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    running().spendBytes(Math.min(a.length, b.length));
    return Buffer.compare(a, b);
  }
  return isTime(a) && isTime(b) && a.constructor === b.constructor ? sign(nanosOf(a), nanosOf(b)) : undefined;
}

export const compare = (a: unknown, b: unknown): number =>
  order(a, b) ?? fail(`${typeName(a)} and ${typeName(b)} cannot be compared`);

export function equals(a: unknown, b: unknown): boolean {
  if (typeof a === 'string') {
    if (typeof b === 'string' && a.length === b.length) running().spendBytes(a.length);
    return a === b;
  }
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((one, i) => visit(one, b[i]));
  if (a instanceof Map) {
    if (!(b instanceof Map) || a.size !== b.size) return false;
    for (const [key, one] of a) if (!visit(one, lookUp(b, key))) return false;
    return true;
  }
  if (a instanceof Message) {
    if (!(b instanceof Message) || a.constructor !== b.constructor) return false;
    return [...a.fieldNames].every((name) =>
      a.has(name) ? b.has(name) && equals(a.get(name), b.get(name)) : !b.has(name),
    );
  }
  if (isOptional(a)) return isOptional(b) && equals(a.orValue(undefined), b.orValue(undefined));
  return a === b || order(a, b) === 0;
}

function visit(a: unknown, b: unknown): boolean {
  running().spend(1);
  return equals(a, b);
}

/** Numbers that are equal are the same key, whatever their type. Only a literal can have keys that are not strings. */
function lookUp(map: Map<unknown, unknown>, key: unknown): unknown {
  const integer = integerIn(key);
  if (integer === undefined) return map.get(key);
  for (const [other, value] of map) {
    running().spend(1);
    if (numberIn(other) === integer) return value;
  }
  return undefined;
}

export function mapOf(entries: readonly (readonly [unknown, unknown])[]): Map<unknown, unknown> {
  const map = new Map<unknown, unknown>();
  const seen = new Set<unknown>();
  for (const [key, value] of entries) {
    if (!['string', 'int', 'uint', 'bool'].includes(typeName(key))) fail(`a map key cannot be ${typeName(key)}`);
    if (seen.size === seen.add(numberIn(key) ?? key).size) fail('a map has the same key twice');
    map.set(key, value);
  }
  return map;
}

export function isIn(value: unknown, collection: unknown): boolean {
  if (Array.isArray(collection)) return collection.some((one) => visit(value, one));
  if (collection instanceof Map) return lookUp(collection, value) !== undefined;
  return fail(`in takes a list or a map, not ${typeName(collection)}`);
}

/** An element, an entry or a field that is set, or nothing. */
function memberOf(holder: unknown, key: unknown): unknown {
  if (holder instanceof Map) return lookUp(holder, key);
  if (Array.isArray(holder)) return holder[Number(integerIn(key) ?? fail('a list index must be an integer'))];
  if (holder instanceof Message && typeof key === 'string') return holder.has(key) ? holder.get(key) : undefined;
  return fail(`${typeName(holder)} has no fields or elements`);
}

/** `holder.?key` and `holder[?key]` */
export function optionalMember(holder: unknown, key: unknown): Optional {
  const inner = isOptional(holder) ? holder.orValue(undefined) : holder;
  return celJs().Optional.of(inner === undefined ? undefined : memberOf(inner, key));
}

/** `holder.key` and `holder[key]` */
export function member(holder: unknown, key: unknown): unknown {
  if (holder instanceof Message && typeof key === 'string') return holder.get(key);
  if (isOptional(holder)) return optionalMember(holder, key);
  const found = memberOf(holder, key);
  return found !== undefined ? found : fail(Array.isArray(holder) ? 'list index out of bounds' : 'no such key');
}

/** `has(holder.name)` */
export const hasMember = (holder: unknown, name: string): boolean =>
  holder instanceof Message ? holder.has(name) : optionalMember(holder, name).hasValue();
