/**
 * What it takes to load and run a topology: YAML, zod, CEL and the builder. Evaluating it is half of a cold start, so
 * an isolate imports it while it waits for the control plane, and the control plane's own isolate never does.
 */
import { type Loaded, load } from '../topology/load.ts';
import { definition, type TopologyFile } from './definition.ts';
import type { WeirEnv } from './platform.ts';

export { listener } from '../endpoint/listener.ts';
export { Pipeline } from '../pipeline/pipeline.ts';

/** Checks a topology against this Worker's components, variables and bindings. */
export const loadHere = ({ text, file }: TopologyFile, env: WeirEnv): Promise<Loaded> =>
  load(text, { file, env, components: definition().components, bindings: Object.keys(env) });
