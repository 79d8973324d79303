import type { GatherContext } from '../../src/component/component.ts';
import type { Consumer, Delivery } from '../../src/component/delivery.ts';
import { type Event, merge } from '../../src/component/event.ts';
import { jointTurn } from '../../src/component/order.ts';
import { type Outcome, retry } from '../../src/component/outcome.ts';
import { failureOf } from '../../src/pipeline/reporter.ts';

export interface Caller {
  readonly event: Event;
  readonly delivery: Delivery;
  settle(outcome: Outcome): void;
}

const OUT_OF_TIME = retry('a neighbour in the batch was rejected, and there was no time left to tell which');

/**
 * Sends the callers' events as one, and settles every caller. With `isolate`, a rejected batch is halved until the
 * rejection belongs to single callers: 2·log₂(n) more sends for one bad caller, and never more than 2n − 2.
 */
export function deliver(callers: readonly Caller[], context: GatherContext, isolate: boolean): Promise<void> {
  const tracked = isolate || callers.some(({ delivery }) => delivery.accepted);

  async function attempt(group: readonly Caller[], next: Consumer, already: Delivery['accepted']): Promise<void> {
    const turns = group.flatMap(({ delivery }) => delivery.turn ?? []);
    const delivery: Delivery = {
      deadline: group.reduce((first, caller) => Math.min(first, caller.delivery.deadline), Number.POSITIVE_INFINITY),
      committed: true,
      turn: turns.length > 0 ? jointTurn(turns) : undefined,
      accepted: tracked ? new Map(already) : undefined,
    };
    let outcome: Outcome;
    try {
      outcome = await next(merge(group.flatMap(({ event }) => event)), delivery);
    } catch (error) {
      outcome = context.fail([], failureOf(error), delivery);
    }
    if (outcome.kind === 'reject' && isolate && group.length > 1) {
      if (Date.now() < delivery.deadline) {
        const halves = [group.slice(0, group.length >> 1), group.slice(group.length >> 1)];
        const again = (half: readonly Caller[]): Promise<void> => attempt(half, context.again, delivery.accepted);
        if (delivery.turn) for (const half of halves) await again(half);
        else await Promise.all(halves.map(again));
        return;
      }
      outcome = context.fail([], OUT_OF_TIME, delivery);
    }
    const shared = group.length > 1 ? forMany(outcome) : outcome;
    for (const caller of group) {
      for (const [receipt, warnings] of delivery.accepted ?? []) caller.delivery.accepted?.set(receipt, warnings);
      caller.settle(shared);
    }
  }

  return attempt(callers, context.next, callers[0].delivery.accepted);
}

/** Nobody can tell whose records a sink left out of a merged batch, so the count becomes a warning for all. */
function forMany(outcome: Outcome): Outcome {
  if (outcome.kind !== 'delivered' || outcome.leftOut === 0) return outcome;
  const warning = `${outcome.leftOut} of the records in a batch shared with other requests could not be delivered`;
  return { kind: 'delivered', leftOut: 0, warnings: [warning, ...outcome.warnings] };
}
