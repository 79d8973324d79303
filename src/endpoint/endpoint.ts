import { type Account, ADMITTING, CALLER_BYTES, GRACE_MS, type Lease } from '../component/budget.ts';
import type { Delivery, WaitUntil } from '../component/delivery.ts';
import { footprintOf } from '../component/event.ts';
import { type Failure, messageOf } from '../component/outcome.ts';
import type { Handler, SourceContext } from '../component/source.ts';
import { Withdrawal } from '../component/withdrawal.ts';
import type { Decoded } from '../otlp/decoded.ts';
import { stamp } from '../otlp/edit/stamp.ts';
import { Malformed, TooLarge } from '../otlp/limits.ts';
import { shorten } from '../util/text.ts';
import { overloaded, type Reading, readBody } from './body.ts';
import { Client } from './client.ts';
import { preflight } from './cors.ts';
import { type Dialect, type Exchange, Refusal, type Reply, type Route } from './dialect.ts';
import { type Guard, guard, type Key } from './guard.ts';
import { encodingOf, inflate, isGzip } from './inflate.ts';
import { readAhead } from './read-ahead.ts';
import { Responses } from './responses.ts';
import { bindingsOf, type EndpointSpec } from './spec.ts';
import { Stalls } from './stalls.ts';

const POST = ['POST'];

/** Stands for all tenants in the label `key`, of which there must be few. */
const TENANTS = '(tenants)';

/**
 * The most of a destination's `Retry-After` that a client is told. SDKs give an export 10 s in all, and drop the data at
 * once when they are asked to wait past that.
 */
const MAX_RETRY_AFTER_MS = 8000;

interface Caller {
  readonly signal: Delivery['signal'];
  readonly waitUntil: WaitUntil;
}

/** In workerd the property costs a fraction of a listener, but an app that mounts Weir may have taken it. */
function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.onabort) {
    signal.addEventListener('abort', listener);
    return () => signal.removeEventListener('abort', listener);
  }
  signal.onabort = listener;
  return () => {
    signal.onabort = null;
  };
}

/** Takes a request from its first header to its answer. Each refusal comes before any work that it makes needless. */
export class Endpoint<R extends Route> {
  private readonly routes: ReadonlyMap<string, R>;
  private readonly guard: Guard | undefined;
  private readonly responses: Responses;
  private readonly stalls = new Stalls();
  private readonly accounts = new Map<string, Account>();
  /** A client can go while the platform's limiter or the control plane is being asked, and its unread body goes with it. */
  private readonly readsAhead: boolean;

  constructor(
    private readonly dialect: Dialect<R>,
    private readonly spec: EndpointSpec,
    private readonly context: SourceContext,
  ) {
    this.routes = new Map(Object.entries(dialect.routes).map(([path, route]) => [spec.path + path, route]));
    this.guard = guard(spec, context, dialect);
    this.responses = new Responses(spec.cors !== undefined, context.client.respond);
    this.readsAhead = spec.on_disconnect === 'deliver' && (spec.tenants || bindingsOf(spec).length > 0);
  }

