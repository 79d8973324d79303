/** What `aggregate`, `span_metrics` and `measure` have in common. They differ in how they reduce an event. */
import type { Condition } from '../../src/component/condition.ts';
import { countRecords } from '../../src/component/event.ts';
import { DELIVERED, type Outcome, retry, TIMED_OUT, WITHDRAWN } from '../../src/component/outcome.ts';
import type { Resident } from '../../src/component/resident.ts';
import { type Reducer, type StoringStageType, storingStage } from '../../src/component/stage.ts';
import type { ComponentType } from '../../src/component/type.ts';
import { SIGNALS, type Signal } from '../../src/otlp/schema.ts';
import { Aggregation, type Settings } from './aggregation.ts';
import type { SeriesSpec } from './fields.ts';
import type { Merged } from './merge.ts';
import { SummaryReader } from './summary.ts';

interface SeriesStage<Spec> extends ComponentType<Spec> {
  /** The signals that it takes in. By default all, and it passes on none of them. */
  readonly signals?: readonly Signal[];
  /** The fields, apart from `shards`, on which it depends which series a sender is in. */
  grouping?(spec: Spec): unknown;
  reducer(spec: Spec, when: Condition | undefined): Reducer;
}

const FULL = retry('it holds as much as its max_bytes allows', { untried: true });

const TOO_MANY_SENDERS = 'it cannot remember more senders of cumulative metrics; send deltas, or raise shards';
const TOO_MANY_BUCKETS = 'a histogram has more series and sets of buckets than max_series allows';

function outcomeOf({ senders, buckets }: Merged): Outcome {
  if (senders + buckets === 0) return DELIVERED;
  const warnings = [...(senders > 0 ? [TOO_MANY_SENDERS] : []), ...(buckets > 0 ? [TOO_MANY_BUCKETS] : [])];
  return { kind: 'delivered', leftOut: senders + buckets, warnings };
}

function resident(settings: Settings): Resident {
  const { context } = settings;
  const aggregation = context.shared(() => new Aggregation(context));
  return {
    async consume(event, delivery) {
      // Its caller will send it again.
      if (delivery.signal?.aborted) return context.fail(event, WITHDRAWN, delivery);
      if (!delivery.irrevocable && delivery.deadline <= context.clock.now())
        return context.fail(event, TIMED_OUT, delivery);
      if (context.backlog.room() <= 0) return context.fail(event, FULL, delivery);
      const refused = aggregation.add(new SummaryReader(event[0].bytes), settings);
      await aggregation.commit();
      context.drop('too_many_senders', refused.senders);
      context.drop('unmergeable', refused.buckets);
      context.drop('merged', countRecords(event) - refused.senders - refused.buckets);
      return outcomeOf(refused);
    },
    wake: (standing) => aggregation.wake(settings, standing),
    flush: () => aggregation.flush(settings),
    held: () => aggregation.held(),
    purge() {
      // The backlog is purged next, and counts these points with its own.
      aggregation.reset(settings);
      return 0;
    },
  };
}

export function seriesStage<Spec extends SeriesSpec>(stage: SeriesStage<Spec>): StoringStageType<Spec> {
  const { signals = SIGNALS, grouping, ...type } = stage;
  return storingStage({
    ...type,
    signals,
    takesWhen: true,
    traits: (spec) => ({ ...type.traits?.(spec), temporality: spec.temporality }),
    rules: ({ max_bytes, max_age }) => ({ max_bytes, max_age, ordered: true }),
    placement: ({ shards }) => ({
      by: 'key',
      family: 'series',
      partitions: shards,
      // A summary that was sent twice would be added twice.
      ordered: true,
      linger: { ms: 20, records: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY },
    }),
    create(spec, context) {
      const { interval, temporality, max_series: maxSeries, shards } = spec;
      const sharding = shards > 1 ? JSON.stringify([shards, grouping?.(spec)]) : '';
      const cumulative = temporality === 'cumulative';
      return resident({ context, interval, cumulative, maxSeries, shards, sharding });
    },
  });
}
