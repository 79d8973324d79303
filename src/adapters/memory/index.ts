import { Meters } from '../../pipeline/meters.ts';
import { Pipeline } from '../../pipeline/pipeline.ts';
import type { Hop, Site } from '../../pipeline/services.ts';
import { Host } from '../../runtime/object.ts';
import type { Topology } from '../../topology/topology.ts';

export interface InProcess {
  /** As the stateless Worker runs it. */
  readonly pipeline: Pipeline;
  readonly meters: Meters;
  /** Sends every open batch now. */
  flush(): void;
  /** Resolves when the sends that nobody waits for have ended. */
  idle(): Promise<void>;
}

/** The twin of the Worker and its Durable Objects, all in one process and with no network of its own. */
export function inProcess(topology: Topology, overrides: Partial<Omit<Site, 'inObject' | 'hop'>> = {}): InProcess {
  const hosts = new Map<string, Host>();
  const site: Site = {
    inObject: false,
    env: {},
    meters: new Meters(),
    dial: () => {
      throw new Error('there are no sockets outside workerd');
    },
    print: () => {},
    complain: () => {},
    draining: () => false,
    hop({ name, node }, unreachable) {
      const host = hosts.get(name) ?? new Host();
      hosts.set(name, host);
      const build = (): Pipeline => new Pipeline(topology, { ...site, inObject: true });
      const run: Hop = async (event, delivery) => host.run('', build, node, event, delivery);
      return (event, delivery) => run(event, delivery).catch((error) => unreachable(error, event, delivery));
    },
    ...overrides,
  };
  const pipeline = new Pipeline(topology, site);
  return {
    pipeline,
    meters: site.meters,
    flush() {
      for (const host of hosts.values()) host.flush();
    },
    async idle() {
      await pipeline.idle();
      for (const host of hosts.values()) await host.idle();
    },
  };
}
