/** What the builder needs from whoever runs it. */
import type { Facilities } from '../component/context.ts';
import type { Delivery } from '../component/delivery.ts';
import type { Event } from '../component/event.ts';
import type { Outcome } from '../component/outcome.ts';
import type { Linger, NodeState } from '../component/resident.ts';
import type { Labelled } from '../topology/topology.ts';
import type { Meters } from './meters.ts';

/** Where a hop goes. */
export interface Target {
  /** The id of the resident node. */
  readonly node: string;
  /** Names the shards. It does not change with the topology's version. */
  readonly name: string;
  readonly shards: number | 'auto';
  /** An event that may have arrived must not be sent again. */
  readonly ordered?: boolean;
  readonly linger?: Linger;
}

/**
 * Gives an event to a resident node, of this version of the topology, in another object. Everything in the delivery
 * travels along but `waitUntil`, `position` and `copy`, and the receipts come back.
 */
export type Hop = (event: Event, delivery: Delivery) => Promise<Outcome>;

/** Gives the outcome of an event whose object could not be reached, or had no room. It does no I/O. */
export type Unreachable = (error: unknown, event: Event, delivery: Delivery) => Outcome;

export interface Services {
  readonly facilities: Facilities;
  readonly meters: Meters;
  /** Missing outside an object. */
  readonly stateOf?: (node: Labelled) => NodeState;
  hop(target: Target, unreachable: Unreachable): Hop;
  print(line: string): void;
  complain(line: string): void;
  /** True once the process is shutting down. */
  draining(): boolean;
  /** Sees every event that leaves a node, or that a sink accepted. */
  observe?(node: Labelled, event: Event): void;
}
