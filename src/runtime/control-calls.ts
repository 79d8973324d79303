/** The call by which isolates and relays keep in step with the control plane. */
import type { Elsewhere } from '../pipeline/holdings.ts';
import type { Report } from '../pipeline/meters.ts';
import type { Watching } from '../pipeline/watch/watches.ts';
import type { Deploy, Deployed } from './deploys.ts';
import type { Version } from './history.ts';
import type { Changes } from './tenants/calls.ts';
import type { WithReading } from './versions.ts';

/** The isolates that one call stands for. */
export interface Callers {
  readonly deploys: readonly Deploy[];
  /** How many calls they made that a relay could take. */
  readonly calls: number;
}

export type Latest = Version & WithReading;

export interface Synced {
  /** Missing when the caller has it already. */
  readonly latest?: Latest;
  /** The keys of the watches that are open. */
  readonly watched: readonly string[];
  /** The characters that a report may hold of each. */
  readonly rooms?: readonly number[];
  /** For each holding that the caller has reported, by its key. */
  readonly elsewhere?: readonly (readonly [string, Elsewhere])[];
  /** Missing from a release that has no tenants. */
  readonly tenants?: Changes;
  /** Missing while the control plane runs the first release. */
  readonly tree?: {
    /** How many relays to spread the next calls over. */
    readonly width: number;
    /** How long ago, at most, the control plane said all this. */
    readonly age: number;
    readonly deployed: Deployed;
    /** Rises with each change of the assets. Missing from a release that has none. */
    readonly assets?: number;
  };
}

export const watchingOf = ({ watched, rooms, tree }: Synced, askedAt: number): Watching => ({
  keys: watched,
  rooms,
  at: askedAt - (tree?.age ?? 0),
});

/** Hands over a report, and learns what is in force. `known` is the number of the version that the caller has. */
export type Sync = (known: number, report: Report, callers: Callers) => Promise<Synced>;

/** Number 0 is the control plane, and any other a relay. Rejects with `ControlUnreachable`. */
export type Tree = (number: number) => Sync;

/** The call may or may not have had its effect. */
export class ControlUnreachable extends Error {
  constructor(
    message: string,
    /** Calling again soon would make it worse. */
    readonly overloaded = false,
  ) {
    super(message);
  }
}
