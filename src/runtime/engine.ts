/**
 * What it takes to load and run a topology: the schemas, CEL and the builder. Evaluating it is much of a cold start,
 * so an isolate imports it while it waits for the control plane, and the control plane's own isolate never does.
 */
import type { Assets } from '../component/assets.ts';
import type { Components } from '../component/registry.ts';
import type { Meters } from '../pipeline/meters.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import type { Services } from '../pipeline/services.ts';
import type { TopologyFile } from '../topology/file.ts';
import { type Loaded, load } from '../topology/load.ts';
import type { Platform } from './platform.ts';
import type { LoadedVersion, WithReading } from './versions.ts';

export { listener } from './listener.ts';

/** Checks a topology against the components, variables and bindings that there are here. */
export const loadOn = (
  { env, lacks }: Platform,
  components: Components,
  { text, file, reading }: TopologyFile & WithReading,
  allowUnset = false,
): Promise<Loaded> =>
  load(text, {
    file,
    reading,
    env,
    components,
    lacks,
    allowUnset,
    bindings: allowUnset ? undefined : Object.keys(env),
  });

export function buildOn(
  platform: Platform,
  version: LoadedVersion,
  assets: Assets,
  services: { readonly meters: Meters } & Pick<Services, 'stateOf' | 'tenants' | 'draining' | 'reportSoon' | 'observe'>,
): Pipeline {
  const { env, clock, memory, dial, send, client, print, complain } = platform;
  return new Pipeline(version.topology, {
    facilities: { env, clock, memory, dial, send, client, assets },
    hop: (target, unreachable) => platform.hop(version, { ...target, watches: services.meters.watches }, unreachable),
    print,
    complain,
    ...services,
  });
}
