/**
 * HTTP delivery for every sink. A sink says how records become requests; this file sends them and judges the answers.
 *
 * Signals go side by side. A signal's first request goes alone, and each answer allows one more at a time, so a
 * destination that is down gets one request and a slow one gets several. In an ordered stream they stay one after
 * another. A refusal of the data stops nothing. Any other failure stops its signal, and what is under way is awaited.
 */
import { GRACE_MS, MIB } from '../component/budget.ts';
import type { Call } from '../component/context.ts';
import { countRecords, merge, sizeOf } from '../component/event.ts';
import type { HttpRequest } from '../component/network.ts';
import { type Failure, failureOf, messageOf, retry, TIMED_OUT, WITHDRAWN, worse } from '../component/outcome.ts';
import type { Payload } from '../otlp/payload.ts';
import type { Signal } from '../otlp/schema.ts';
import { type Answer, detailOf, excerpt, failureOfAnswer, readAnswer } from './http-answer.ts';
import type { HttpDestination, Reserve } from './http-destination.ts';
import { Outbox, type Selection } from './outbox.ts';
import { Oversize } from './oversize.ts';
import { leaveOutTooLarge, rejoin } from './pieces.ts';

/** Cloudflare lets six requests of an invocation wait for their answers. One is left for the sink's siblings. */
const MAX_REQUESTS = 5;

/** With this much in its requests, a delivery waits for an answer before it makes another for the same signal. */
const MAX_BODY_BYTES = 12 * MIB;

/** Less than this is not worth a lease. */
const UNRESERVED_BYTES = 64 * 1024;

/**
 * A `Sink.send`. `payloads` is an event, or the parts of one: a signal may come several times, and none is empty.
 * `recordBytes` is the memory that the heaviest record takes while it is encoded.
 */
export function deliver(
  destination: HttpDestination,
  payloads: readonly Payload[],
  call: Call,
  recordBytes = 0,
): Promise<Failure | undefined> {
  // Below a batch no deadline applies, and a delivery must still end before its memory is given to others.
  const allowedMs = call.timeLeft(Math.max(destination.timeoutMs, GRACE_MS));
  if (allowedMs <= 0) return Promise.resolve(TIMED_OUT);
  if (call.signal?.aborted) return Promise.resolve(WITHDRAWN);
  return new Promise((resolve) => {
    new HttpDelivery(destination, payloads, call, recordBytes, Date.now() + allowedMs, resolve).start();
  });
}

/** How one signal is getting on. */
interface Progress {
  readonly signal: Signal;
  readonly outbox: Outbox;
  underWay: number;
  /** How many requests may be under way. */
  window: number;
  stopped: boolean;
  /** Made at the first 413. */
  oversize: Oversize | undefined;
}

class HttpDelivery {
  private readonly signals: Progress[] = [];
  private readonly controller = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private underWay = 0;
  private bodyBytes = 0;
  private reserved = 0;
  private failure: Failure | undefined;
  private readonly undelivered: Selection[] = [];

  constructor(
    private readonly destination: HttpDestination,
    private readonly payloads: readonly Payload[],
    private readonly call: Call,
    private readonly recordBytes: number,
    private readonly endsAt: number,
    private readonly finish: (failure: Failure | undefined) => void,
  ) {
    for (let i = payloads.length - 1; i >= 0; i--) {
      const whole = payloads[i];
      this.progressOf(whole.signal).outbox.prepend([{ whole, records: whole }]);
    }
  }

  private progressOf(signal: Signal): Progress {
    for (const progress of this.signals) if (progress.signal === signal) return progress;
    const progress = { signal, outbox: new Outbox(), underWay: 0, window: 1, stopped: false, oversize: undefined };
    this.signals.unshift(progress);
    return progress;
  }

  start(): void {
    this.call.signal?.addEventListener('abort', this.abort);
    this.advance();
  }

  private readonly abort = (): void => this.controller.abort();

  private readonly reserve: Reserve = (making) => {
    const needed = this.bodyBytes + Math.max(this.recordBytes, making);
    const bytes = needed < UNRESERVED_BYTES ? 0 : needed;
    if (bytes !== this.reserved) this.call.reserve(bytes);
    this.reserved = bytes;
  };

  /** Runs at the start and after each answer: sends what may go now, and starts the wait for an answer anew. */
  private advance(): void {
    clearTimeout(this.timer);
    for (const progress of this.signals) {
      try {
        this.reserve(0);
        while (this.maySend(progress)) this.sendNext(progress);
      } catch (error) {
        // The requests that are under way give their memory back, and then this one is tried again.
        if (this.underWay > 0) progress.window = 1;
        else this.fail(progress, failureOf(error), progress.outbox.clear());
      }
    }
    if (this.underWay === 0) this.end();
    else this.timer = setTimeout(this.abort, Math.min(this.destination.timeoutMs, this.endsAt - Date.now()));
  }

