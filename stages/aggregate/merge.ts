/** Adds a summary to an object's series and senders, and notes every change in its journal. */
import { Histogram } from '../../src/otlp/points/histogram.ts';
import { ObservationReader, renumber } from '../../src/otlp/points/observations.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { withScratch } from '../../src/otlp/scratch.ts';
import { type Journal, MAX_RUN_BYTES, type State } from './journal.ts';
import type { SummaryReader } from './summary.ts';
import type { Series } from './table.ts';

/** What may be new. */
export interface Room {
  /** For each metric. */
  readonly maxSeries: number;
  readonly senders: boolean;
  /** Missing where there is only one. */
  readonly shard: number | undefined;
}

/** How many of a summary's records were not simply added. */
export interface Merged {
  /** Refused, for want of room for their sender or their buckets. */
  senders: number;
  buckets: number;
  overflowed: number;
  baselines: number;
}

export function merge(
  summary: SummaryReader,
  { table, senders }: State,
  journal: Journal,
  room: Room,
  cumulative: boolean,
  now: number,
): Merged {
  const merged = { senders: 0, buckets: 0, overflowed: 0, baselines: 0 };
  const { families } = summary;
  const { all, grid } = table;

  /** What the sample's value adds, if anything. */
  function deltaOf(value: Value): Value | undefined {
    const { sent, records } = summary;
    if (!sent) return value;
    if (!senders.admits(sent, value, room.senders)) {
      merged.senders += records;
      return undefined;
    }
    if (senders.isBaseline(sent)) merged.baselines += records;
    const delta = senders.difference(sent, families[summary.family].metric, value, now, journal.remembered);
    // A sender that has nothing new keeps a cumulative series alive, and leaves a delta series idle.
    return delta.empty && !cumulative ? undefined : delta;
  }

  /** Adds the sample's value, and gives the series that its observations go to. `known` is the one with its key. */
  function add(known: Series | undefined): Series | undefined {
    const { value, records } = summary;
    const { bounds } = families[summary.family];
    const delta = value && deltaOf(value);
    const layout = bounds?.key ?? delta?.layout;
    if (layout === undefined) return undefined;
    const series =
      known?.pending?.layout === layout ? known : table.seriesFor(summary, layout, room.maxSeries, room.shard);
    if (!series) {
      merged.buckets += records;
      return undefined;
    }
    const first = bounds && !series.pending ? new Histogram(bounds) : undefined;
    const added = delta ?? first;
    if (added) {
      journal.added(table, series, added);
      table.add(series, added);
    }
    if (bounds) table.openRow(series, bounds);
    if (series.overflow) merged.overflowed += records;
    return series;
  }

  const numbers = all.numbersOf(summary.keys);
  const layouts = families.map(({ bounds }) => (bounds ? grid.layoutOf(bounds) : -1));
  while (summary.next()) {
    const number = numbers[summary.sample];
    if (!summary.value && grid.has(number, layouts[summary.family])) continue;
    numbers[summary.sample] = add(number < 0 ? undefined : all.values[number])?.number ?? -1;
  }
  withScratch((out) => {
    for (const reader = new ObservationReader(summary.observations); !reader.done; ) {
      const run = renumber(reader, numbers, MAX_RUN_BYTES, out);
      journal.observed(run);
      grid.observe(run);
    }
  });
  return merged;
}
