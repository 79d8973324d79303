/**
 * Single measurements on their way into numbered histograms. Where there are many series, a request has only one or two
 * for each, and a whole histogram for those would cost more than all the other work on their records.
 *
 * An observation is twice its histogram's number as 32 bits, and its value. If it stands for more than one record, that
 * number is one higher, and its weight follows. They are stored, so this changes only together with the rows' format.
 */

import { keepShapes } from '../shapes.ts';
import { viewOf } from '../view.ts';
import type { Writer } from '../writer.ts';

/** The size of one without a weight. */
export const OBSERVATION_BYTES = 12;

export function writeObservation(out: Writer, number: number, value: number, weight: number): void {
  out.reserve(20);
  const { view, length } = out;
  view.setInt32(length, weight === 1 ? 2 * number : 2 * number + 1, true);
  view.setFloat64(length + 4, value, true);
  if (weight !== 1) view.setFloat64(length + 12, weight, true);
  out.length += weight === 1 ? 12 : 20;
}

/** Steps through a run of observations. */
export class ObservationReader {
  number = 0;
  /** Fractions from the start, so that the class keeps one layout. */
  value = 0.5;
  weight = 0.5;
  private at = 0;
  private readonly view: DataView;
  private readonly end: number;

  constructor(run: Uint8Array) {
    this.view = viewOf(run);
    this.end = run.length;
  }

  get done(): boolean {
    return this.at >= this.end;
  }

  next(): boolean {
    const { view, at } = this;
    if (this.done) return false;
    const head = view.getInt32(at, true);
    this.number = head >> 1;
    this.value = view.getFloat64(at + 4, true);
    this.weight = head & 1 ? view.getFloat64(at + 12, true) : 1;
    this.at += head & 1 ? 20 : 12;
    return true;
  }
}

/**
 * Gives the reader's next observations, about `maxBytes` of them, with other numbers. Those are listed by the old ones, and
 * an observation whose new one is negative is left out.
 */
export function renumber(
  one: ObservationReader,
  numbers: readonly number[],
  maxBytes: number,
  out: Writer,
): Uint8Array {
  out.length = 0;
  while (out.length < maxBytes && one.next())
    if (numbers[one.number] >= 0) writeObservation(out, numbers[one.number], one.value, one.weight);
  return out.finish();
}

keepShapes(new ObservationReader(new Uint8Array(0)));
