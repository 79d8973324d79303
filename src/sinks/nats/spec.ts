import * as z from 'zod';
import { perSignal, RECORD_NOUN, recordExpression } from '../../component/expressions.ts';
import { oneOrMany, size, timeout } from '../../component/fields.ts';
import { checkLogin, serverFields } from '../../nats/servers.ts';
import { jetStreamName, subjectPattern } from '../../nats/subjects.ts';

const subject = z.strictObject({
  register: oneOrMany(subjectPattern)
    .optional()
    .describe('The subjects that the stream holds and the sink may publish to; `STREAM.>` by default.'),
  ...perSignal((signal) =>
    recordExpression(signal, 'string')
      .optional()
      .describe(`Gives the subject of each ${RECORD_NOUN[signal]}; without it, \`STREAM.${signal}\`.`),
  ),
});

const streamConfig = z.strictObject({
  max_age: timeout.optional().describe('How long the stream keeps a message; without it, for ever.'),
  max_bytes: size.optional().describe('How much the stream holds; without it, what the server allows.'),
  replicas: z.int().min(1).max(5).default(1).describe('How many servers of a cluster hold each message.'),
  retention: z
    .enum(['limits', 'interest', 'workqueue'])
    .default('limits')
    .describe('Whether a message stays until a limit removes it, or only until it has been consumed.'),
  discard: z
    .enum(['old', 'new'])
    .default('old')
    .describe('Whether a full stream removes its oldest messages, or refuses new ones so that clients retry.'),
});

export const spec = z
  .strictObject({
    ...serverFields,
    stream: jetStreamName.describe('The JetStream stream that must acknowledge each message.'),
    subject: subject.prefault({}).describe('Where records are published.'),
    manage_stream: z
      .boolean()
      .default(true)
      .describe('Creates a missing stream, and adds `register` to one that lacks it.'),
    stream_config: streamConfig.prefault({}).describe('Settings for a stream that the sink creates.'),
    max_subjects: z
      .int()
      .min(1)
      .default(10_000)
      .describe('Rejects an event whose records of one signal have more subjects.'),
    timeout: timeout.prefault('5s').describe('The longest wait for all acknowledgements of one event.'),
  })
  .superRefine(checkLogin);

export type Spec = z.infer<typeof spec>;

export const registered = ({ subject, stream }: Spec): readonly string[] => subject.register ?? [`${stream}.>`];
