/** Rates, from the totals that the page has polled. */
import type { Counts } from '../pipeline/counts.ts';

export interface Reading {
  readonly time: number;
  readonly nodes: ReadonlyMap<string, Counts>;
}

/** Isolates report every two seconds, each at its own time, so a shorter window would flicker. */
const WINDOW_MS = 10_000;

export type Measure = (counts: Counts) => number;

export const MEASURES = {
  in: (counts) => counts.in,
  out: (counts) => counts.out,
  made: (counts) => counts.made,
  dropped: (counts) => Object.values(counts.dropped).reduce((sum, count) => sum + count, 0),
  failed: (counts) => counts.failed,
} satisfies Record<string, Measure>;

export function totalOf(reading: Reading | undefined, ids: readonly string[], measure: Measure): number {
  return ids.reduce((sum, id) => {
    const counts = reading?.nodes.get(id);
    return sum + (counts ? measure(counts) : 0);
  }, 0);
}

/** Records a second over these nodes, up to the last reading. Missing until there are two readings. */
export function rateOf(readings: readonly Reading[], ids: readonly string[], measure: Measure): number | undefined {
  if (readings.length < 2) return undefined;
  const last = readings[readings.length - 1];
  const first = readings.find(({ time }, i) => time >= last.time - WINDOW_MS || i === readings.length - 2) as Reading;
  const more = totalOf(last, ids, measure) - totalOf(first, ids, measure);
  return (Math.max(0, more) * 1000) / (last.time - first.time);
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function formatRate(rate: number | undefined): string {
  if (rate === undefined) return '–';
  if (rate > 0 && rate < 0.1) return '<0.1/s';
  return `${compact.format(rate < 10 ? Math.round(rate * 10) / 10 : Math.round(rate))}/s`;
}

export const formatCount = (count: number): string =>
  count < 1_000_000 ? count.toLocaleString('en') : compact.format(count);
