/**
 * What it takes to load and run a topology: YAML, zod, CEL and the builder. Evaluating it is half of a cold start, so
 * an isolate imports it while it waits for the control plane, and the control plane's own isolate never does.
 */

import { definition, type TopologyFile } from '../adapters/cloudflare/definition.ts';
import type { WeirEnv } from '../adapters/cloudflare/workers.ts';
import { type Loaded, load } from '../topology/load.ts';

export { Pipeline } from '../pipeline/pipeline.ts';
export { listener } from './listener.ts';

/** Checks a topology against this Worker's components, variables and bindings. */
export const loadHere = ({ text, file }: TopologyFile, env: WeirEnv): Promise<Loaded> =>
  load(text, { file, env, components: definition().components, bindings: Object.keys(env) });
