/**
 * Puts the fields of a message in order of number, after they were written in the order of the JSON. Messages nest,
 * so the open ones share one stack: each has a frame, which holds where each of its fields begins and ends.
 */
import { MAX_DEPTH } from '../limits.ts';
import type { Writer } from '../writer.ts';

/** Two offsets for each field number up to 16, the highest in OTLP. */
export const FRAME = 2 * 17;

/** A value inside a value takes up to three messages, and fewer than ten lie around the outermost. */
const offsets = new Int32Array(FRAME * (3 * MAX_DEPTH + 10));

/** Below this many bytes a loop copies faster than `copyWithin`. */
const SHORT = 32;

export function notePlace(frame: number, number: number, start: number, end: number): void {
  offsets[frame + 2 * number] = start;
  offsets[frame + 2 * number + 1] = end;
}

/** `fields` has a bit for each field that was noted. Together they fill `out` from `start` to its end. */
export function sortFields(out: Writer, frame: number, fields: number, start: number): void {
  let rest = fields;
  let to = start;
  for (; offsets[lowest(frame, rest)] === to; rest &= rest - 1) to = offsets[lowest(frame, rest) + 1];
  const { bytes, length } = out;
  // The free end of the buffer holds the unsorted fields, unless they are too long for it.
  const fits = 2 * length - to <= bytes.length;
  const unsorted = fits ? bytes.copyWithin(length, to, length) : bytes.slice(to, length);
  const shift = fits ? length - to : -to;
  while (rest !== 0) {
    const from = offsets[lowest(frame, rest)];
    let end = from;
    for (; rest !== 0 && offsets[lowest(frame, rest)] === end; rest &= rest - 1) end = offsets[lowest(frame, rest) + 1];
    if (end - from < SHORT) for (let i = from; i < end; i++) bytes[to + i - from] = unsorted[i + shift];
    else if (fits) bytes.copyWithin(to, from + shift, end + shift);
    else bytes.set(unsorted.subarray(from + shift, end + shift), to);
    to += end - from;
  }
}

/** Where the offsets of the field with the lowest number are. */
const lowest = (frame: number, fields: number): number => frame + 2 * (31 - Math.clz32(fields & -fields));
