import * as z from 'zod';
import { compileRegex, type Regex } from '../cel/regex.ts';
import { compiled } from './expressions.ts';

/** A spec field that holds an RE2 pattern. */
export const regex: z.ZodType<Regex> = z
  .string()
  .min(1, 'must not be empty')
  .transform((pattern, context) => compiled(context, () => compileRegex(pattern)))
  .meta({ kind: 'regex' });
