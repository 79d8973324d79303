import * as z from 'zod';
import { compileRequest } from '../../src/cel/index.ts';
import { expression } from '../../src/component/expressions.ts';
import { duration, size } from '../../src/component/fields.ts';
import { BATCH_RECORDS } from '../../src/component/histograms.ts';
import { residentStage } from '../../src/component/stage.ts';
import { Batcher } from './batcher.ts';

/** A batch that several isolates fill together leaves up to this much later than it could. */
const MAX_LINGER_MS = 25;

export default residentStage({
  summary: 'Merges concurrent events into one, in a Durable Object. Each caller waits for the result of its batch.',
  spec: z.strictObject({
    max_records: z
      .int()
      .min(1)
      .default(8192)
      .describe('Sends a batch once it has this many records. An event is never split.'),
    max_bytes: size.optional().describe('Sends a batch before the next event would take its protobuf past this size.'),
    timeout: duration.prefault('200ms').describe('Sends a batch this long after its first event came.'),
    shards: z
      .union([z.int().min(1).max(4096), z.literal('auto')])
      .default('auto')
      .describe('How many objects share the load. `auto` is one per region, and more as one nears its limit.'),
    key: expression(compileRequest)
      .optional()
      .describe('An expression over `request`. Callers with different values never share a batch.'),
    on_reject: z
      .enum(['all', 'isolate'])
      .default('all')
      .describe(
        '`all` gives a rejection to every caller of the batch; `isolate` to those that caused it, and delivers the rest.',
      ),
  }),
  traits: ({ timeout, on_reject }) => ({
    holdMs: timeout,
    merges: true,
    sharesRejections: on_reject === 'all' ? 'check above the batch, or set on_reject: isolate' : undefined,
    histograms: [BATCH_RECORDS],
  }),
  acknowledges: 'delivery',
  placement: ({ shards, key, timeout, max_records, max_bytes = Number.POSITIVE_INFINITY }) => ({
    by: 'load',
    family: 'batch',
    shards,
    // Half of the timeout is left for the events of other isolates to join the batch.
    linger: { ms: Math.min(timeout / 2, MAX_LINGER_MS), records: max_records, bytes: max_bytes },
    callerKey: (request) => key?.evaluate(request) ?? '',
  }),
  create: (spec, context) => new Batcher(spec, context),
});
