import { Hono } from 'hono';
import { stages } from '../stages/index.ts';
import { define } from './cloudflare/definition.ts';
import { health, ingest, tick } from './cloudflare/ingest.ts';
import type { ExecutionContext, WeirEnv } from './cloudflare/platform.ts';
import { type OwnComponents, withOwn } from './custom/registry.ts';
import type { Components } from './pipeline/component.ts';
import { sinks } from './sinks/index.ts';
import { sources } from './sources/index.ts';

export const builtIn: Components = { sources, stages, sinks };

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
  const app = new Hono<{ Bindings: WeirEnv }>({ strict: false });
  app.all('*', (c) => {
    const { path, raw } = c.req;
    if (path === '/healthz') return health(raw, c.env, c.executionCtx);
    if (path !== '/admin' && !path.startsWith('/admin/')) return ingest(raw, path, c.env, c.executionCtx);
    return import('./admin/api.ts').then(({ admin }) => admin.fetch(raw, c.env, c.executionCtx));
  });
  return { fetch: app.fetch as Worker['fetch'], scheduled: (_event, env) => tick(env as WeirEnv) };
}
