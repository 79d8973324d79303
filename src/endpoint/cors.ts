/** For every answer to an allowed origin, errors too: without them a page cannot see the status or `Retry-After`. */
export const corsHeaders = (origin: string): Record<string, string> => ({
  'access-control-allow-origin': origin,
  'access-control-allow-credentials': 'true',
  'access-control-expose-headers': 'Retry-After',
});

/** With credentials allowed, `*` is no wildcard, so the requested headers are echoed. */
export function preflight(request: Request, origin: string, methods: readonly string[]): Response {
  const headers = {
    ...corsHeaders(origin),
    'access-control-allow-methods': methods.join(', '),
    'access-control-allow-headers': request.headers.get('access-control-request-headers') ?? 'content-type',
    'access-control-max-age': '86400',
    vary: 'Origin, Access-Control-Request-Headers',
  };
  return new Response(null, { status: 204, headers });
}
