import * as z from 'zod';
import { compileWherePossible, ExpressionError } from '../src/cel/index.ts';
import { type Condition, condition } from '../src/component/condition.ts';
import type { Call } from '../src/component/context.ts';
import { expression } from '../src/component/expressions.ts';
import type { Reducer } from '../src/component/stage.ts';
import type { Cursor } from '../src/otlp/cursor.ts';
import { Hash128 } from '../src/otlp/hash.ts';
import { remembered } from '../src/otlp/objects.ts';
import type { Payload } from '../src/otlp/payload.ts';
import { type Bounds, boundsOf } from '../src/otlp/points/histogram.ts';
import { Sum } from '../src/otlp/points/numbers.ts';
import type { RecordIndex } from '../src/otlp/record-index.ts';
import { SIGNALS } from '../src/otlp/schema.ts';
import { viewOf } from '../src/otlp/view.ts';
import type { Writer } from '../src/otlp/writer.ts';
import { Dimensions } from './aggregate/dimensions.ts';
import { attributeKeys, bucketList, resourceKeys, seriesFields } from './aggregate/fields.ts';
import { Origins } from './aggregate/origins.ts';
import { type Family, familyOf, headOf, type Metric, metricOf, NO_BYTES, type Origin } from './aggregate/series.ts';
import { seriesStage } from './aggregate/stage.ts';
import { Summarizer, type Target } from './aggregate/summarizer.ts';
import { Weights } from './aggregate/weights.ts';

const NUMERIC = /^(int|uint|double|dyn|AnyValue|optional<.*>)$/;

const number = expression((source) => {
  const expressions = compileWherePossible(source, 'value');
  const [{ type }] = Object.values(expressions);
  if (NUMERIC.test(type)) return expressions;
  throw new ExpressionError(`the result is ${type}, not a number; to read an attribute as one, use get_number('key')`);
});

const definition = z
  .strictObject({
    name: z.string().min(1, 'must not be empty').max(255).describe("The metric's name."),
    unit: z.string().max(63).default('').describe('Its unit, such as `ms` or `By`.'),
    when: condition.optional().describe('The records that are measured. By default all.'),
    dimensions: attributeKeys
      .default([])
      .describe("Each series' attributes, from the record or else from its resource."),
    value: number.optional().describe('A number for each record, which is summed. Without it, records are counted.'),
    buckets: bucketList(z.number()).optional().describe('Upper bounds, which make a histogram of `value`.'),
  })
  .refine(({ value, buckets }) => value || !buckets, { path: ['buckets'], error: 'needs a value to sort into them' })
  .refine(({ when, value }) => !when || !value || SIGNALS.some((signal) => when.expressions[signal] && value[signal]), {
    path: ['value'],
    error: 'cannot be read from any signal that `when` names, so nothing would be measured',
  });

const spec = z.strictObject({
  metrics: z
    .array(definition)
    .min(1, 'needs at least one metric')
    .superRefine((list, context) => {
      for (const [i, { name }] of list.entries()) {
        if (list.findIndex((other) => other.name === name) < i)
          context.addIssue({ code: 'custom', path: [i, 'name'], message: `another metric is named "${name}" already` });
      }
    })
    .describe('The metrics to make.'),
  resource_keys: resourceKeys,
  ...seriesFields,
});

/** How one metric is kept. */
interface Instrument {
  readonly metric: Metric;
  /** Missing for a sum. */
  readonly bounds: Bounds | undefined;
}

/** A count is a histogram of which only the count is sent, because that carries fractions over. */
function instrumentOf({ value, buckets, ...naming }: z.output<typeof definition>): Instrument {
  if (!value) return { metric: metricOf(naming, 'histogram', false, NO_BYTES, headOf(naming)), bounds: boundsOf([]) };
  return { metric: metricOf(naming, buckets ? 'histogram' : 'sum', false), bounds: buckets && boundsOf(buckets) };
}

/** Gives the amount that a record adds to a metric, or nothing. No record and no expression fails the event. */
function amountsOf(
  { when, value }: z.output<typeof definition>,
  payload: Payload,
  call: Call,
): ((cursor: Cursor, weight: number) => number | undefined) | undefined {
  const matches = when ? when.bind(payload, call.request) : () => true;
  const evaluate = value?.[payload.signal]?.bind(payload, call.request);
  if (!matches || (value && !evaluate)) return undefined;
  return (cursor, weight) => {
    try {
      if (!matches(cursor)) return undefined;
      if (!evaluate) return 0;
      const result = evaluate(cursor);
      const amount = Number(result?.double_value ?? result?.int_value);
      if (Number.isFinite(amount * weight)) return amount;
      call.note('not_finite', 1);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      call.note('expression_failed', 1);
    }
    return undefined;
  };
}

function reducer({ metrics, resource_keys, shards }: z.output<typeof spec>, when: Condition | undefined): Reducer {
  const measures = metrics.map((one) => ({ one, ...instrumentOf(one), dimensions: new Dimensions(one.dimensions) }));
  const origins = new Origins((key) => resource_keys.includes(key));
  const weights = new Weights();
  const hash = new Hash128();
  const summarizer = new Summarizer(shards);

  /** Gives what finds the series of each record of one payload. */
  function targeting({ metric, bounds, dimensions }: (typeof measures)[number], { bytes }: RecordIndex) {
    const view = viewOf(bytes);
    const describe = (out: Writer): void => dimensions.write(out, bytes, view);
    let family: Family | undefined;
    return (cursor: Cursor, origin: Origin | undefined): Target => {
      if (!family || family.origin !== origin) family = familyOf(metric, origin, bounds);
      return { family, hash: dimensions.read(cursor, view, hash.resume(family.hash)) ? hash : undefined, describe };
    };
  }

  function reduce(payload: Payload, call: Call): void {
    const matches = when ? when.bind(payload, call.request) : () => true;
    const amounts = measures.map(({ one }) => amountsOf(one, payload, call));
    if (!matches || !amounts.some(Boolean)) return;
    const targets = measures.map((measure) => targeting(measure, payload.index));
    const originAt = remembered((_, cursor) => origins.made(cursor));
    for (const cursor = payload.cursor(); cursor.next(); ) {
      if (!matches(cursor)) continue;
      const weight = weights.of(cursor);
      // A record is accounted for by the first metric that measures it.
      let records = 1;
      for (let i = 0; i < measures.length; i++) {
        const amount = amounts[i]?.(cursor, weight);
        if (amount === undefined) continue;
        const target = targets[i](cursor, originAt(cursor.resource, cursor));
        if (measures[i].bounds) summarizer.observe(target, amount, weight, records);
        else summarizer.add(target, new Sum(amount * weight), records);
        records = 0;
      }
    }
  }

  return (event, call) => {
    const summaries = summarizer.summarize(call, () => {
      for (const payload of event) reduce(payload, call);
    });
    return { summaries, passing: [] };
  };
}

export default seriesStage({
  summary: 'Turns records into counts, sums and histograms, and passes on only those.',
  spec,
  writes: ['name', 'unit'],
  grouping: ({ metrics, resource_keys }) => [metrics.map(({ dimensions }) => dimensions), resource_keys],
  reducer,
});
