import { Hono } from 'hono';
import { stages } from '../stages/index.ts';
import { define } from './cloudflare/definition.ts';
import { health, ingest, tick } from './cloudflare/ingest.ts';
import type { ExecutionContext, WeirEnv } from './cloudflare/platform.ts';
import type { Components } from './pipeline/component.ts';
import { sinks } from './sinks/index.ts';
import { sources } from './sources/index.ts';

export const builtIn: Components = { sources, stages, sinks };

export interface WorkerOptions {
  /** The text of a topology file. */
  readonly topology: string;
}

export interface Worker {
  fetch(request: Request, env: unknown, context: ExecutionContext): Response | Promise<Response>;
  scheduled(event: unknown, env: unknown): Promise<void>;
}

export function createWorker({ topology }: WorkerOptions): Worker {
  define({ bundled: { text: topology, file: 'topology' }, components: builtIn });
  const app = new Hono<{ Bindings: WeirEnv }>({ strict: false });
  app.all('*', (c) => {
    const { path, raw } = c.req;
    if (path === '/healthz') return health(raw, c.env, c.executionCtx);
    if (path !== '/admin' && !path.startsWith('/admin/')) return ingest(raw, path, c.env, c.executionCtx);
    return import('./admin/api.ts').then(({ admin }) => admin.fetch(raw, c.env, c.executionCtx));
  });
  return { fetch: app.fetch as Worker['fetch'], scheduled: (_event, env) => tick(env as WeirEnv) };
}
