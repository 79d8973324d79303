/** Attribute values and log bodies as ordinary JavaScript values. */
import { MAX_DEPTH, Malformed, TOO_DEEP } from '../limits.ts';
import type { AnyValue, KeyValue } from '../model.ts';

export type Plain = string | number | bigint | boolean | null | Uint8Array | Plain[] | { [key: string]: Plain };

/** Names a value's type for an error message, without showing the value. */
export function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const name = typeof value === 'object' ? (value.constructor?.name ?? 'object') : typeof value;
  return `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`;
}

/**
 * An integer reads as a number where that is exact, and otherwise as a bigint. An empty value reads as null.
 *
 * @example toPlain(item.record.body)
 */
export function toPlain(value: AnyValue | undefined): Plain {
  if (value?.int_value !== undefined) {
    return Number.isSafeInteger(Number(value.int_value)) ? Number(value.int_value) : value.int_value;
  }
  if (value?.array_value) return value.array_value.values.map(toPlain);
  if (value?.kvlist_value) {
    return Object.fromEntries(value.kvlist_value.values.map((entry) => [entry.key, toPlain(entry.value)]));
  }
  return value?.string_value ?? value?.bool_value ?? value?.double_value ?? value?.bytes_value ?? null;
}

/**
 * A whole number becomes an integer, and any other a double.
 *
 * @example item.record.body = fromPlain({ order: 17, paid: true })
 */
export const fromPlain = (plain: Plain): AnyValue => convert(plain, 1);

function convert(plain: Plain | undefined, depth: number): AnyValue {
  if (depth > MAX_DEPTH) throw new Malformed(TOO_DEEP);
  if (typeof plain === 'string') return { string_value: plain };
  if (typeof plain === 'boolean') return { bool_value: plain };
  if (typeof plain === 'bigint') return { int_value: plain };
  if (typeof plain === 'number') {
    return Number.isSafeInteger(plain) ? { int_value: BigInt(plain) } : { double_value: plain };
  }
  if (plain === null || plain === undefined) return {};
  if (plain instanceof Uint8Array) return { bytes_value: plain };
  if (Array.isArray(plain)) return { array_value: { values: Array.from(plain, (one) => convert(one, depth + 1)) } };
  if (Object.prototype.toString.call(plain) !== '[object Object]') {
    throw new TypeError(`${describe(plain)} cannot be an OTLP value`);
  }
  const values = Object.entries(plain).map(([key, one]) => ({ key, value: convert(one, depth + 1) }));
  return { kvlist_value: { values } };
}

/**
 * Gives undefined for a missing key.
 *
 * @example getAttribute(item.resource.attributes, 'service.name')
 */
export function getAttribute(attributes: readonly KeyValue[], key: string): Plain | undefined {
  const found = attributes.findLast((entry) => entry.key === key);
  return found && toPlain(found.value);
}

/**
 * Adds or replaces an attribute, in place. Setting it to undefined removes it.
 *
 * @example setAttribute(item.span.attributes, 'team', 'payments')
 */
export function setAttribute(attributes: KeyValue[], key: string, plain: Plain | undefined): void {
  const at = attributes.findLastIndex((entry) => entry.key === key);
  if (plain === undefined) {
    if (at >= 0) attributes.splice(at, 1);
  } else if (at >= 0) attributes[at] = { ...attributes[at], value: fromPlain(plain) };
  else attributes.push({ key, value: fromPlain(plain) });
}
