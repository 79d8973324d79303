/** Finds the expressions of a topology, in whichever fields its components keep them. */
import { Expression } from '../cel/index.ts';
import { Condition } from '../component/condition.ts';
import type { DraftNode, DraftStream } from './draft.ts';
import type { Path } from './problem.ts';
import type { Reader } from './reader.ts';

export type Located = readonly [expression: Expression, path: Path];

/** Those in a parsed value. A path may go on past what the user wrote. */
export function expressionsIn(value: unknown, path: Path, seen = new Set<unknown>()): Located[] {
  if (typeof value !== 'object' || value === null || seen.has(value)) return [];
  seen.add(value);
  if (value instanceof Expression) return [[value, path]];
  if (value instanceof Condition) return expressionsIn(value.expressions, path, seen);
  if (Array.isArray(value)) return value.flatMap((item, i) => expressionsIn(item, [...path, i], seen));
  // Any other class, such as a compiled pattern, is large and holds no expression.
  if (Object.getPrototypeOf(value) !== Object.prototype) return [];
  return Object.entries(value).flatMap(([key, item]) => expressionsIn(item, [...path, key], seen));
}

export const expressionsOf = ({ spec, specPath, when, path }: DraftNode): Located[] => [
  ...expressionsIn(spec, specPath),
  ...expressionsIn(when, [...path, 'when']),
];

export function checkExpressions(reader: Reader, { path, filter, order, conditions, nodes }: DraftStream): void {
  const own = { filter, ordered: order, routes: Object.fromEntries(conditions) };
  for (const [expression, at] of [...expressionsIn(own, path), ...nodes.flatMap(expressionsOf)]) {
    for (const doubt of expression.doubts()) reader.warning(reader.written(at), doubt);
  }
}
