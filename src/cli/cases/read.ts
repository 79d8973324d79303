/** The file of cases that `weir test` runs. */
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { perSignal } from '../../component/expressions.ts';
import { duration, invalid } from '../../component/fields.ts';
import { messageOf } from '../../component/outcome.ts';
import type { Decoded } from '../../otlp/decoded.ts';
import { SIGNALS, type Signal } from '../../otlp/schema.ts';
import { type TrialInput, trialRequest } from '../../runtime/trial.ts';
import { parse } from '../../topology/document.ts';
import { formatPath, type Problem } from '../../topology/problem.ts';
import { complaints, errorMap } from '../../topology/wording.ts';
import { readRequests } from '../records/file.ts';
import { fromPlainRecords, Misspelt, type PlainRecord } from '../records/plain.ts';

/** Expected records go through the decoder as well, so that a misspelt field is an error and never a pass. */
const recordsOf = (signal: Signal) =>
  z
    .array(z.record(z.string(), z.unknown()))
    .transform((plain: PlainRecord[], context) => {
      try {
        const decoded = fromPlainRecords(signal, plain);
        return decoded.warnings.length > 0 ? invalid(context, decoded.warnings.join('; ')) : { plain, decoded };
      } catch (error) {
        return invalid(context, messageOf(error), error instanceof Misspelt ? [...error.path] : []);
      }
    })
    .optional();

const records = z.strictObject(perSignal(recordsOf));

const text = z.string().optional();

const INPUT = records.extend({ file: text });

function decodedOf({ file, ...given }: z.output<typeof INPUT>, folder: string, context: z.RefinementCtx): Decoded[] {
  try {
    const written = SIGNALS.flatMap((signal) => given[signal]?.decoded ?? []);
    const all = [...written, ...(file === undefined ? [] : readRequests(resolve(folder, file)))];
    return all.some(({ payload }) => payload.count > 0) ? all : invalid(context, 'needs at least one record');
  } catch (error) {
    return invalid(context, messageOf(error), ['file']);
  }
}

const oneOfSeveral = (folder: string) =>
  INPUT.extend({ request: trialRequest.optional(), after: duration.optional() }).transform(
    ({ request, after, ...input }, context): TrialInput => ({
      decoded: decodedOf(input, folder, context),
      request,
      afterMs: after,
    }),
  );

const oneCase = (folder: string) =>
  z
    .strictObject({
      name: z.string(),
      source: text,
      request: trialRequest.optional(),
      input: INPUT.transform((input, context) => decodedOf(input, folder, context)).optional(),
      inputs: z.array(oneOfSeveral(folder)).min(1).optional(),
      outcome: z.enum(['delivered', 'reject', 'retry']).optional(),
      expect: z.record(z.string(), records.nullable()).default({}),
    })
    .refine(({ outcome, expect }) => outcome || Object.keys(expect).length > 0, 'a case needs expect or outcome')
    .refine(({ input, inputs }) => input || inputs, { path: ['input'], error: 'is required, or inputs for several' })
    .refine(({ input, inputs }) => !(input && inputs), 'set either input or inputs, not both')
    .transform(({ input = [], inputs = [{ decoded: input }], request, ...rest }) => ({
      ...rest,
      inputs: inputs.map((one): TrialInput => ({ ...one, request: { ...request, ...one.request } })),
    }));

export type Case = z.output<ReturnType<typeof oneCase>> & { readonly line: number };

export function readCases(source: string, file: string): { cases: Case[]; problems: Problem[] } {
  const { value, errors, locate } = parse(source);
  const refused = (found: Omit<Problem, 'severity' | 'file'>[]) => ({
    cases: [],
    problems: found.map((problem): Problem => ({ severity: 'error', file, ...problem })),
  });
  if (errors.length > 0) return refused(errors.map((error) => ({ ...error, path: '' })));
  const schema = z.strictObject({ tests: z.array(oneCase(dirname(file))).min(1, 'needs at least one case') });
  const result = schema.safeParse(value ?? {}, { error: errorMap });
  if (result.success) {
    return { cases: result.data.tests.map((one, i) => ({ ...one, line: locate(['tests', i]).line })), problems: [] };
  }
  const found = result.error.issues.flatMap((issue) => complaints(issue, []));
  return refused(found.map(({ path, message }) => ({ ...locate(path), path: formatPath(path), message })));
}
