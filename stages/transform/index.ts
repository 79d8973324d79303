import * as z from 'zod';
import { ExpressionError } from '../../src/cel/index.ts';
import type { Call } from '../../src/component/context.ts';
import { perSignal } from '../../src/component/expressions.ts';
import { recordStage } from '../../src/component/stage.ts';
import { editRecords, type Part } from '../../src/otlp/edit/records.ts';
import type { Payload, Positions } from '../../src/otlp/payload.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { type Action, type Step, step } from './step.ts';

interface Planned extends Pick<Step, 'when' | 'value'> {
  /** Counted from 1. */
  readonly number: number;
  readonly action: Action;
}

/** The variables through which an expression can see a change to each part. A metric holds its data points. */
const SEEN_THROUGH: Record<Part, readonly string[]> = {
  resource: ['resource'],
  scope: ['scope'],
  metric: ['metric'],
  record: ['attributes', 'is_error', 'record', 'span', 'datapoint', 'metric'],
};

/** Expressions read bytes, so the payload is written out before one that could see what an earlier step changed. */
function passesOf(steps: readonly Step[], signal: Signal): Planned[][] {
  const passes: Planned[][] = [];
  const stale = new Set<string>();
  for (const [index, { when, value, actions }] of steps.entries()) {
    const action = actions[signal];
    const test = when?.expressions[signal];
    if (!action || (when && !test)) continue;
    const reads = [...(test?.variables ?? []), ...(value?.variables ?? [])];
    if (passes.length === 0 || reads.some((variable) => stale.has(variable))) {
      passes.push([]);
      stale.clear();
    }
    passes[passes.length - 1].push({ number: index + 1, when, value, action });
    for (const variable of action.writes.flatMap((part) => SEEN_THROUGH[part])) stale.add(variable);
  }
  return passes;
}

function runPass(pass: readonly Planned[], skips: boolean, payload: Payload, matched: Positions, call: Call): Payload {
  const bound = pass.map(({ number, when, value, action }) => ({
    number,
    action,
    test: when?.bind(payload, call.request),
    value: value?.bind(payload, call.request),
  }));
  let skipped = 0;
  const result = editRecords(payload, matched, (edit) => {
    for (const { number, action, test, value } of bound) {
      try {
        if (!test || test(edit.cursor)) action.apply(edit, () => value?.(edit.cursor));
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        if (!skips) throw new ExpressionError(`step ${number}: ${error.message}`);
        skipped++;
      }
    }
  });
  if (skipped > 0) call.note('step_skipped', skipped);
  return result;
}

export default recordStage({
  summary: 'Sets, deletes and renames attributes and fields, step by step.',
  writes: ['set', 'value', 'to'],
  spec: z.strictObject({
    steps: z
      .array(step)
      .min(1, 'needs at least one step')
      .describe('Run in order; each sees what the earlier ones did.'),
    on_error: z
      .enum(['reject', 'skip'])
      .default('reject')
      .describe('Whether a step that fails rejects the event, or is skipped for that record and counted.'),
  }),
  create({ steps, on_error }) {
    const passes = perSignal((signal) => passesOf(steps, signal));
    return (input, matched, call) =>
      passes[input.signal].reduce((payload, pass) => runPass(pass, on_error === 'skip', payload, matched, call), input);
  },
});