  private maySend({ outbox, stopped, underWay, window }: Progress): boolean {
    if (stopped || outbox.isEmpty || this.underWay >= MAX_REQUESTS) return false;
    return underWay === 0 || (underWay < window && this.bodyBytes < MAX_BODY_BYTES);
  }

  private sendNext(progress: Progress): void {
    const { whole, records, parcel } = progress.outbox.take(this.destination, this.reserve);
    const { request, borrowed } = parcel;
    if (!request) {
      leaveOutTooLarge(this.call, records.count);
      return;
    }
    const sent = { whole, records };
    const bytes = borrowed ? 0 : memoryOf(request.body);
    try {
      this.reserve(bytes);
    } catch (error) {
      progress.outbox.prepend([sent]);
      throw error;
    }
    this.count(progress, 1, bytes);
    void this.post(progress, request, sent, bytes);
  }

  private count(progress: Progress, requests: number, bytes: number): void {
    progress.underWay += requests;
    this.underWay += requests;
    this.bodyBytes += bytes;
  }

  private async post(progress: Progress, request: HttpRequest, sent: Selection, bytes: number): Promise<void> {
    const { destination } = this;
    try {
      const response = await this.send(request);
      this.judge(
        progress,
        await readAnswer(request, response, destination.maxAnswerBytes, destination.addresses),
        sent,
      );
    } catch (error) {
      this.fail(progress, this.interrupted(error, request), [sent]);
    }
    this.count(progress, -1, -bytes);
    this.advance();
  }

  /** Never throws at once, so `post` always goes on in a later turn than the one that started it. */
  private send(request: HttpRequest): Promise<Response> {
    try {
      return this.destination.send(request, this.controller.signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  private judge(progress: Progress, answer: Answer, sent: Selection): void {
    const { destination, call } = this;
    const { status } = answer;
    const { whole, records } = sent;
    if (status >= 200 && status < 300) {
      const failure = destination.accepted?.(answer, records, call);
      if (failure) this.fail(progress, failure, [{ whole, records: failure.remaining?.[0] ?? records }]);
    } else if (destination.partials.includes(status)) {
      call.leaveOut('partly_rejected', records.count, 'the destination refused some records, and did not say which');
      destination.complain(`some records were refused: ${detailOf(answer)}`);
    } else if (status === 413 && !destination.rejects.includes(status)) {
      this.cutSmaller(progress, sent);
      return;
    } else this.fail(progress, failureOfAnswer(answer, destination.rejects), [sent]);
    progress.oversize?.fitted();
    if (!call.ordered) progress.window++;
  }

  private cutSmaller(progress: Progress, { whole, records }: Selection): void {
    progress.oversize ??= new Oversize(sizeOf(this.payloads), this.call.ordered);
    const { outbox, oversize } = progress;
    const parts = records.count > 1 ? oversize.refusedTogether(records) : [];
    leaveOutTooLarge(this.call, records.count - countRecords(parts));
    outbox.prepend(parts.map((records) => ({ whole, records })));
    if (records.count > 1 || !oversize.refusedAlone(records)) return;
    const sifted = outbox.clear().map((waiting) => {
      const kept = oversize.sift(waiting.records);
      leaveOutTooLarge(this.call, waiting.records.count - kept.count);
      return { whole: waiting.whole, records: kept };
    });
    outbox.prepend(sifted);
  }

  private fail(progress: Progress, failure: Failure, selections: readonly Selection[]): void {
    const afterMs = Math.max(failure.afterMs ?? 0, this.failure?.afterMs ?? 0) || undefined;
    this.failure = { ...worse(this.failure ?? failure, failure), afterMs };
    for (const selection of selections) this.undelivered.push(selection);
    if (failure.kind === 'retry') progress.stopped = true;
  }

  private interrupted(error: unknown, request: HttpRequest): Failure {
    if (this.call.signal?.aborted) return WITHDRAWN;
    if (this.controller.signal.aborted) return retry('the destination did not answer in time');
    const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '';
    const detail = excerpt(messageOf(error) + cause, request, this.destination.addresses);
    return retry('the connection to the destination failed', { detail });
  }

  private end(): void {
    this.call.signal?.removeEventListener('abort', this.abort);
    try {
      this.finish(this.failure && { ...this.failure, remaining: this.remaining() });
    } catch (error) {
      this.finish(failureOf(error));
    }
  }

  /** What did not arrive, unless that is everything. */
  private remaining(): readonly Payload[] | undefined {
    const left = [...this.undelivered, ...this.signals.flatMap(({ outbox }) => outbox.clear())];
    const rest = this.payloads.flatMap((payload) => {
      const parts = left.filter(({ whole }) => whole === payload).map(({ records }) => records);
      return parts.length > 0 ? [rejoin(payload, parts)] : [];
    });
    return countRecords(rest) < countRecords(this.payloads) ? merge(rest) : undefined;
  }
}

/** A body may be a view that keeps a larger buffer alive. */
const memoryOf = (body: Uint8Array | string): number =>
  typeof body === 'string' ? 2 * body.length : body.buffer.byteLength;
