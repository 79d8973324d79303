/**
 * A reading is what one isolate has made of a topology's text, as JSON: the document, and the trees of its expressions.
 * It spares other isolates YAML and cel-js. No variable has gone into it, so it holds no secret and suits every isolate.
 *
 * It begins with a checksum of that JSON, of the text and of Weir's own sources. So it serves only the code that made
 * it, and its form can change freely.
 */
import { stamp } from '../../dist/stamp.js';
import type { Trees } from '../cel/trees.ts';
import { Hash128 } from '../otlp/hash.ts';
import { viewOf } from '../otlp/view.ts';

/** In characters. It is stored in one row. */
const MAX_LENGTH = 512 * 1024;

interface Reading {
  readonly document: unknown;
  readonly trees: Trees;
}

function checksumOf(text: string, json: string): string {
  const bytes = new TextEncoder().encode(stamp + text + json);
  return new Hash128().add(viewOf(bytes), 0, bytes.length).words.join();
}

/**
 * The least length of a value as JSON, which aliases can make far greater than that of its text. Endless for what JSON
 * lacks: YAML also has dates, bytes, sets and more numbers.
 */
function lengthOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0) ? 1 : Infinity;
  if (typeof value !== 'object' || value === null) return 1;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return Infinity;
  const parts = Array.isArray(value) ? value : Object.entries(value);
  return parts.reduce((sum: number, part) => sum + lengthOf(part), 1);
}

/** Nothing for one that is too long, or that JSON would change. */
export function writeReading(text: string, { document, trees }: Reading): string | undefined {
  if (lengthOf(document) > MAX_LENGTH) return undefined;
  const json = JSON.stringify({ document, trees: [...trees] });
  return json.length <= MAX_LENGTH ? `${checksumOf(text, json)} ${json}` : undefined;
}

/** Nothing for one that is damaged, or was made of another text or by other code. */
export function openReading(text: string, reading: string): Reading | undefined {
  const space = reading.indexOf(' ');
  const json = reading.slice(space + 1);
  if (reading.slice(0, space) !== checksumOf(text, json)) return undefined;
  const { document, trees } = JSON.parse(json);
  return { document, trees: new Map(trees) };
}
