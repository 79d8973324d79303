/** The spec fields that `aggregate`, `span_metrics` and `measure` share. */
import * as z from 'zod';
import { storingFields } from '../../src/component/backlog.ts';
import { duration, oneOrMany } from '../../src/component/fields.ts';
import { ascending, MAX_BOUNDS } from '../../src/otlp/points/histogram.ts';

export const attributeKeys: z.ZodType<string[]> = oneOrMany(z.string().min(1, 'must not be empty'));

export const bucketList = <Input>(bound: z.ZodType<number, Input>): z.ZodArray<z.ZodType<number, Input>> =>
  z
    .array(bound)
    .min(1, 'needs at least one bound')
    .max(MAX_BOUNDS)
    .refine(ascending, 'each must be above the one before');

export const seriesFields = {
  interval: duration
    .refine((ms) => ms >= 10 && Number.isInteger(ms), 'must be whole milliseconds, and at least 10ms')
    .meta({ kind: 'duration' })
    .prefault('60s')
    .describe('How often each series is sent.'),
  temporality: z
    .enum(['delta', 'cumulative'])
    .default('delta')
    .describe('Of the sums and histograms that it sends. A new cumulative series starts with a zero.'),
  max_series: z
    .int()
    .min(1)
    .default(10_000)
    .describe('For each metric. Further series are merged into one with `otel.metric.overflow: true`.'),
  shards: z.int().min(1).max(256).default(1).describe('How many objects share the series.'),
  ...storingFields,
};

export const resourceKeys = attributeKeys
  .prefault('service.name')
  .describe('The only attributes of the resource that are kept.');

export type SeriesSpec = z.output<z.ZodObject<typeof seriesFields>>;
