/** Finds the secrets in a text, also behind percent-encoding and backslash escapes, and replaces them where they stand. */
import { Buffer } from 'node:buffer';
import { TooLarge } from '../../src/otlp/limits.ts';
import type { Finder } from './finders.ts';
import { ESCAPE } from './suspicion.ts';

interface Secret {
  readonly start: number;
  readonly end: number;
  /** Decoded, so that it hashes alike however it was written. */
  readonly value: string;
}

/** A URL inside a URL inside a URL inside JSON. */
const MAX_LAYERS = 4;

/** Bounds the memory that one string takes. Past it the event is rejected, and never passed on unread. */
const MAX_PER_STRING = 250_000;

const EVERYTHING = ~0;

const CONTINUATION = '%[89ab][\\da-f]';
const ESCAPES = new RegExp(
  [
    '%[0-7][\\da-f]',
    `%[cd][\\da-f]${CONTINUATION}`,
    `%e[\\da-f](?:${CONTINUATION}){2}`,
    `%f[0-4](?:${CONTINUATION}){3}`,
    '\\\\u[\\da-f]{4}',
    '\\\\[nrt"/\\\\]',
  ].join('|'),
  'gi',
);

function meaningOf(escaped: string): string {
  if (escaped[0] === '%') {
    if (escaped.length === 3) return String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return Buffer.from(escaped.replaceAll('%', ''), 'hex').toString();
  }
  if (escaped.length > 2) return String.fromCharCode(Number.parseInt(escaped.slice(2), 16));
  return /[nrt]/i.test(escaped[1]) ? ' ' : escaped[1];
}

function bounded(list: readonly unknown[], what: string): void {
  if (list.length > MAX_PER_STRING) throw new TooLarge(`more than ${MAX_PER_STRING} ${what} in one string`);
}

/** One layer of escapes taken off a text, and the way from a place in the result back to the text. */
function unescaped(text: string): { text: string; placeOf(at: number): number } | undefined {
  /** After each escape: the place in the result, and by how much the text is longer up to there. */
  const ends: number[] = [];
  const saved: number[] = [];
  let total = 0;
  const result = text.replace(ESCAPES, (escaped, at: number) => {
    const meaning = meaningOf(escaped);
    total += escaped.length - meaning.length;
    ends.push(at + escaped.length - total);
    saved.push(total);
    bounded(ends, 'escapes');
    return meaning;
  });
  if (ends.length === 0) return undefined;
  return {
    text: result,
    placeOf(at) {
      let low = 0;
      for (let high = ends.length; low < high; ) {
        const middle = (low + high) >>> 1;
        if (ends[middle] <= at) low = middle + 1;
        else high = middle;
      }
      return low === 0 ? at : at + saved[low - 1];
    },
  };
}

function secretsIn(text: string, finders: readonly Finder[], suspicion: number, layer: number): Secret[] {
  const inner = (suspicion & ESCAPE) !== 0 && layer < MAX_LAYERS ? unescaped(text) : undefined;
  const found = inner
    ? secretsIn(inner.text, finders, EVERYTHING, layer + 1).map(({ start, end, value }) => ({
        start: inner.placeOf(start),
        end: inner.placeOf(end),
        value,
      }))
    : [];
  const startsByEnd = inner && new Map(found.map(({ start, end }) => [end, start]));
  const report = (start: number, end: number): void => {
    // In `to%20ann@example.com` the decoded address is the right one: the 20 belongs to the escape.
    const known = startsByEnd?.get(end);
    const insideEscape = text[start - 1] === '%' || text[start - 1] === '\\';
    if (start === end || (known !== undefined && insideEscape && known - start <= 8)) return;
    found.push({ start, end, value: text.slice(start, end) });
    bounded(found, 'matches');
  };
  for (const { needs, find } of finders) if ((suspicion & needs) !== 0) find(text, report);
  return found;
}

/** Secrets that overlap are replaced as one. The rest of the text stays as it was written. */
export function replaceSecrets(
  text: string,
  finders: readonly Finder[],
  suspicion: number,
  replacement: (secret: string) => string,
): string {
  const secrets = secretsIn(text, finders, suspicion, 0).sort((a, b) => a.start - b.start || b.end - a.end);
  let result = '';
  let copied = 0;
  for (const { start, end, value } of secrets) {
    if (start >= copied) result += text.slice(copied, start) + replacement(value);
    copied = Math.max(copied, end);
  }
  return result + text.slice(copied);
}
