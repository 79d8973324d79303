/** An isolate's answers to clients. */
import type { WaitUntil } from '../component/delivery.ts';
import { corsHeaders, preflight } from '../endpoint/cors.ts';
import { readAhead } from '../endpoint/read-ahead.ts';
import { wait } from '../util/wait.ts';
import type { Isolate } from './isolate.ts';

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
  isolate: Isolate,
  request: Request,
  path: string,
  waitUntil: WaitUntil,
): Promise<Response> {
  const inForce = isolate.fresh(waitUntil);
  isolate.requests++;
  try {
    if (inForce) return await isolate.edge(inForce).listen(request, path, waitUntil);
    // A page that closes during the check would take with it the request, and a body that nobody has read.
    const kept = readAhead(request);
    const response = isolate
      .check(waitUntil)
      .then((checked) => (checked ? isolate.edge(checked).listen(kept, path, waitUntil) : unavailable(request)));
    waitUntil(response);
    return await response;
  } finally {
    isolate.requests--;
    isolate.reportSoon(waitUntil);
  }
}

export async function health(isolate: Isolate, request: Request, waitUntil: WaitUntil): Promise<Response> {
  return (await isolate.current(waitUntil)) ? new Response('ok\n') : unavailable(request);
}

/** For the cron trigger: brings back the sources that fetch, should their alarms ever have been lost. */
export async function tick(isolate: Isolate): Promise<void> {
  await isolate.check();
  await isolate.wakeSources();
}

/** Resolves when nothing is held any longer, and the counts are stored. The process is to end afterwards. */
export async function shutDown(isolate: Isolate): Promise<void> {
  await isolate.drain();
  while (isolate.requests > 0) await wait(10);
  await isolate.drain();
  await isolate.check();
  await isolate.control('store');
}
