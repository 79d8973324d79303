/** Spec fields that hold CEL. They compile while the spec is parsed, so a mistake is reported on its own line. */
import * as z from 'zod';
import { compileRecord, ExpressionError, type RecordExpression, type ResultType } from '../cel/index.ts';
import { SIGNALS, type Signal } from '../otlp/schema.ts';
import { invalid } from './fields.ts';

/** YAML reads an unquoted `true` or `5` as a value. As an expression it means the same. */
const expressionText = z.union([z.string(), z.boolean(), z.number()]).transform(String).meta({ kind: 'CEL' });

export function compiled<T>(context: z.RefinementCtx, compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    if (error instanceof ExpressionError) return invalid(context, error.message);
    throw error;
  }
}

export const expression = <T>(compile: (source: string) => T): z.ZodType<T> =>
  expressionText.transform((source, context) => compiled(context, () => compile(source))).meta({ kind: 'CEL' });

export const recordExpression = <R extends ResultType>(
  signal: Signal | 'any',
  result: R,
): z.ZodType<RecordExpression<R>> => expression((source) => compileRecord(source, signal, result));

/** Expressions by signal, as the user wrote them, on one line. */
export const bySignalText = (expressions: Partial<Record<Signal, { readonly source: string }>>): string =>
  SIGNALS.flatMap((signal) => (expressions[signal] ? `${signal}: ${expressions[signal].source}` : [])).join('; ');

export const RECORD_NOUN: Readonly<Record<Signal, string>> = {
  logs: 'log record',
  metrics: 'data point',
  traces: 'span',
};

/** The fields `logs`, `metrics` and `traces`, for spreading into a spec. */
export const perSignal = <T>(field: (signal: Signal) => T): Record<Signal, T> => ({
  logs: field('logs'),
  metrics: field('metrics'),
  traces: field('traces'),
});
