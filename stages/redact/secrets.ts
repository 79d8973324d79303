/** Finds the secrets in a text, also behind percent-encoding and backslash escapes, and replaces them where they stand. */
import { Buffer } from 'node:buffer';
import { RecordTooLarge, weightOfText } from '../../src/otlp/edit/weight.ts';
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

/** What each takes in memory until its string is done. */
const ESCAPE_BYTES = 96;
const SECRET_BYTES = 256;

/** The memory that is left for one string. Past it the record is left out, and never passed on unread. */
interface Room {
  bytes: number;
}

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

function take(room: Room, bytes: number): void {
  room.bytes -= bytes;
  if (room.bytes < 0) throw new RecordTooLarge('a string is too large to be searched');
}

/** One layer of escapes taken off a text, and the way from a place in the result back to the text. */
function unescaped(text: string, room: Room): { text: string; placeOf(at: number): number } | undefined {
  /** After each escape: the place in the result, and by how much the text is longer up to there. */
  const ends: number[] = [];
  const saved: number[] = [];
  const pieces: string[] = [];
  let total = 0;
  let done = 0;
  let widens = false;
  // `replace` would list every match before it gave the first.
  ESCAPES.lastIndex = 0;
  for (let match = ESCAPES.exec(text); match; match = ESCAPES.exec(text)) {
    take(room, ESCAPE_BYTES);
    const meaning = meaningOf(match[0]);
    pieces.push(text.slice(done, match.index), meaning);
    done = ESCAPES.lastIndex;
    widens ||= meaning > '\xff';
    total += match[0].length - meaning.length;
    ends.push(done - total);
    saved.push(total);
  }
  if (ends.length === 0) return undefined;
  take(room, widens ? 2 * text.length : weightOfText(text));
  pieces.push(text.slice(done));
  return {
    text: pieces.join(''),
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

function secretsIn(text: string, finders: readonly Finder[], suspicion: number, layer: number, room: Room): Secret[] {
  const inner = (suspicion & ESCAPE) !== 0 && layer < MAX_LAYERS ? unescaped(text, room) : undefined;
  const found = inner
    ? secretsIn(inner.text, finders, EVERYTHING, layer + 1, room).map(({ start, end, value }) => ({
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
    take(room, SECRET_BYTES);
    found.push({ start, end, value: text.slice(start, end) });
  };
  for (const { needs, find } of finders) if ((suspicion & needs) !== 0) find(text, report);
  return found;
}

/**
 * Secrets that overlap are replaced as one. The rest of the text stays as it was written. Throws
 * `RecordTooLarge` rather than take more than `bytes` of memory, the text included.
 */
export function replaceSecrets(
  text: string,
  finders: readonly Finder[],
  suspicion: number,
  replacement: (secret: string) => string,
  bytes: number,
): string {
  const weight = weightOfText(text);
  const room = { bytes: bytes - weight };
  const secrets = secretsIn(text, finders, suspicion, 0, room).sort((a, b) => a.start - b.start || b.end - a.end);
  if (secrets.length === 0) return text;
  take(room, weight);
  const pieces: string[] = [];
  let copied = 0;
  for (const { start, end, value } of secrets) {
    if (start >= copied) pieces.push(text.slice(copied, start), replacement(value));
    copied = Math.max(copied, end);
  }
  pieces.push(text.slice(copied));
  return pieces.join('');
}
