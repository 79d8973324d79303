import type { RequestInfo } from '../cel/request.ts';
import type { WaitUntil } from './component.ts';
import type { Event } from './event.ts';
import type { Turn } from './order.ts';
import type { Outcome } from './outcome.ts';
import type { WithdrawalSignal } from './withdrawal.ts';

/** What travels down the tree beside an event. */
export interface Delivery {
  /** When the caller stops waiting, in milliseconds since the epoch. */
  readonly deadline: number;
  readonly request?: RequestInfo;
  /** Fires when the client goes away and its event is to be withdrawn. */
  readonly signal?: WithdrawalSignal;
  /** Keeps work alive after the answer. Missing in a Durable Object, where work lives on by itself. */
  readonly waitUntil?: WaitUntil;
  /** A batch is being sent: its callers wait for the result, whatever their deadline. */
  readonly committed?: boolean;
  /** What a gathering stage's `key` gave. */
  readonly key?: string;
  /** How long the event has waited for its trip to a gathering stage, which holds it that much less. */
  readonly waitedMs?: number;
  /** The event's place in an ordered partition. */
  readonly turn?: Turn;
  /** While a rejection is being narrowed down: the sinks and signals that already have these records, with their warnings. */
  readonly accepted?: Map<string, readonly string[]>;
}

/** A node and everything below it, as seen from above. It never throws, and its promise never rejects. */
export type Consumer = (event: Event, delivery: Delivery) => Outcome | Promise<Outcome>;
