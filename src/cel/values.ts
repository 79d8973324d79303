/** The values whose classes are those of cel-js. Asking about a string, a number or a bool does not evaluate it. */
import type { Optional } from '@marcbachmann/cel-js';
import type { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { celJs } from '../util/libraries.ts';

export type { Duration, Optional, UnsignedInt };

export const uintOf = (value: bigint): UnsignedInt => new (celJs().UnsignedInt)(value);

export const isUint = (value: unknown): value is UnsignedInt =>
  typeof value === 'object' && value instanceof celJs().UnsignedInt;

export const isOptional = (value: unknown): value is Optional =>
  typeof value === 'object' && value instanceof celJs().Optional;

export const isDuration = (value: unknown): value is Duration =>
  typeof value === 'object' && value instanceof celJs().Duration;
