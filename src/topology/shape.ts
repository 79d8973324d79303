/** The fields of a topology file, apart from each component's `spec` and the lists that hold the components. */

import * as z from 'zod';
import { compileWherePossible } from '../cel/index.ts';
import { storingFields } from '../component/backlog.ts';
import { condition } from '../component/condition.ts';
import { expression } from '../component/expressions.ts';
import { duration, oneOrMany, size } from '../component/fields.ts';

/** The first test spares a cold isolate the millisecond that the second takes to compile. */
const isName = (text: string): boolean => /^[ -~]{1,128}$/.test(text) || /^\P{C}{1,128}$/u.test(text);

export const name = z
  .union([z.string(), z.number()])
  .transform(String)
  .refine(isName, 'a name has 1 to 128 characters, and no control character')
  .refine((text) => text !== '.' && text !== '..', 'a name cannot be . or .., which a URL cannot hold')
  .meta({ kind: 'name' });

const named = { name: name.describe('Names it in errors, metrics and references to it.') };
const type = z.string().describe('Which component it is.');

export const SOURCE = { ...named, type };

export const buffer = z.strictObject({
  store: z
    .enum(['on_failure', 'always'])
    .default('on_failure')
    .describe(
      '`on_failure` stores only what the sink has not taken in time. `always` stores first, and answers without waiting for the sink.',
    ),
  when_full: z
    .enum(['retry', 'drop_oldest'])
    .default('retry')
    .describe('`retry` answers `503`. `drop_oldest` makes room, and counts what it drops as `overflow`.'),
  ...storingFields,
});

/** May stand on a destination, on a sink, or in the `spec` of either. The sink's own wins. */
export const SENDING = {
  retry: z
    .strictObject({
      max_attempts: z.int().min(1).max(100).default(1).describe('How often to try in all.'),
      backoff: duration.prefault('100ms').describe('The wait before the second attempt. It doubles after each.'),
    })
    .optional()
    .describe('Repeats this sink alone after a failure that may pass.'),
  required: z
    .boolean()
    .optional()
    .describe('With `false` nobody waits for the sink, and its failures change no answer.'),
  max_pending_bytes: size.optional().describe('The most that a sink with `required: false` holds; 4MiB when not set.'),
};

/** Not in a `spec`, where a user's own sink may have fields of these names. */
const besideSpec = {
  buffer: z
    .union([z.boolean(), buffer])
    .transform((input) => (input === true ? buffer.parse({}) : input))
    .optional()
    .describe("Keeps what the sink cannot take in Weir's own storage, and delivers it later."),
  private_addresses: z
    .boolean()
    .optional()
    .describe("With `true`, an address that a tenant's value gives need not be public and `https`."),
};

export const DESTINATION = { ...named, type, ...SENDING, ...besideSpec };

const placed = {
  from: name.optional().describe('The parent: a stage, or a source for the entry. The stage above when not set.'),
  route: name.optional().describe('Takes only the records that match this route.'),
  routes: oneOrMany(name)
    .refine((list) => list.length > 0, 'must not be empty')
    .optional()
    .describe('Takes, once, each record that matches any of these routes.'),
};

export const STAGE = {
  ...named,
  type,
  ...placed,
  when: condition.optional().describe('Records that do not match skip the stage. For per-record stages.'),
};

export const SINK = {
  ...named,
  type: type.optional(),
  destination: name.optional().describe('A shared destination, in place of `type` and `spec`.'),
  ...placed,
  ...SENDING,
  ...besideSpec,
};

const order = z.strictObject({
  key: expression((source) => compileWherePossible(source, 'value'))
    .optional()
    .describe('Records with the same value keep their order.'),
  partitions: z.int().min(1).max(1024).default(16).describe('How many run side by side.'),
});

export const STREAM = {
  ...named,
  source: oneOrMany(name)
    .refine((list) => list.length > 0, 'must not be empty')
    .describe('The source, or sources, that feed it.'),
  active: z.boolean().default(true).describe('An inactive stream is checked, and gets no data.'),
  filter: condition.optional().describe('Only the records that match enter the stream.'),
  ordered: z
    .union([z.boolean(), order])
    .transform((input) => (input === true ? order.parse({}) : input || undefined))
    .optional()
    .describe('Keeps the order of records with the same key.'),
};
