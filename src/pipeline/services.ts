import type { Dial } from '../component/component.ts';
import type { Delivery } from '../component/delivery.ts';
import type { Event } from '../component/event.ts';
import type { Outcome } from '../component/outcome.ts';
import type { Labelled } from '../topology/topology.ts';
import type { Meters } from './meters.ts';

/** Which objects a node runs in. */
export interface Placement {
  /** The node whose subtree runs there. */
  readonly node: string;
  /** Names the object, or the family of shards. It does not change with the topology's version. */
  readonly name: string;
  readonly shards: number | 'auto';
  /** Missing where every event must leave at once. */
  readonly linger?: Linger;
}

/** Events may wait this long in their isolate for others to make the trip with, or until they hold this much. */
export interface Linger {
  readonly ms: number;
  readonly records: number;
  readonly bytes: number;
}

/**
 * The one hop: runs the subtree at a node, of this topology version, in another object. Batching, ordered partitions
 * and connections all use it.
 */
export type Hop = (event: Event, delivery: Delivery) => Promise<Outcome>;

/** Gives the outcome of an event whose object could not be reached, or had no room. It does no I/O. */
export type Unreachable = (error: unknown, event: Event, delivery: Delivery) => Outcome;

/** Where a pipeline runs, and what it may use there. */
export interface Site {
  /** In an object a `batch` or a connection stays where it is. In the stateless Worker it makes the hop. */
  readonly inObject: boolean;
  readonly env: Readonly<Record<string, unknown>>;
  readonly meters: Meters;
  readonly dial: Dial;
  hop(placement: Placement, unreachable: Unreachable): Hop;
  print(line: string): void;
  complain(line: string): void;
  /** True once the process is shutting down. */
  draining(): boolean;
  /** Sees every event that leaves a node, or that a sink accepted. */
  observe?(node: Labelled, event: Event): void;
}
