import type { Decoded } from '../otlp/decoded.ts';
import { stamp } from '../otlp/edit/stamp.ts';
import { Malformed, TooLarge } from '../otlp/limits.ts';
import { CALLER_BYTES, GRACE_MS, type Lease, memory, RECORD_BYTES, SOURCE_SHARE } from '../pipeline/budget.ts';
import type { Handler, SourceContext } from '../pipeline/component.ts';
import type { Delivery } from '../pipeline/delivery.ts';
import { messageOf } from '../pipeline/outcome.ts';
import { shorten } from '../pipeline/text.ts';
import { Withdrawal } from '../pipeline/withdrawal.ts';
import { type AddressOf, addressReader } from './address.ts';
import { overloaded, readBody, withCopy } from './body.ts';
import { Client } from './client.ts';
import { corsHeaders, preflightHeaders } from './cors.ts';
import { type Dialect, type Exchange, Refusal, type Reply, type Route } from './dialect.ts';
import { type Guard, guard, type Key } from './guard.ts';
import { encodingOf, inflater, isGzip } from './inflate.ts';
import { readAhead } from './read-ahead.ts';
import { bindingsOf, type EndpointSpec } from './spec.ts';

const POST = ['POST'];

type Caller = Pick<Delivery, 'signal' | 'waitUntil'>;

/** Takes a request from its first header to its answer. Each refusal comes before any work that it makes needless. */
export class Endpoint<R extends Route> {
  private readonly routes: ReadonlyMap<string, R>;
  private readonly guard: Guard | undefined;
  private readonly addressOf: AddressOf;
  /** A client can go while the platform's limiter is being asked, and its unread body goes with it. */
  private readonly readsAhead: boolean;

  constructor(
    private readonly dialect: Dialect<R>,
    private readonly spec: EndpointSpec,
    private readonly context: SourceContext,
  ) {
    this.routes = new Map(Object.entries(dialect.routes).map(([path, route]) => [spec.path + path, route]));
    this.guard = guard(spec, context, dialect);
    this.addressOf = addressReader(context);
    this.readsAhead = spec.on_disconnect === 'deliver' && bindingsOf(spec).length > 0;
  }

  /** The runtime would stop a request whose client has gone, wherever it is, with its records uncounted. */
  readonly handle: Handler = (request, path, waitUntil, known) => {
    const withdrawal = this.spec.on_disconnect === 'withdraw' ? new Withdrawal() : undefined;
    const response = this.respond(this.readsAhead ? readAhead(request) : request, path, known, {
      waitUntil,
      signal: withdrawal,
    });
    const gone = (): void => {
      waitUntil(response);
      withdrawal?.abort();
    };
    const signal = withdrawal && request.signal;
    if (!signal || signal.aborted) gone();
    else {
      signal.addEventListener('abort', gone);
      // A listener that stayed would keep the records until the next full collection.
      const forget = (): void => signal.removeEventListener('abort', gone);
      response.then(forget, forget);
    }
    return response;
  };

  private async respond(request: Request, path: string, known: readonly string[], caller: Caller): Promise<Response> {
    const { spec, context } = this;
    const route = this.routes.get(path);
    const methods = route?.methods ?? POST;
    const origin = request.headers.get('origin');
    const allowed = origin !== null && spec.cors?.origins.some((pattern) => pattern.test(origin)) === true;
    const headers: Record<string, string> = allowed ? corsHeaders(origin) : {};
    if (spec.cors) headers.vary = 'Origin';
    // Also for an unknown path: only after a preflight that passes can the page read the 404.
    if (allowed && request.method === 'OPTIONS') {
      return new Response(null, { status: 204, headers: { ...headers, ...preflightHeaders(request, methods) } });
    }

    const client = new Client(context.name, request, this.addressOf);
    const exchange = this.dialect.open(route, request);
    let reply: Reply;
    try {
      if (!route)
        throw new Refusal(
          404,
          `nothing is at ${shorten(path || '/', 200)}; the paths are ${known.map((each) => each || '/').join(', ')}`,
        );
      if (origin !== null && !allowed)
        throw new Refusal(403, `the origin ${shorten(origin, 200)} is not among the source's cors.origins`);
      if (!methods.includes(request.method)) {
        headers.allow = methods.join(', ');
        throw new Refusal(405, `this path takes ${headers.allow}`);
      }
      const key = this.guard && (await this.guard(request, client));
      reply = await this.receive(request, exchange, client, key, caller);
    } catch (error) {
      const { status, message, retryAfterMs = 0 } = this.refusalOf(error);
      if (status === 401) headers['www-authenticate'] = 'Bearer';
      if (status === 429 || status === 503)
        headers['retry-after'] = String(Math.max(1, Math.ceil((retryAfterMs || spec.retry_after) / 1000)));
      if (status === 400 || status === 413) context.complain(`a request was refused with ${status}: ${message}`);
      reply = exchange.refuse(status, message);
    }
    context.answered(client.key, route?.signal ?? '', String(reply.status), Date.now() - client.received_at);
    headers['content-type'] = reply.contentType;
    return new Response(reply.body, { status: reply.status, headers });
  }

  private async receive(
    request: Request,
    exchange: Exchange,
    client: Client,
    key: Key | undefined,
    { signal, waitUntil }: Caller,
  ): Promise<Reply> {
    const { spec } = this;
    exchange.expect?.();
    const lease = memory.take(CALLER_BYTES, client.received_at + spec.read_timeout, SOURCE_SHARE);
    if (!lease) throw overloaded();
    try {
      const decoded = await this.decode(request, exchange, key, lease);
      const deadline = Date.now() + spec.delivery_timeout;
      lease.expires = deadline + GRACE_MS;
      const outcome = await this.context.deliver(decoded, { deadline, request: client, signal, waitUntil });
      if (outcome.kind === 'delivered') return exchange.accept(outcome.leftOut, outcome.warnings);
      throw new Refusal(outcome.kind === 'reject' ? 422 : 503, outcome.message);
    } finally {
      memory.release(lease);
    }
  }

  /** A function of its own, so that the body is garbage while the decoded records wait for their sinks. */
  private async decode(
    request: Request,
    exchange: Exchange,
    key: Key | undefined,
    lease: Lease,
  ): Promise<readonly Decoded[]> {
    const declared = encodingOf(request);
    let body = await readBody(request, this.spec, lease);
    const encoding = declared ?? (isGzip(body) ? 'gzip' : undefined);
    const hold = (bytes: number): void => {
      if (!memory.resize(lease, withCopy(bytes), SOURCE_SHARE)) throw overloaded();
    };
    if (encoding && body.length > 0) body = (await inflater())(body, encoding, this.spec.max_body_bytes);
    hold(body.length);
    let decoded = exchange.decode(body);
    if (key && key.attributes.size > 0)
      decoded = decoded.map((each) => ({ ...each, payload: stamp(each.payload, key.attributes) }));
    hold(decoded.reduce((sum, { payload }) => sum + Math.max(payload.size, (payload.count * RECORD_BYTES) / 2), 0));
    return decoded;
  }

  private refusalOf(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    if (error instanceof Malformed) return new Refusal(400, error.message);
    if (error instanceof TooLarge) return new Refusal(413, error.message);
    this.context.complain(`a request failed unexpectedly: ${messageOf(error)}`);
    return new Refusal(503, 'the request failed unexpectedly');
  }
}
