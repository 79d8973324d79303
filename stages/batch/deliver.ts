import type { Consumer, Delivery, Receipts } from '../../src/component/delivery.ts';
import { type Event, merge } from '../../src/component/event.ts';
import { jointPosition } from '../../src/component/order.ts';
import { failureOf, type Outcome, retry } from '../../src/component/outcome.ts';
import type { ResidentContext } from '../../src/component/resident.ts';
import { halves } from '../../src/util/halves.ts';

export interface Caller {
  readonly event: Event;
  readonly delivery: Delivery;
  settle(outcome: Outcome): void;
}

const OUT_OF_TIME = retry('a neighbour in the batch was rejected, and there was no time left to tell which');

/**
 * Sends the callers' events as one, and settles every caller. With `isolate`, a rejected batch is halved until the
 * rejection belongs to single callers: 2·log₂(n) more sends for one bad caller, and never more than 2n − 2. So
 * is any batch that is rejected for its size, because a limit on one request does not apply to several.
 */
export function deliver(callers: readonly Caller[], context: ResidentContext, isolate: boolean): Promise<void> {
  const before: Receipts = new Map(callers[0].delivery.receipts);

  async function attempt(group: readonly Caller[], next: Consumer, already: Receipts): Promise<void> {
    const positions = group.flatMap(({ delivery }) => delivery.position ?? []);
    const receipts = new Map(already);
    const delivery: Delivery = {
      deadline: group.reduce((first, caller) => Math.min(first, caller.delivery.deadline), Number.POSITIVE_INFINITY),
      irrevocable: true,
      alone: group[0].delivery.alone,
      position: positions.length > 0 ? jointPosition(positions) : undefined,
      receipts,
      heldBytes: group.reduce((most, caller) => Math.max(most, caller.delivery.heldBytes ?? 0), 0),
    };
    let outcome: Outcome;
    try {
      outcome = await next(merge(group.flatMap(({ event }) => event)), delivery);
    } catch (error) {
      outcome = context.fail([], failureOf(error), delivery);
    }
    if (outcome.kind === 'reject' && (isolate || outcome.excess) && group.length > 1) {
      if (context.clock.now() < delivery.deadline) {
        const parts = halves(group, group.length);
        const again = (half: readonly Caller[]): Promise<void> => attempt(half, context.resend, receipts);
        if (delivery.position) for (const half of parts) await again(half);
        else await Promise.all(parts.map(again));
        return;
      }
      outcome = context.fail([], OUT_OF_TIME, delivery);
    }
    const shared = group.length > 1 ? forMany(outcome) : outcome;
    for (const caller of group) {
      handBack(receipts, before, caller.delivery.receipts);
      caller.settle(shared);
    }
  }

  return attempt(callers, context.next, before);
}

/** A caller's receipts may have gained some from other branches meanwhile, and those stay. */
function handBack(now: Receipts, before: Receipts, caller: Receipts | undefined): void {
  if (!caller) return;
  for (const node of before.keys()) caller.delete(node);
  for (const [node, warnings] of now) caller.set(node, warnings);
}

/** Nobody can tell whose records a sink left out of a merged batch, so the count becomes a warning for all. */
function forMany(outcome: Outcome): Outcome {
  if (outcome.kind !== 'delivered' || outcome.leftOut === 0) return outcome;
  const warning = `${outcome.leftOut} of the records in a batch shared with other requests could not be delivered`;
  return { kind: 'delivered', leftOut: 0, warnings: [warning, ...outcome.warnings] };
}
