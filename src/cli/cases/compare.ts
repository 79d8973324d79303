import { stringify } from 'yaml';
import { isObject } from '../../topology/problem.ts';
import { diffOf } from '../diff.ts';

/** Under these, an empty value is the client's own, and not a field that is unset. */
const VALUES = ['attributes', 'filtered_attributes', 'metadata', 'resource', 'body', 'as_int', 'as_double'];

const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);

function withoutUnset(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUnset);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, one]) => [key, VALUES.includes(key) ? one : withoutUnset(one)]);
  return Object.fromEntries(entries.filter(([, one]) => !isEmpty(one)));
}

/**
 * As much of `actual` as `expected` speaks of: the fields that it names, and every element of a list. `own` is set
 * inside one of `VALUES`.
 */
function project(actual: unknown, expected: unknown, own = false): unknown {
  if (expected === null && isEmpty(actual) && !own) return null;
  if (Array.isArray(actual) && Array.isArray(expected)) {
    return actual.map((one, i) => (i < expected.length ? project(one, expected[i], own) : withoutUnset(one)));
  }
  if (isObject(actual) && isObject(expected)) {
    const named = Object.entries(expected);
    return Object.fromEntries(
      named.map(([key, one]) => [
        key,
        Object.hasOwn(actual, key) ? project(actual[key], one, own || VALUES.includes(key)) : null,
      ]),
    );
  }
  // A 64-bit integer may have to be written in quotes.
  return typeof actual === 'bigint' && String(actual) === String(expected) ? expected : actual;
}

const CONTEXT_LINES = 6;

/** Empty when the records are as expected. */
export function compare(actual: unknown, expected: unknown, mask: (text: string) => string): string[] {
  const [wanted, got] = [expected, project(actual, expected)].map((value) =>
    stringify(value, { lineWidth: 0, aliasDuplicateObjects: false }),
  );
  if (wanted === got) return [];
  const lines = diffOf(wanted, got, CONTEXT_LINES).slice(1);
  return lines.map((line) => (line.startsWith('@@') ? ' …' : line[0] + mask(line.slice(1))));
}
