/** Makes sure that the durable consumer exists and can keep the promise. */
import type { Connection } from '../../nats/connection.ts';
import {
  callApi,
  ERROR_CODE,
  findStream,
  hasCode,
  NANOSECONDS_PER_MS,
  type StreamConfig,
  unless,
} from '../../nats/jetstream.ts';
import { covers } from '../../nats/subjects.ts';
import { nodeCrypto } from '../../util/libraries.ts';
import type { Spec } from './spec.ts';

/** How soon a message comes again when whoever held it has died. A living holder keeps extending it. */
const ACK_WAIT_MS = 3000;

/**
 * Allowing no more pending messages than workers keeps one worker's order across a crash too. But where an
 * acknowledgement deletes its message, a server that was killed can count a deleted one as pending for ever, and
 * with no room for those the source would stop.
 */
const ROOM_FOR_STALE = 10_000;

/** Marks a consumer whose settings follow the topology. Any other is used as its owner made it. */
const DESCRIPTION = 'Managed by Weir';

interface ConsumerConfig {
  readonly description?: string;
  readonly ack_policy: string;
  readonly ack_wait: number;
  readonly max_ack_pending: number;
  readonly filter_subject?: string;
  readonly opt_start_time?: string;
  readonly deliver_subject?: string;
  readonly headers_only?: boolean;
  readonly max_batch?: number;
  readonly max_bytes?: number;
  readonly max_expires?: number;
}

export interface Durable {
  /** Where to ask for messages. */
  readonly next: string;
  /** The API method that tells how many wait. */
  readonly info: string;
  readonly config: ConsumerConfig;
  /** The source's own dead letters come back to it. The stream then keeps a message that has been settled. */
  readonly readsOwn: boolean;
  /** Why the consumer, which can be read all the same, does not follow the topology. */
  readonly caveat: string | undefined;
}

/** `missing` is called before a consumer is created. */
export async function ensureDurable(
  connection: Connection,
  spec: Spec,
  sourceName: string,
  missing: () => void,
): Promise<Durable> {
  const { retention, readsOwn } = await checkStream(connection, spec);
  const name = spec.durable ?? defaultName(sourceName);
  const path = `${spec.stream}.${name}`;
  const info = `CONSUMER.INFO.${path}`;
  const asked = callApi<{ config: ConsumerConfig }>(connection, info);
  const found = (await unless(ERROR_CODE.consumerNotFound, asked))?.config;
  if (!found) missing();
  const wanted = {
    max_ack_pending: spec.workers + (retention === 'limits' ? 0 : ROOM_FOR_STALE),
    filter_subject: spec.subject,
  };
  const stale = found?.max_ack_pending !== wanted.max_ack_pending || found.filter_subject !== wanted.filter_subject;
  let config =
    !found || (found.description === DESCRIPTION && stale) ? { ...(found ?? fresh(name, spec)), ...wanted } : found;
  let caveat: string | undefined;
  try {
    if (config !== found)
      await callApi(connection, `CONSUMER.DURABLE.CREATE.${path}`, { stream_name: spec.stream, config });
  } catch (error) {
    // nats-server 2.9 refuses every change to a consumer that has a start time. Only its subject is worth stopping for.
    if (!found?.opt_start_time || !hasCode(error, ERROR_CODE.consumerRefused)) throw error;
    caveat = `this server cannot change the consumer ${name}, which has a start time; choose another name for durable`;
    if (found.filter_subject !== spec.subject) throw new Error(caveat);
    config = found;
  }
  const flaw = flawOf(config, spec);
  if (flaw) throw new Error(`the consumer ${name} ${flaw}; choose another name for durable`);
  return { next: `$JS.API.CONSUMER.MSG.NEXT.${path}`, info, config, readsOwn, caveat };
}

/** Two sources never get the same name, for each would then have only a part of the messages. */
function defaultName(sourceName: string): string {
  if (/^[\w-]+$/.test(sourceName)) return `weir-${sourceName}`;
  const digest = nodeCrypto().createHash('sha256').update(sourceName).digest('hex').slice(0, 12);
  return `weir-${sourceName.replace(/[^\w-]/g, '_')}-${digest}`;
}

const fresh = (name: string, { start_time }: Spec): ConsumerConfig & Record<string, unknown> => ({
  durable_name: name,
  description: DESCRIPTION,
  deliver_policy: start_time ? 'by_start_time' : 'all',
  opt_start_time: start_time,
  ack_policy: 'explicit',
  ack_wait: ACK_WAIT_MS * NANOSECONDS_PER_MS,
  max_ack_pending: 1,
  max_deliver: -1,
});

function flawOf(config: ConsumerConfig, { subject }: Spec): string | undefined {
  if (config.deliver_subject) return 'is a push consumer';
  if (config.ack_policy !== 'explicit') return 'does not acknowledge each message';
  if (config.headers_only) return 'delivers only headers';
  return subject && config.filter_subject !== subject ? `does not filter on ${subject}` : undefined;
}

/** The source skips its own dead letters by acknowledging them, which deletes them unless retention is by limits. */
async function checkStream(
  connection: Connection,
  { stream, subject = '>', dead_letter }: Spec,
): Promise<Pick<StreamConfig, 'retention'> & Pick<Durable, 'readsOwn'>> {
  const config = await findStream(connection, stream);
  if (!config) throw new Error(`waiting for the stream ${stream} to be created`);
  const readsOwn =
    dead_letter && covers(subject, dead_letter) && config.subjects?.some((held) => covers(held, dead_letter));
  if (readsOwn && config.retention !== 'limits') {
    throw new Error(`reading ${stream} would delete its dead letters; set a subject that leaves out ${dead_letter}`);
  }
  return { retention: config.retention, readsOwn: Boolean(readsOwn) };
}
