/**
 * HTTP delivery for every sink. A sink says how records become requests; this file sends them and judges the answers.
 *
 * The requests of one signal go one after another, so records keep their order and one request body per signal is in
 * memory. Signals go side by side. A delivery therefore holds at most three of the platform's six connections, and it
 * gives each back by reading or cancelling the answer.
 */

import type { Call } from '../component/context.ts';
import { countRecords, merge } from '../component/event.ts';
import type { HttpRequest, Send } from '../component/network.ts';
import { type Failure, messageOf, retry, TIMED_OUT, WITHDRAWN, worse } from '../component/outcome.ts';
import type { Payload } from '../otlp/payload.ts';
import { SIGNALS } from '../otlp/schema.ts';
import { halves } from '../util/halves.ts';
import { type Answer, failureOf, readAnswer } from './http-answer.ts';

/** The next `count` records of a payload, ready to go. */
export interface Parcel {
  readonly count: number;
  /** Missing when the records are too large to send: they are left out, counted and reported. */
  readonly request?: HttpRequest;
}

export interface HttpDestination {
  /** For the whole delivery, however many requests it takes. */
  readonly timeoutMs: number;
  /** The statuses that refuse the data itself; 400 and 422 when missing. Any other failure is a retry. */
  readonly rejects?: readonly number[];
  /** How much of an answer is read; 64 KiB when missing. */
  readonly maxAnswerBytes?: number;
  /** Covers every record, in order. Asked again for each half of a parcel that gets a 413, so it counts nothing. */
  pack(payload: Payload, call: Call): Iterable<Parcel>;
  /** The platform's, or one around it that signs a request or chooses a host. */
  readonly send: Send;
  /** Reads a 2xx answer to `records`. A failure without `remaining` is a failure of them all. */
  accepted?(answer: Answer, records: Payload, call: Call): Failure | undefined;
}

const MAX_ANSWER_BYTES = 64 * 1024;

/** A `Sink.send`. `payloads` is an event, or the parts of one: a signal may come several times, and none is empty. */
export async function deliver(
  destination: HttpDestination,
  payloads: readonly Payload[],
  call: Call,
): Promise<Failure | undefined> {
  const waitMs = call.timeLeft(destination.timeoutMs);
  if (waitMs <= 0) return TIMED_OUT;
  if (call.signal?.aborted) return WITHDRAWN;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, waitMs);
  call.signal?.addEventListener('abort', abort);
  try {
    const courier = new Courier(destination, call, controller.signal);
    const failure = await (payloads.length === 1 ? courier.send(payloads[0]) : courier.sendBySignal(payloads));
    if (!failure?.remaining) return failure;
    const progressed = countRecords(failure.remaining) < countRecords(payloads);
    return { ...failure, remaining: progressed ? merge(failure.remaining) : undefined };
  } finally {
    clearTimeout(timer);
    call.signal?.removeEventListener('abort', abort);
  }
}

/** Inside a delivery, a failure always lists what did not arrive, as payloads that are not merged yet. */
type Shortfall = Failure & { readonly remaining: readonly Payload[] };

export const leaveOutTooLarge = (call: Call, count: number): void =>
  call.leaveOut('too_large', count, 'a record is too large for its destination');

const part = (payload: Payload, start: number, end = payload.count): Payload =>
  end - start === payload.count ? payload : payload.slice(start, end);

class Courier {
  constructor(
    private readonly destination: HttpDestination,
    private readonly call: Call,
    private readonly stopped: AbortSignal,
  ) {}

  async sendBySignal(payloads: readonly Payload[]): Promise<Shortfall | undefined> {
    const lanes = SIGNALS.map((signal) => this.sendInOrder(payloads.filter((payload) => payload.signal === signal)));
    const failures = (await Promise.all(lanes)).filter((failure) => failure !== undefined);
    if (failures.length === 0) return undefined;
    return {
      ...failures.reduce(worse),
      afterMs: Math.max(...failures.map((failure) => failure.afterMs ?? 0)) || undefined,
      remaining: failures.flatMap((failure) => failure.remaining),
    };
  }

  private async sendInOrder(payloads: readonly Payload[]): Promise<Shortfall | undefined> {
    for (const [position, payload] of payloads.entries()) {
      const failure = await this.send(payload);
      if (failure) return { ...failure, remaining: [...failure.remaining, ...payloads.slice(position + 1)] };
    }
    return undefined;
  }

  async send(payload: Payload): Promise<Shortfall | undefined> {
    let done = 0;
    for (const { count, request } of this.destination.pack(payload, this.call)) {
      const records = part(payload, done, done + count);
      done += count;
      const failure = request ? await this.post(request, records) : this.tooLarge(count);
      if (!failure) continue;
      const behind = done < payload.count ? [part(payload, done)] : [];
      return { ...failure, remaining: [...(failure.remaining ?? [records]), ...behind] };
    }
    return undefined;
  }

  private async post(request: HttpRequest, records: Payload): Promise<Failure | undefined> {
    const { destination, stopped } = this;
    let answer: Answer;
    try {
      const response = await destination.send(request, stopped);
      answer = await readAnswer(request, response, destination.maxAnswerBytes ?? MAX_ANSWER_BYTES);
    } catch (error) {
      return this.interrupted(error);
    }
    if (answer.status >= 200 && answer.status < 300) return destination.accepted?.(answer, records, this.call);
    if (answer.status !== 413) return failureOf(answer, destination.rejects);
    if (records.count === 1) return this.tooLarge(1);
    return this.sendInOrder(halves(records, records.count));
  }

  private tooLarge(count: number): undefined {
    leaveOutTooLarge(this.call, count);
  }

  private interrupted(error: unknown): Failure {
    if (this.call.signal?.aborted) return WITHDRAWN;
    if (this.stopped.aborted) return retry('the destination did not answer in time');
    const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '';
    return retry('the connection to the destination failed', { detail: messageOf(error) + cause });
  }
}
