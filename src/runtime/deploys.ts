/**
 * Decides when a deployed file comes into force. Isolates of several deploys call at the same time, and the control
 * plane itself may run any of them, so no caller's file counts merely because it differs from the last.
 */
import type { TopologyFile } from '../topology/file.ts';
import type { History } from './history.ts';
import { digestOf } from './versions.ts';

/** What an isolate was deployed with. */
export interface Deploy {
  /** Of its topology file. */
  readonly digest: string;
  /** When `weir deploy` began, in milliseconds since the epoch. 0 for a deploy by other means. */
  readonly time: number;
  /** Left out of a call unless the deploy is new to the control plane. */
  readonly topology?: TopologyFile;
}

export type OwnDeploy = Required<Deploy>;

/** The deploys that the control plane knows. */
export interface Deployed {
  /** Of their files, the latest last. */
  readonly digests: readonly string[];
  /** The latest time that any had. */
  readonly time: number;
}

export function deployOf(topology: TopologyFile, env: Readonly<Record<string, unknown>>): OwnDeploy {
  return { digest: digestOf(topology.text), time: Number(env.WEIR_DEPLOYED_AT) || 0, topology };
}

/** Times decide where they can. Otherwise only a file that was never deployed is surely not from an isolate that lags. */
export function isNew({ digest, time }: Deploy, known: Deployed): boolean {
  return time === 0 || time === known.time ? !known.digests.includes(digest) : time > known.time;
}

const KEPT_DIGESTS = 16;

/** A deploy that has not reached the control plane, and that no isolate has run for this long, was rolled back. */
const ROLLED_BACK_MS = 300_000;
const HEARD_STORED_MS = 30_000;

interface Stored extends Deployed {
  /** The file that the control plane last started with. */
  readonly own: string;
  readonly ownTime?: number;
  /** When an isolate of the latest deploy last called. */
  readonly heardAt: number;
  /** The latest version when this was written. */
  readonly version: number;
}

const withLast = (digests: readonly string[], digest: string): string[] =>
  [...digests.filter((other) => other !== digest), digest].slice(-KEPT_DIGESTS);

/**
 * The first release keeps only `bundled`, the file that it last started with. Whatever was deployed while it had the
 * store is found in the history, where a file that had been pushed already has no version of its own.
 */
function read(history: History): Stored {
  const stored: Stored = JSON.parse(
    history.setting('deploys') ?? '{"digests":[],"time":0,"own":"","heardAt":0,"version":0}',
  );
  const bundled = history.setting('bundled');
  const started = bundled !== stored.digests.at(-1) ? bundled : undefined;
  const versions = history.since(stored.version);
  const first = versions.find(({ digest }) => digest === started);
  const deploys = versions.filter((version) => version.origin === 'deploy' || version === first);
  const digests = [...(started ? [started] : []), ...deploys.map(({ digest }) => digest)];
  return {
    ...stored,
    digests: digests.reduce(withLast, stored.digests),
    own: started ?? stored.own,
    ownTime: started ? 0 : stored.ownTime,
    heardAt: digests.length > 0 ? Date.now() : stored.heardAt,
  };
}

export class Deploys {
  private state: Stored;

  /** `own` is what the control plane itself runs. */
  constructor(
    private readonly history: History,
    private readonly own: OwnDeploy,
  ) {
    this.state = read(history);
    const { digests, own: before, ownTime = 0 } = this.state;
    // To start on a later file is to catch up with the Workers, and changes nothing. An earlier one is a rollback.
    // A file that is deployed again changes its place among the others, so times decide where they can.
    const timed = own.time > 0 && ownTime > 0 && own.time !== ownTime;
    const earlier = timed ? own.time < ownTime : digests.indexOf(own.digest) < digests.indexOf(before);
    const behind = earlier || !digests.includes(own.digest);
    if (isNew(own, this.state) || (own.digest !== before && behind)) this.accept(own);
    this.store({ own: own.digest, ownTime: own.time });
  }

  get known(): Deployed {
    return { digests: this.state.digests, time: this.state.time };
  }

  /** An isolate of this deploy has called. Tells whether the history may have a new version. */
  heard({ digest, time, topology }: Deploy): boolean {
    const { digests, heardAt } = this.state;
    if (topology && isNew({ digest, time }, this.state)) {
      this.accept({ digest, time, topology });
      return true;
    }
    const last = digests.at(-1);
    if (last === this.own.digest) return false;
    const silence = Date.now() - heardAt;
    if (digest === last && silence > HEARD_STORED_MS) this.store({ heardAt: Date.now() });
    if (digest !== this.own.digest || silence < ROLLED_BACK_MS) return false;
    // A push that was made meanwhile stays.
    if (this.history.latest()?.digest !== last) return false;
    // The file is forgotten, so that it is in force again at once should an isolate still turn out to run it.
    this.accept(this.own);
    this.store({ digests: this.state.digests.filter((other) => other !== last) });
    return true;
  }

  /** A deploy of the same file as the last one leaves a pushed version in force. */
  private accept({ digest, time, topology }: OwnDeploy): void {
    const { history } = this;
    const { digests } = this.state;
    history.atomically(() => {
      if (digest !== digests.at(-1) && digest !== history.latest()?.digest) history.add(topology, digest, 'deploy');
      this.store({ digests: withLast(digests, digest), time: Math.max(time, this.state.time), heardAt: Date.now() });
    });
  }

  private store(changes: Partial<Stored>): void {
    const { history } = this;
    const state = { ...this.state, ...changes, version: history.latest()?.version ?? 0 };
    const json = JSON.stringify(state);
    if (json !== history.setting('deploys')) {
      history.set('deploys', json);
      history.set('bundled', state.digests.at(-1) as string);
    }
    this.state = state;
  }
}
