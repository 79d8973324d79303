/** What every sink gets from the builder: counting, `retry`, its place in an ordered partition, and best effort. */

import { Budget, bestEffortMemory, GRACE_MS, memory } from '../component/budget.ts';
import type { Sink } from '../component/component.ts';
import type { Consumer, Delivery } from '../component/delivery.ts';
import { countRecords, type Event, sizeOf } from '../component/event.ts';
import { Lane } from '../component/order.ts';
import { BEHIND_A_FAILURE, DELIVERED, type Failure, type Outcome, ofParts, TIMED_OUT } from '../component/outcome.ts';
import { Payload } from '../otlp/payload.ts';
import type { SinkNode } from '../topology/topology.ts';
import { wait } from '../util/wait.ts';
import { failureOf, type Station } from './reporter.ts';
import { Tally } from './tally.ts';

const MAX_BACKOFF_MS = 5000;

export function sending(station: Station, node: SinkNode, sink: Sink, ordered: boolean): Consumer {
  const stands = (failure: Failure | undefined): boolean => !failure || failure.remaining !== undefined;
  const receipt = (payload: Payload): string => `${node.id} ${payload.signal}`;

  async function once(event: Event, tally: Tally): Promise<Failure | undefined> {
    try {
      return await sink.send(event, tally);
    } catch (error) {
      return failureOf(error);
    }
  }

  async function send(event: Event, delivery: Delivery): Promise<Outcome> {
    const { accepted } = delivery;
    const tally = new Tally(delivery, station.meter);
    let pending = accepted ? event.filter((payload) => !accepted.has(receipt(payload))) : event;
    const earlier = accepted && event.flatMap((payload) => accepted.get(receipt(payload)) ?? []);
    for (let attempt = 1; pending.length > 0; attempt++) {
      const failure = await tally.attempt(() => once(pending, tally), stands);
      const remaining = failure ? (failure.remaining ?? pending) : [];
      const whole = pending.filter((payload) => !remaining.some(({ signal }) => signal === payload.signal));
      station.meter.passed(countRecords(pending) - countRecords(remaining) - tally.commit());
      station.show(whole);
      if (accepted) for (const payload of whole) accepted.set(receipt(payload), tally.outcome(station.say).warnings);
      pending = remaining;
      if (failure && !(await mayRetry(failure, attempt, delivery))) return station.fail(pending, failure, delivery);
    }
    const outcome = tally.outcome(station.say);
    return earlier?.length ? ofParts(outcome, { ...DELIVERED, warnings: [...new Set(earlier)] }) : outcome;
  }

  async function mayRetry({ kind, afterMs = 0 }: Failure, attempt: number, delivery: Delivery): Promise<boolean> {
    if (kind !== 'retry' || attempt >= node.retry.max_attempts) return false;
    const backoff = Math.min(node.retry.backoff * 2 ** (attempt - 1), Math.max(MAX_BACKOFF_MS, node.retry.backoff));
    const pause = Math.max(afterMs, backoff * (1 + Math.random() / 4));
    if (Date.now() + pause >= delivery.deadline) return false;
    station.meter.noted('retried', 1);
    return wait(pause, delivery.signal);
  }

  if (!ordered) return send;
  const lane = new Lane();
  return (event, delivery) =>
    lane.run(() => {
      if (delivery.turn?.cancelled) return station.fail(event, BEHIND_A_FAILURE, delivery);
      return Date.now() < delivery.deadline ? send(event, delivery) : station.fail(event, TIMED_OUT, delivery);
    });
}

/** Each pending send also costs a connection or a place in a queue, however small its event is. */
const MAX_PENDING_SENDS = 1000;

/** Starts the send and answers at once. `track` is told of each send, so that a shutdown can wait for it. */
export function bestEffort(
  station: Station,
  node: SinkNode,
  send: Consumer,
  track: (work: Promise<unknown>) => void,
): Consumer {
  const budget = new Budget(node.maxPendingBytes);
  return (event, { deadline, request, committed, waitUntil, accepted }) => {
    if (accepted?.has(node.id)) return DELIVERED;
    accepted?.set(node.id, []);
    const bytes = sizeOf(event);
    const own = budget.take(Math.max(bytes, node.maxPendingBytes / MAX_PENDING_SENDS), deadline + GRACE_MS);
    const pooled = own && bestEffortMemory.take(bytes, deadline + GRACE_MS);
    const shared = pooled && memory.take(bytes, deadline + GRACE_MS);
    const release = (): void => {
      if (own) budget.release(own);
      if (pooled) bestEffortMemory.release(pooled);
      if (shared) memory.release(shared);
    };
    if (!shared) {
      release();
      station.meter.dropped('overflow', countRecords(event));
      return DELIVERED;
    }
    // A selection would keep alive the whole body that it was selected from.
    const compact = event.map(({ signal, bytes, count }) => Payload.trusted(signal, bytes, count));
    const work = Promise.resolve(send(compact, { deadline, request, committed, waitUntil })).then(release);
    waitUntil?.(work);
    track(work);
    return DELIVERED;
  };
}