  /** The runtime would stop a request whose client has gone, wherever it is, with its records uncounted. */
  readonly handle: Handler = (request, path, waitUntil, known) => {
    const withdrawal = this.spec.on_disconnect === 'withdraw' ? new Withdrawal() : undefined;
    const response = this.respond(this.readsAhead ? readAhead(request, this.context.client) : request, path, known, {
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
      // A listener that stayed would keep the records until the next full collection.
      const forget = onAbort(signal, gone);
      response.then(forget, forget);
    }
    return response;
  };

  private async respond(request: Request, path: string, known: readonly string[], caller: Caller): Promise<Response> {
    const { spec, context } = this;
    const route = this.routes.get(path);
    const methods = route?.methods ?? POST;
    const { method } = request;
    const claimed = request.headers.get('origin');
    const origin = claimed !== null && spec.cors?.origins.some((pattern) => pattern.test(claimed)) ? claimed : null;
    // Also for an unknown path: only after a preflight that passes can the page read the 404.
    if (origin !== null && method === 'OPTIONS') return preflight(request, origin, methods);

    const client = new Client(context.name, request, context.client);
    const exchange = this.dialect.open(route, request);
    let reply: Reply;
    let extra: Record<string, string> | undefined;
    try {
      if (!route)
        throw new Refusal(
          404,
          `nothing is at ${shorten(path || '/', 200)}; the paths are ${known.map((each) => each || '/').join(', ')}`,
        );
      if (claimed !== null && origin === null)
        throw new Refusal(403, `the origin ${shorten(claimed, 200)} is not among the source's cors.origins`);
      if (!methods.includes(method)) throw new Refusal(405, `this path takes ${methods.join(', ')}`);
      const key = this.guard && (await this.guard(request, client));
      reply = await this.receive(request, exchange, client, key, caller);
    } catch (error) {
      const refusal = this.refusalOf(error);
      const { status, message } = refusal;
      if (status === 400 || status === 413) context.complain(`a request was refused with ${status}: ${message}`);
      extra = this.headersOf(refusal, methods);
      reply = exchange.refuse(status, message);
    }
    const label = client.tenant ? TENANTS : client.key;
    context.answered(label, route?.signal ?? '', String(reply.status), Date.now() - client.received_at);
    return extra ? this.responses.of(reply, origin, extra) : this.responses.accepted(reply, origin);
  }

  private headersOf({ status, retryAfterMs }: Refusal, methods: readonly string[]): Record<string, string> {
    if (status === 401) return { 'www-authenticate': 'Bearer' };
    if (status === 405) return { allow: methods.join(', ') };
    if (status !== 429 && status !== 503) return {};
    return { 'retry-after': String(Math.max(1, Math.ceil((retryAfterMs || this.spec.retry_after) / 1000))) };
  }

  private async receive(
    request: Request,
    exchange: Exchange,
    client: Client,
    key: Key | undefined,
    { signal, waitUntil }: Caller,
  ): Promise<Reply> {
    const { spec } = this;
    const { tenant } = client;
    const account = tenant
      ? this.context.memory.ofTenant(tenant.id).account('sources', ADMITTING)
      : this.accountOf(client.key);
    exchange.expect?.();
    const lease = account.take(CALLER_BYTES, client.received_at + spec.read_timeout + GRACE_MS);
    if (!lease) throw overloaded();
    try {
      const decoded = await this.decode(request, exchange, key, lease, { account, stalls: this.stalls, waitUntil });
      const deadline = Date.now() + spec.delivery_timeout;
      lease.expires = deadline + GRACE_MS;
      const outcome = await this.context.deliver(decoded, {
        deadline,
        request: client,
        tenant,
        signal,
        waitUntil,
        heldBytes: lease.bytes,
      });
      if (outcome.kind === 'delivered') return exchange.accept(outcome.leftOut, outcome.warnings);
      throw this.refusalFor(outcome, Date.now() - client.received_at);
    } finally {
      account.release(lease);
    }
  }

  /** A function of its own, so that the body is garbage while the decoded records wait for their sinks. */
  private async decode(
    request: Request,
    exchange: Exchange,
    key: Key | undefined,
    lease: Lease,
    reading: Reading,
  ): Promise<readonly Decoded[]> {
    const declared = encodingOf(request);
    let body = await readBody(request, this.spec, lease, reading);
    const encoding = declared ?? (isGzip(body) ? 'gzip' : undefined);
    const hold = (bytes: number): void => {
      if (!reading.account.resize(lease, CALLER_BYTES + bytes)) throw overloaded();
    };
    if (encoding && body.length > 0) body = inflate(body, encoding, this.spec.max_body_bytes);
    // The body, and what decoding may make of it.
    hold(2 * body.length);
    let decoded = exchange.decode(body);
    if (key && key.attributes.size > 0)
      decoded = decoded.map((each) => ({ ...each, payload: stamp(each.payload, key.attributes) }));
    hold(footprintOf(decoded.map(({ payload }) => payload)));
    return decoded;
  }

  /** Keys that share a name are one sender in rotation. */
  private accountOf(key: string): Account {
    let account = this.accounts.get(key);
    if (!account) {
      account = this.context.memory.account(`source ${JSON.stringify([this.context.name, key])}`, ADMITTING);
      this.accounts.set(key, account);
    }
    return account;
  }

  private refusalFor({ kind, message, excess, throttled, afterMs = 0 }: Failure, elapsedMs: number): Refusal {
    if (kind === 'reject') return new Refusal(excess === 'memory' ? 413 : 422, message);
    if (throttled) return new Refusal(429, message, afterMs);
    return new Refusal(
      503,
      message,
      Math.max(this.spec.retry_after, Math.min(afterMs, MAX_RETRY_AFTER_MS - elapsedMs)),
    );
  }

  private refusalOf(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    if (error instanceof Malformed) return new Refusal(400, error.message);
    if (error instanceof TooLarge) return new Refusal(413, error.message);
    this.context.complain(`a request failed unexpectedly: ${messageOf(error)}`);
    return new Refusal(503, 'the request failed unexpectedly');
  }
}
