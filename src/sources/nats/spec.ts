import * as z from 'zod';
import { timeout } from '../../component/fields.ts';
import { checkLogin, serverFields } from '../../nats/servers.ts';
import { jetStreamName, literalSubject, subjectPattern } from '../../nats/subjects.ts';
import { SIGNALS } from '../../otlp/schema.ts';

export const spec = z
  .strictObject({
    ...serverFields,
    stream: jetStreamName.describe('The JetStream stream to read.'),
    subject: subjectPattern.optional().describe('Reads only the subjects that match; without it, all of them.'),
    durable: jetStreamName
      .optional()
      .describe('The name under which the server keeps the position; by default `weir-` and the name of the source.'),
    workers: z.int().min(1).max(1024).default(1).describe('How many messages are being delivered at once.'),
    signal: z.enum(SIGNALS).optional().describe('The signal of messages that have no `Weir-Signal` header.'),
    dead_letter: literalSubject
      .optional()
      .describe('A subject, held by some stream, that stores the messages that the source gives up on.'),
    max_attempts: z
      .int()
      .min(1)
      .optional()
      .describe('Gives up on a message that fails this often, as on a rejected one; without it, never.'),
    start_time: z.iso
      .datetime({ offset: true, error: 'must be a time with its zone, such as 2026-03-01T12:00:00Z' })
      .optional()
      .describe('A new durable starts with what was stored from this time on; without it, at the first message.'),
    delivery_timeout: timeout.prefault('10m').describe('The longest that one attempt to deliver a message may take.'),
  })
  .superRefine(checkLogin)
  .refine(({ subject, dead_letter }) => dead_letter === undefined || dead_letter !== subject, {
    path: ['dead_letter'],
    error: 'must differ from subject, because a source skips the messages on its own dead_letter',
  });

export type Spec = z.infer<typeof spec>;
