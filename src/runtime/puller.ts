/** Keeps a source that fetches its own data running, in the object that is named after it. */

import type { ObjectState } from '../adapters/cloudflare/workers.ts';
import { messageOf } from '../component/outcome.ts';
import type { Source, Topology } from '../topology/topology.ts';
import { wait } from '../util/wait.ts';
import type { InForce, Isolate } from './isolate.ts';

/** An alarm outlives an eviction and a deploy, so the source is never down for longer than this. */
const ALARM_MS = 3000;

/** How often it looks for a new topology, and the pause before a source that failed is started again. */
const LOOK_MS = 1000;

const NAME = 'source';

/** One that no active stream reads is left alone: what it fetched would be acknowledged and go nowhere. */
export const pulled = ({ sources, streams }: Topology): Source[] =>
  sources.filter(
    ({ type, name }) =>
      type.kind === 'pull' && streams.some((stream) => stream.active && stream.sources.includes(name)),
  );

export class Puller {
  private running: Promise<void> | undefined;
  private stopNow = (): void => {};

  constructor(
    private readonly storage: ObjectState['storage'],
    private readonly isolate: Isolate,
  ) {}

  /** Without a name, it is the one that was last given. */
  async start(given?: string): Promise<void> {
    const stored = await this.storage.get<string>(NAME);
    const name = given ?? stored;
    if (name === undefined) return;
    if (name !== stored) await this.storage.put(NAME, name);
    await this.storage.setAlarm(Date.now() + ALARM_MS);
    this.running ??= this.keep(name).finally(() => {
      this.running = undefined;
    });
  }

  /** For a shutdown. The alarm stays, for the next start. */
  async stop(): Promise<void> {
    this.stopNow();
    await this.running;
  }

  private async keep(name: string): Promise<void> {
    while (!this.isolate.draining) {
      const inForce = await this.isolate.current();
      const source = inForce && pulled(inForce.topology).find((each) => each.name === name);
      if (inForce && !source) return this.storage.deleteAlarm();
      if (inForce && source) await this.run(inForce, source);
      else await wait(LOOK_MS);
    }
  }

  /** Returns when the topology has changed, or the source has ended, and all that it had in hand is settled. */
  private async run({ topology, version }: InForce, { type, spec, id }: Source): Promise<void> {
    if (type.kind !== 'pull' || this.isolate.draining) return;
    const pipeline = this.isolate.pipeline(topology, true, version);
    const context = pipeline.source(topology.sources.find((source) => source.id === id) as Source);
    const stopped = new AbortController();
    const stop = (): void => {
      stopped.abort();
      pipeline.flush();
    };
    this.stopNow = stop;
    const done = type
      .run(spec, context, stopped.signal)
      .catch((error) => {
        context.complain(`it stopped, and will be started again: ${messageOf(error)}`);
        return wait(LOOK_MS, stopped.signal);
      })
      .then(stop);
    while (await wait(LOOK_MS, stopped.signal)) if ((await this.isolate.current())?.topology !== topology) stop();
    await done;
    await pipeline.idle();
    pipeline.close();
    this.isolate.reportSoon();
  }
}
