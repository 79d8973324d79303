/** What a sink that speaks HTTP tells the delivery, and the spec fields that all such sinks have. */
import * as z from 'zod';
import type { Call, Context } from '../component/context.ts';
import { timeout } from '../component/fields.ts';
import type { HttpRequest, Send, Service } from '../component/network.ts';
import type { Failure } from '../component/outcome.ts';
import type { Traits } from '../component/type.ts';
import type { Payload } from '../otlp/payload.ts';
import type { Answer } from './http-answer.ts';

/** The next `count` records of a payload, ready to go. */
export interface Parcel {
  readonly count: number;
  /** Missing when the records are too large to send: they are left out, counted and reported. */
  readonly request?: HttpRequest;
  /** The body is the payload's own bytes, and takes no further memory. */
  readonly borrowed?: boolean;
}

/** Says how much memory it takes to make the next parcel. Throws when there is no room. */
export type Reserve = (bytes: number) => void;

export interface HttpDestination {
  /** The longest wait without any answer. */
  readonly timeoutMs: number;
  /** As the user wrote them. What an answer quotes of them is hidden. */
  readonly addresses: readonly string[];
  /** The statuses that refuse the data itself. Any other failure is a retry. */
  readonly rejects: readonly number[];
  /** The statuses with which the destination keeps the good records of a request. */
  readonly partials: readonly number[];
  /** How much of an answer is read; 64 KiB when missing. */
  readonly maxAnswerBytes?: number;
  /**
   * Covers every record, in order. It may be asked again for some of them, so it counts nothing. `isWhole` is false
   * then: only the bytes of the event's own payloads are reserved already.
   */
  pack(payload: Payload, reserve: Reserve, isWhole: boolean): Iterable<Parcel>;
  /** The platform's, or one around it that signs a request or chooses a host. */
  readonly send: Send;
  /** Reads a 2xx answer to `records`. A failure without `remaining` is a failure of them all. */
  accepted?(answer: Answer, records: Payload, call: Call): Failure | undefined;
  complain(detail: string): void;
}

const statuses = z.array(z.int().min(400).max(599)).default([]);

export const deliveryFields = {
  timeout: timeout.prefault('5s').describe('The longest wait without an answer from the destination.'),
  reject_statuses: statuses.describe('Further statuses that mean the data is bad, and is not to be sent again.'),
  via: z
    .string()
    .min(1)
    .optional()
    .describe('A service or VPC binding of the Worker to send through, for a private backend.'),
};

export const partialStatusesField = statuses.describe(
  'Statuses with which the destination still stores the good records, as Loki and Mimir do with `400`.',
);

type DeliverySpec = z.output<z.ZodObject<typeof deliveryFields>> & { readonly partial_statuses?: readonly number[] };

/** Behind a binding an address need not be public, so it is not reported. */
export const traitsOf = ({ via }: DeliverySpec, addresses: readonly string[]): Traits =>
  via ? { bindings: [via] } : { addresses };

const REFUSES_DATA = [400, 422];

/** The part of a destination that follows from the shared fields. `rejects` are the sink's own such statuses. */
export function destinationOf(
  { timeout, reject_statuses, partial_statuses = [], via }: DeliverySpec,
  { env, send, complain }: Context,
  addresses: readonly string[],
  rejects: readonly number[] = REFUSES_DATA,
): Omit<HttpDestination, 'pack'> {
  return {
    timeoutMs: timeout,
    addresses,
    rejects: [...rejects, ...reject_statuses],
    partials: partial_statuses,
    send: via ? (request, stopped) => send({ ...request, via: serviceOf(env, via) }, stopped) : send,
    complain,
  };
}

/** Data that is meant for a private backend never falls back to the public internet. */
function serviceOf(env: Context['env'], name: string): Service {
  const service = env[name] as Service | undefined;
  if (typeof service?.fetch !== 'function') throw new Error(`${name} is not a service or VPC binding`);
  return service;
}
