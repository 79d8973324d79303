import type { ExecutionContext as HonoContext } from 'hono';
import { getPath } from 'hono/utils/url';
import { stages } from '../stages/index.ts';
import { define } from './adapters/cloudflare/definition.ts';
import { health, ingest, tick } from './adapters/cloudflare/ingest.ts';
import type { ExecutionContext, WeirEnv } from './adapters/cloudflare/workers.ts';
import type { Components } from './component/component.ts';
import { type OwnComponents, withOwn } from './custom/registry.ts';
import { sinks } from './sinks/index.ts';
import { sources } from './sources/index.ts';

export const builtIn: Components = { sources, stages, sinks };

const OWN_PATHS = /^\/(healthz\/?$|admin($|\/))/;

export interface WorkerOptions extends OwnComponents {
  /** The text of a topology file, or the value that importing a JSON one gives. */
  readonly topology: string | object;
}

export interface Worker {
  fetch(request: Request, env: unknown, context: ExecutionContext): Response | Promise<Response>;
  scheduled(event: unknown, env: unknown): Promise<void>;
}

/**
 * Makes the Worker. Call it once, when the module loads, and export `WeirControl` and `WeirObject` beside it.
 *
 * @example
 * export { WeirControl, WeirObject } from 'weir';
 * export default createWorker({ topology, stages: { team } });
 */
export function createWorker({ topology, ...own }: WorkerOptions): Worker {
  const text = typeof topology === 'string' ? topology : JSON.stringify(topology, null, 2);
  define({ bundled: { text, file: 'topology' }, components: withOwn(builtIn, own) });
  return {
    // Ingest skips the router: a source's paths come from the topology, and a small request would feel the cost.
    fetch(request, bindings, context) {
      const env = bindings as WeirEnv;
      const path = getPath(request);
      if (!OWN_PATHS.test(path)) return ingest(request, path, env, context);
      if (path.startsWith('/healthz')) return health(request, env, context);
      return import('./admin/api.ts').then(({ admin }) => admin.fetch(request, env, context as HonoContext));
    },
    scheduled: (_event, env) => tick(env as WeirEnv),
  };
}
