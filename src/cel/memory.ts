/** Keeps count of the memory that an evaluation holds, so that it fails before the isolate does. */
import { weightOf, weightOfText } from '../otlp/edit/weight.ts';
import { AnyValue } from '../otlp/schema.ts';
import type { Evaluate } from './ast.ts';
import { type Frame, running } from './frame.ts';

const VALUE_BYTES = 32;
const ELEMENT_BYTES = 64;

/** On a payload below this size the cost budget is limit enough, so the usual request pays for no counting. */
const LIGHT_PAYLOAD_BYTES = 256 * 1024;

/** In JSON a byte can become six characters, of two bytes each. */
const MOST_AS_JSON = 12;

/** A string or a number lets go of what it was made from. Any other result may still hold all of that. */
export const weighing =
  (evaluate: Evaluate): Evaluate =>
  (evaluator, node, scope) => {
    const frame = running();
    if (frame.bytes.length < LIGHT_PAYLOAD_BYTES) return evaluate(evaluator, node, scope);
    const before = frame.held;
    frame.needs(0);
    const value = evaluate(evaluator, node, scope);
    if (typeof value === 'string') frame.held = before + VALUE_BYTES + weightOfText(value);
    else if (typeof value !== 'object') frame.held = before;
    else if (value instanceof Uint8Array) frame.held = before + value.length;
    else
      frame.held += ELEMENT_BYTES * (1 + (Array.isArray(value) ? value.length : value instanceof Map ? value.size : 0));
    return value;
  };

/** What the array or map in the `AnyValue` of a range takes once it is decoded whole, and then written as JSON. */
export const weightOfCollection = ({ bytes }: Frame, start: number, end: number): number =>
  weightOf(AnyValue, bytes, start, end) + MOST_AS_JSON * (end - start);
