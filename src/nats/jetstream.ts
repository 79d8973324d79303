/** The JetStream calls that Weir makes. Each uses only what nats-server 2.9 has. */
import { type Connection, NoResponders } from './connection.ts';
import type { Headers } from './format.ts';

/** Short, because a cluster that is electing a leader leaves a call unanswered, and the next one may succeed. */
const API_TIMEOUT_MS = 2000;

export const ERROR_CODE = {
  consumerRefused: 10012,
  consumerNotFound: 10014,
  messageTooLarge: 10054,
  streamNameInUse: 10058,
  streamNotFound: 10059,
} as const;

class JetStreamError extends Error {
  constructor(
    description: string,
    readonly code: number,
  ) {
    super(`JetStream answered "${description}"`);
  }
}

export const hasCode = (error: unknown, code: number): boolean =>
  error instanceof JetStreamError && error.code === code;

export const NANOSECONDS_PER_MS = 1e6;

/** The server's own has more fields, which an update sends back unchanged. */
export interface StreamConfig {
  readonly name: string;
  readonly subjects?: readonly string[];
  readonly retention?: string;
  readonly max_msg_size?: number;
}

function read<T>(answer: string): T {
  if (!answer.startsWith('{')) throw new Error('the answer came from something other than JetStream');
  const body = JSON.parse(answer) as T & { error?: { description: string; err_code: number } };
  if (body.error) throw new JetStreamError(body.error.description, body.error.err_code);
  return body;
}

export async function callApi<T>(connection: Connection, method: string, body?: object): Promise<T> {
  try {
    return read(await connection.request(`$JS.API.${method}`, body ? JSON.stringify(body) : '', API_TIMEOUT_MS));
  } catch (error) {
    throw error instanceof NoResponders ? new Error('JetStream is not enabled for this account, or not ready') : error;
  }
}

/** Gives nothing in place of the error with this code. */
export const unless = <T>(code: number, call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) => (hasCode(error, code) ? undefined : Promise.reject(error)));

export async function findStream(connection: Connection, name: string): Promise<StreamConfig | undefined> {
  const info = callApi<{ config: StreamConfig }>(connection, `STREAM.INFO.${name}`);
  return (await unless(ERROR_CODE.streamNotFound, info))?.config;
}

export interface Outgoing {
  readonly subject: string;
  readonly headers: Headers | undefined;
  readonly data: Uint8Array;
}

/** Resolves with the name of the stream once it has stored the message, now or under the same id before. */
export async function store(connection: Connection, message: Outgoing, timeoutMs: number): Promise<string> {
  const answer = await connection.request(message.subject, message.data, timeoutMs, message.headers);
  const { stream, seq } = read<{ stream?: string; seq?: number }>(answer);
  if (stream === undefined || seq === undefined) throw new Error('the answer is not a JetStream acknowledgement');
  // A full stream in a cluster can remember the id of a message that it refused, and call the repeat a duplicate.
  if (!(seq > 0)) throw new Error('JetStream acknowledged the message without storing it; the stream may be full');
  return stream;
}
