/** The memory of events that wait for a sink or an object. */

import { CALLER_BYTES, GRACE_MS, ISOLATE_BYTES, type Terms } from '../component/budget.ts';
import type { Consumer } from '../component/delivery.ts';
import { splicingCost } from '../component/event.ts';
import { type Failure, failureOf, NO_MEMORY } from '../component/outcome.ts';
import { NoMemory } from '../component/reservation.ts';
import type { Settled } from './fanout.ts';
import type { Reporter } from './reporter.ts';

/** Well below a source's own share, which therefore still has room for the requests that go elsewhere. */
const WAITING: Terms = { weight: 0.6, alone: ISOLATE_BYTES, shadow: true };

interface Admission {
  /** Names what they wait for. */
  readonly account?: string;
  /** Takes the events for which there is no room, in place of a refusal. */
  readonly otherwise?: Consumer;
}

/** Bounds the requests that wait in the Worker for one sink or one object, so that a stalled one starves no other. */
export function admitting(
  reporter: Reporter,
  next: Consumer,
  { account = reporter.node.id, otherwise }: Admission = {},
): Consumer {
  if (reporter.services.stateOf) return next;
  const waiting = reporter.context.memory.account(`waiting for ${account}`, WAITING);
  return (event, delivery) => {
    const lease = waiting.take(delivery.heldBytes ?? CALLER_BYTES, delivery.deadline + GRACE_MS);
    if (!lease) return otherwise ? otherwise(event, delivery) : reporter.fail(event, NO_MEMORY, delivery);
    return releasing({ release: () => waiting.release(lease) }, next(event, delivery));
  };
}

/** Releases the memory once the outcome is known. */
export function releasing(memory: { release(): void }, result: Settled): Settled {
  const release = (): void => memory.release();
  if (result instanceof Promise) result.then(release, release);
  else release();
  return result;
}

/** Reserves the bytes that a hop splices, until its outcome is known. */
export function reserving(reporter: Reporter, hop: Consumer): Consumer {
  const consume: Consumer = (event, delivery) => {
    const bytes = splicingCost(event);
    if (bytes < CALLER_BYTES) return hop(event, delivery);
    const reservation = reporter.reservation(delivery);
    try {
      reservation.hold(bytes);
    } catch (error) {
      const fail = (): Failure => reporter.fail(event, failureOf(error), delivery);
      if (!(error instanceof NoMemory)) return fail();
      return reservation.awaitRoom(delivery.signal).then((room) => (room ? consume(event, delivery) : fail()));
    }
    return releasing(reservation, hop(event, { ...delivery, heldBytes: reservation.above + bytes }));
  };
  return consume;
}
