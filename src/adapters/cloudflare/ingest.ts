import type { WaitUntil } from '../../component/component.ts';
import { corsHeaders, preflight } from '../../endpoint/cors.ts';
import { readAhead } from '../../endpoint/read-ahead.ts';
import { isolateOf } from '../../runtime/isolate.ts';
import { wait } from '../../util/wait.ts';
import { control } from './control.ts';
import type { ExecutionContext, WeirEnv } from './workers.ts';

/** Requests that have not been answered yet, those whose client has gone included. */
let inFlight = 0;

/** With no topology there is no list of origins either, and a page must be able to read that it should retry. */
function unavailable(request: Request): Response {
  const origin = request.headers.get('origin');
  if (origin !== null && request.method === 'OPTIONS') return preflight(request, origin, ['POST']);
  const cors = origin === null ? {} : { ...corsHeaders(origin), vary: 'Origin' };
  const status = { code: 14, message: 'no topology is in force; the reason is in the log of the Worker' };
  return Response.json(status, { status: 503, headers: { 'retry-after': '2', ...cors } });
}

/** The version that a request starts with handles it to the end. */
export async function ingest(
  request: Request,
  path: string,
  env: WeirEnv,
  context: ExecutionContext,
): Promise<Response> {
  const isolate = isolateOf(env);
  const waitUntil: WaitUntil = (work) => context.waitUntil(work);
  isolate.region ??= (request as { cf?: { continent?: string } }).cf?.continent ?? '';
  const inForce = isolate.fresh(waitUntil);
  inFlight++;
  try {
    if (inForce) return await inForce.edge.listen(request, path, waitUntil);
    // A page that closes during the check would take with it the request, and a body that nobody has read.
    const kept = readAhead(request);
    const response = isolate
      .check(waitUntil)
      .then((checked) => checked?.edge.listen(kept, path, waitUntil) ?? unavailable(request));
    waitUntil(response);
    return await response;
  } finally {
    inFlight--;
    isolate.reportSoon(waitUntil);
  }
}

export async function health(request: Request, env: WeirEnv, context: ExecutionContext): Promise<Response> {
  return (await isolateOf(env).current((work) => context.waitUntil(work)))
    ? new Response('ok\n')
    : unavailable(request);
}

/** For the cron trigger: brings back the pulling sources, should their alarms ever have been lost. */
export async function tick(env: WeirEnv): Promise<void> {
  const isolate = isolateOf(env);
  await isolate.check();
  await isolate.wakeSources();
}

/** Resolves when nothing is held any longer, and the counts are stored. The process is to end afterwards. */
export async function shutDown(env: WeirEnv): Promise<void> {
  const isolate = isolateOf(env);
  await isolate.drain();
  while (inFlight > 0) await wait(10);
  await isolate.drain();
  await isolate.check();
  await control(env, 'store');
}
