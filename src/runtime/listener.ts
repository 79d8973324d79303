import type { WaitUntil } from '../component/delivery.ts';
import type { Handler } from '../component/source.ts';
import { cleanPath } from '../endpoint/spec.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';

export type Listener = (request: Request, path: string, waitUntil: WaitUntil) => Promise<Response>;

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Hands each request to the source that owns its path. The nearest source answers for an unknown one. */
export function listener(pipeline: Pipeline): Listener {
  const handlers = new Map<string, Handler>();
  for (const source of pipeline.topology.sources) {
    if (source.type.kind !== 'push') continue;
    const handler = source.type.create(source.spec, pipeline.source(source));
    for (const path of source.type.listens(source.spec).paths) handlers.set(path, handler);
  }
  const paths = [...handlers.keys()];

  return (request, asked, waitUntil) => {
    const path = handlers.has(asked) ? asked : cleanPath(asked);
    const handler = handlers.get(path);
    if (handler) return handler(request, path, waitUntil, paths);
    if (paths.length === 0)
      return Promise.resolve(Response.json({ code: 5, message: 'no source takes HTTP requests' }, { status: 404 }));
    const nearest = paths.reduce((best, known) =>
      sharedLength(known, path) > sharedLength(best, path) ? known : best,
    );
    // A path from a variable is a secret like any other value.
    return (handlers.get(nearest) as Handler)(request, path, waitUntil, paths.map(pipeline.topology.mask));
  };
}
