/**
 * Numbers as JavaScript numbers, with no bigint made. A 64-bit field is rounded past 2^53, which keeps its order
 * against every literal below that: so a field is only ever compared with such a literal.
 */
import { readScalar } from '../../otlp/objects.ts';
import type { Field } from '../../otlp/schema.ts';
import { readFixed32, VARINT, wireTypeOf } from '../../otlp/wire.ts';
import type { Node, Ordering } from '../ast.ts';
import type { Run } from '../frame.ts';
import { numberIn } from '../operators.ts';
import { isUint } from '../values.ts';
import type { Locate } from '../variables.ts';

export function literalNumber(node: Node): number | undefined {
  const literal = node.op === '-_' ? node.args : node;
  if (literal.op !== 'value' || (literal !== node && isUint(literal.args))) return undefined;
  const value = Number(numberIn(literal.args));
  return value <= Number.MAX_SAFE_INTEGER ? (literal === node ? value : -value) : undefined;
}

/** Reads a numeric or bool field. */
export function numberAt(field: Field, locate: Locate): Run<number> {
  if (field.kind === 'fixed64') {
    return (frame) => {
      const start = locate(frame);
      return start < 0 ? 0 : readFixed32(frame.bytes, start + 4) * 2 ** 32 + readFixed32(frame.bytes, start);
    };
  }
  const plainVarint = wireTypeOf(field) === VARINT && field.kind !== 'sint32';
  return (frame) => {
    const start = locate(frame);
    if (start < 0) return 0;
    const { bytes, end } = frame;
    if (!plainVarint || end - start > 2) return Number(readScalar(field, bytes, start, end));
    return end - start === 1 ? bytes[start] : (bytes[start] & 0x7f) | (bytes[start + 1] << 7);
  };
}

export type Comparison = Ordering | '==';

export const MIRRORED: Readonly<Record<Comparison, Comparison>> = {
  '==': '==',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
};

export const COMPARISONS: Readonly<Record<Comparison, (value: Run<number>, literal: number) => Run<boolean>>> = {
  '==': (value, literal) => (frame) => value(frame) === literal,
  '<': (value, literal) => (frame) => value(frame) < literal,
  '<=': (value, literal) => (frame) => value(frame) <= literal,
  '>': (value, literal) => (frame) => value(frame) > literal,
  '>=': (value, literal) => (frame) => value(frame) >= literal,
};
