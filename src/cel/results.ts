/** What the callers of an expression want from it, checked at load where the type is known and otherwise on use. */
import { Encoded } from '../otlp/edit/lossless.ts';
import { MAX_DEPTH, TOO_DEEP } from '../otlp/limits.ts';
import type * as model from '../otlp/model.ts';
import { decode } from '../otlp/objects.ts';
import { AnyValue } from '../otlp/schema.ts';
import type { Type } from './ast.ts';
import { asText, isEntry } from './attributes.ts';
import { checkedInt } from './conversions.ts';
import { fail } from './error.ts';
import { checkLength, type Frame } from './frame.ts';
import { weightOfCollection } from './memory.ts';
import { numberIn, typeName } from './operators.ts';
import { DURATION, formatTime, isTime, nanosOf, TIMESTAMP } from './time.ts';
import { isOptional } from './values.ts';
import { View } from './views.ts';

export interface Wanted<T> {
  readonly noun: string;
  /** Whether a result of this static type can be converted. */
  accepts(type: Type): boolean;
  /** The static type that needs no conversion. */
  readonly exact?: string;
  convert(value: unknown, frame: Frame, type: Type): T;
}

const wrong = (value: unknown, noun: string): never => fail(`the result is ${typeName(value)}, not ${noun}`);

function exactly<T>(name: string, javascript: 'boolean' | 'string'): Wanted<T> {
  return {
    noun: `a ${name}`,
    exact: name,
    accepts: (type) => type.name === name || type.kind === 'dyn',
    convert: (value) => (typeof value === javascript ? (value as T) : wrong(value, `a ${name}`)),
  };
}

export const BOOL: Wanted<boolean> = exactly('bool', 'boolean');
export const STRING: Wanted<string> = exactly('string', 'string');

const isScalar = ({ kind, name }: Type): boolean =>
  kind === 'dyn' || (kind === 'primitive' && name !== 'type') || name === TIMESTAMP || name === DURATION;

export const SCALAR_TEXT: Wanted<string> = {
  noun: 'a single value, such as a string or a number',
  exact: 'string',
  accepts: isScalar,
  convert(value) {
    if (isTime(value)) return formatTime(value);
    const plain = numberIn(value) ?? value;
    return typeof plain !== 'object' || plain === null || plain instanceof Uint8Array
      ? asText(plain)
      : wrong(value, this.noun);
  },
};

const STORABLE = 'a value that OTLP can hold';

function isStorable(type: Type): boolean {
  if (type.keyType && type.keyType.kind === 'primitive' && type.keyType.name !== 'string') return false;
  if (type.valueType) return type.name === 'list<KeyValue>' || isStorable(type.valueType);
  return isScalar(type) || type.kind === 'param' || type.name === AnyValue.name;
}

function entriesOf(value: unknown): Iterable<[unknown, unknown]> | undefined {
  if (value instanceof Map) return value;
  if (!Array.isArray(value) || value.length === 0 || !value.every(isEntry)) return undefined;
  return new Map(value.map((entry) => [entry.get('key'), entry.get('value')]));
}

function depthOf({ array_value, kvlist_value }: model.AnyValue): number {
  const inner = array_value?.values ?? kvlist_value?.values.map((entry) => entry.value ?? {}) ?? [];
  return 1 + inner.reduce((deepest, one) => Math.max(deepest, depthOf(one)), 0);
}

/** The values made so far for one result. */
interface Tally {
  readonly frame: Frame;
  count: number;
  /** What they take in memory until they are written. */
  bytes: number;
}

const ELEMENT_BYTES = 96;
const ENTRY_BYTES = 384;

function take(tally: Tally, bytes: number): void {
  tally.bytes += bytes;
  tally.frame.needs(tally.bytes);
}

const STRING_TAG = 0x0a;

/** A string is told at a glance, and is by far the most common. */
const isCollection = (value: View): boolean =>
  value.frame.bytes[value.start] !== STRING_TAG && (value.has('array_value') || value.has('kvlist_value'));

function toAnyValue(value: unknown, tally: Tally, depth: number): model.AnyValue {
  if (depth > MAX_DEPTH) fail(TOO_DEEP);
  const { frame } = tally;
  checkLength(++tally.count);
  frame.spend(1);
  if (typeof value === 'string') return { string_value: value };
  if (typeof value === 'boolean') return { bool_value: value };
  if (typeof value === 'number') return { double_value: value };
  const integer = isTime(value) ? nanosOf(value) : numberIn(value);
  if (integer !== undefined) return { int_value: checkedInt(integer as bigint) };
  if (value === null) return {};
  if (value instanceof Uint8Array) return { bytes_value: value };
  if (isOptional(value)) return toAnyValue(value.orValue(null), tally, depth);
  if (value instanceof View && value.type === AnyValue) {
    frame.spendBytes(value.end - value.start);
    take(tally, isCollection(value) ? weightOfCollection(frame, value.start, value.end) : value.end - value.start);
    const decoded = decode<model.AnyValue>(AnyValue, frame.bytes, value.start, value.end);
    return depth - 1 + depthOf(decoded) > MAX_DEPTH ? fail(TOO_DEEP) : decoded;
  }
  if (Array.isArray(value)) take(tally, value.length * (isEntry(value[0]) ? ENTRY_BYTES : ELEMENT_BYTES));
  const entries = entriesOf(value);
  if (entries) {
    const values = Array.from(entries, ([key, one]) => ({
      key: typeof key === 'string' ? key : fail(`a map with ${typeName(key)} keys is not ${STORABLE}`),
      value: toAnyValue(one, tally, depth + 1),
    }));
    return { kvlist_value: { values } };
  }
  if (!Array.isArray(value)) return wrong(value, STORABLE);
  return { array_value: { values: value.map((one) => toAnyValue(one, tally, depth + 1)) } };
}

/** Null gives nothing. */
export const VALUE: Wanted<model.AnyValue | undefined> = {
  noun: STORABLE,
  accepts: isStorable,
  convert(result, frame, type) {
    const value = isOptional(result) ? result.orValue(null) : result;
    if (value === null) return undefined;
    const noAttributes = type.name === 'list<KeyValue>' && (value as unknown[]).length === 0;
    return toAnyValue(noAttributes ? new Map() : value, { frame, count: 0, bytes: 0 }, 1);
  },
};

/** A value from this size on is copied faster than it is decoded. */
const MOVED_BYTES = 4096;

/** As `VALUE`, for a caller that only writes it: a large value of the payload stays as its bytes, whatever it holds. */
export const MOVABLE: Wanted<model.AnyValue | Encoded | undefined> = {
  ...VALUE,
  convert(result, frame, type) {
    if (!(result instanceof View && result.type === AnyValue && result.end - result.start >= MOVED_BYTES))
      return VALUE.convert(result, frame, type);
    frame.spendBytes(result.end - result.start);
    return new Encoded(frame.bytes, result.start, result.end);
  },
};
