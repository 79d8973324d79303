/** Makes sure that the stream exists and takes the registered subjects. */
import type { Connection } from '../../nats/connection.ts';
import {
  callApi,
  ERROR_CODE,
  findStream,
  NANOSECONDS_PER_MS,
  type StreamConfig,
  unless,
} from '../../nats/jetstream.ts';
import { covers, withoutCovered } from '../../nats/subjects.ts';
import { registered, type Spec } from './spec.ts';

/** An existing stream gains subjects. It never loses one, and none of its other settings change. */
export async function ensureStream(connection: Connection, spec: Spec): Promise<StreamConfig> {
  const config =
    (await findStream(connection, spec.stream)) ??
    (await unless(ERROR_CODE.streamNameInUse, create(connection, spec))) ??
    (await findStream(connection, spec.stream));
  if (!config) throw new Error(`the stream ${spec.stream} is being created`);
  const { subjects = [] } = config;
  const missing = registered(spec).filter((wanted) => !subjects.some((held) => covers(held, wanted)));
  if (missing.length > 0) {
    const extended = { ...config, subjects: withoutCovered([...subjects, ...missing]) };
    await callApi(connection, `STREAM.UPDATE.${spec.stream}`, extended);
  }
  return config;
}

/** A stream with `retention: interest` acknowledges a message that no consumer waits for, and discards it. */
export async function expectConsumer(connection: Connection, stream: string): Promise<void> {
  const { state } = await callApi<{ state: { consumer_count: number } }>(connection, `STREAM.INFO.${stream}`);
  if (state.consumer_count === 0)
    throw new Error(`the stream ${stream} has retention: interest and no consumer, so it would discard the data`);
}

async function create(connection: Connection, spec: Spec): Promise<StreamConfig> {
  const { max_age = 0, max_bytes = -1, replicas, retention, discard } = spec.stream_config;
  const { config } = await callApi<{ config: StreamConfig }>(connection, `STREAM.CREATE.${spec.stream}`, {
    name: spec.stream,
    subjects: withoutCovered(registered(spec)),
    storage: 'file',
    max_age: Math.round(max_age * NANOSECONDS_PER_MS),
    max_bytes,
    num_replicas: replicas,
    retention,
    discard,
  });
  return config;
}
