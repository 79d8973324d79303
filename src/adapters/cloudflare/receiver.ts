/** The far end of the hop: opens envelopes, runs their calls, and answers each as soon as it has settled. */
import { CALLER_BYTES, GRACE_MS, RECORD_BYTES } from '../../component/budget.ts';
import { countRecords, type Event } from '../../component/event.ts';
import { DELIVERED } from '../../component/outcome.ts';
import { Withdrawal } from '../../component/withdrawal.ts';
import type { IsolateServices, ObjectRuntime } from '../../runtime/object.ts';
import type { LoadedVersion } from '../../runtime/versions.ts';
import { touch } from '../../util/touch.ts';
import {
  ALL_DELIVERED,
  type Answer,
  LENGTH_HEADER,
  type Line,
  type Manifest,
  requestOf,
  ticket,
  UNKNOWN_TOPOLOGY,
  unpack,
  WIDTH_HEADER,
} from './frames.ts';
import { Load } from './shards.ts';

/** A withdrawal can overtake its call. This many are remembered for that case. */
const MAX_EARLY_WITHDRAWALS = 1000;

export class Receiver {
  private readonly load = new Load();
  /** The signals of each envelope's calls, until all of them have settled. */
  private readonly envelopes = new Map<string, Withdrawal[]>();
  private readonly withdrawnEarly = new Map<string, true>();

  constructor(
    private readonly isolate: IsolateServices,
    private readonly runtime: ObjectRuntime,
  ) {}

  async run(request: Request): Promise<Response> {
    const { memory } = this.isolate.platform;
    const length = Number(request.headers.get(LENGTH_HEADER));
    // The envelope's bytes, and the merged or spliced copy of them. An event that goes alone is not copied.
    const bytes = length + Math.min(length, 8 * 1024 * 1024);
    const lease = memory.take(bytes, Date.now() + GRACE_MS);
    const full = (): Response => new Response('the object holds as much as it may', { status: 503 });
    if (!lease) return full();
    let settled: Promise<unknown> | undefined;
    try {
      const { manifest, events } = await unpack(request, length);
      const records = events.reduce((sum, event) => sum + countRecords(event), 0);
      if (!memory.resize(lease, Math.max(bytes, records * RECORD_BYTES) + (events.length * CALLER_BYTES) / 4))
        return full();
      lease.expires += Math.max(0, ...manifest.calls.map(([timeLeft]) => timeLeft));
      const { digest, topology } = manifest;
      const version = this.runtime.running(digest) ?? (await this.isolate.load(digest, topology));
      if (!version) return new Response(null, { status: UNKNOWN_TOPOLOGY });
      const outcomes = this.start(manifest, events, version);
      settled = Promise.all(outcomes).finally(() => this.envelopes.delete(manifest.trip));
      const width = this.load.advise(manifest.width, Date.now());
      return await answer(outcomes, width > 1 ? { [WIDTH_HEADER]: String(width) } : undefined);
    } finally {
      Promise.resolve(settled).finally(() => {
        memory.release(lease);
        this.isolate.reportSoon();
      });
    }
  }

  private start({ trip: id, node, calls }: Manifest, events: Event[], version: LoadedVersion): Promise<Answer>[] {
    const now = Date.now();
    const signals: Withdrawal[] = [];
    const outcomes = calls.map(([timeLeft, waitedMs, rest], place) => {
      const overtaken = this.withdrawnEarly.size > 0 && this.withdrawnEarly.delete(ticket(id, place));
      const signal = new Withdrawal(rest?.withdrawn === true || overtaken);
      signals.push(signal);
      const request = rest?.request && requestOf(rest.request);
      const receipts = rest?.receipts && new Map(rest.receipts);
      const irrevocable = rest?.irrevocable;
      const outcome = this.runtime.consume(version, node, events[place], {
        deadline: now + timeLeft,
        waitedMs,
        // The sender of an irrevocable call only asks after it.
        signal: irrevocable ? undefined : signal,
        callerKey: rest?.key,
        request,
        irrevocable,
        receipts,
      });
      return receipts ? outcome.then((settled) => ({ ...settled, receipts: [...receipts] })) : outcome;
    });
    this.envelopes.set(id, signals);
    return outcomes;
  }

  withdraw(asked: string): Response {
    const [id, place] = asked.split(' ');
    const signal = this.envelopes.get(id)?.[Number(place)];
    if (signal) signal.abort();
    else touch(this.withdrawnEarly, asked, true, MAX_EARLY_WITHDRAWALS);
    return new Response(null, { status: signal ? 204 : 404 });
  }
}

/** Calls that came together nearly always share a batch and settle together. Only otherwise is the answer a stream. */
async function answer(
  outcomes: readonly Promise<Answer>[],
  headers: Record<string, string> | undefined,
): Promise<Response> {
  let fresh = new Map<Answer, number[]>();
  let left = outcomes.length;
  let wake = (): void => {};
  let fault: ((error: unknown) => void) | undefined;
  const more = (): Promise<void> =>
    new Promise((resolve, reject) => {
      wake = resolve;
      fault = reject;
      if (fresh.size > 0) resolve();
    });
  const take = (): string => {
    const lines = [...fresh].map(([outcome, places]) => `${JSON.stringify([places, outcome] satisfies Line)}\n`);
    fresh = new Map();
    return lines.join('');
  };
  for (const [place, promise] of outcomes.entries()) {
    promise.then(
      (outcome) => {
        const places = fresh.get(outcome);
        if (places) places.push(place);
        else fresh.set(outcome, [place]);
        left--;
        wake();
      },
      (error) => fault?.(error),
    );
  }

  await more();
  if (left === 0) {
    const whole = fresh.size === 1 && fresh.has(DELIVERED);
    return whole ? new Response(null, { status: ALL_DELIVERED, headers }) : new Response(take(), { headers });
  }
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      await more();
      controller.enqueue(new TextEncoder().encode(take()));
      if (left === 0) controller.close();
    },
  });
  return new Response(body, { headers });
}
