/**
 * What clients connect to locally. It stands in for Cloudflare's edge: it states the client's address, and turns a
 * client's close into the TCP reset that workerd needs to notice it. It holds requests while workerd is replaced.
 */
import {
  Agent,
  type ClientRequest,
  type ClientRequestArgs,
  createServer,
  type IncomingMessage,
  request,
  type ServerResponse,
} from 'node:http';
import { type AddressInfo, Socket } from 'node:net';
import { Queue } from '../../util/queue.ts';

/** Headers that belong to one connection, or that only the platform may set. */
const NOT_PASSED_ON = /^(connection|keep-alive|upgrade|te|expect|proxy-.*|cf-.*|mf-.*)$/;

/** workerd closes a connection after 5 s without a request, and while it is busy it can overlook one that has come. */
const IDLE_MS = 1000;

/** Time that workerd spent computing an answer can count towards that limit, so a slow answer ends its connection. */
const SLOW_MS = 1000;

/** When workerd answers without reading a body larger than this, it closes the connection unannounced. */
const LARGE_BYTES = 32 * 1024;

/** An early answer must still be read after workerd has closed, so a failed write does not end the connection. */
class PatientSocket extends Socket {
  override _write(chunk: unknown, encoding: BufferEncoding, done: () => void): void {
    super._write(chunk, encoding, () => done());
  }

  override _writev(chunks: { chunk: unknown; encoding: BufferEncoding }[], done: () => void): void {
    super._writev?.(chunks, () => done());
  }
}

class WorkerdAgent extends Agent {
  override createConnection({ port }: ClientRequestArgs): Socket {
    return new PatientSocket().setNoDelay().connect(Number(port), '127.0.0.1');
  }
}

export class Front {
  private readonly server = createServer({ keepAliveTimeout: 75_000 }, (incoming, outgoing) =>
    this.accept(incoming, outgoing),
  );
  private readonly agent = new WorkerdAgent({ keepAlive: true, timeout: IDLE_MS });
  private target: number | undefined;
  private held: (() => void)[] = [];
  private active = 0;
  private whenIdle: (() => void)[] = [];
  private closing = false;
  private readonly probes = new Queue();
  private nextProbes: Promise<void> | undefined;

  listen(host: string, port: number): Promise<AddressInfo> {
    return new Promise((resolve, reject) => {
      this.server
        .once('error', reject)
        .listen({ host, port, backlog: 4096 }, () => resolve(this.server.address() as AddressInfo));
    });
  }

  /** Without a port, new requests wait for the next one. */
  forwardTo(port: number | undefined): void {
    this.target = port;
    if (port !== undefined) for (const resume of this.held.splice(0)) resume();
  }

  /** Resolves when every request that was passed on has its answer. */
  idle(): Promise<void> {
    return this.active === 0 ? Promise.resolve() : new Promise((resolve) => this.whenIdle.push(resolve));
  }

  /** Takes no more connections, and tells new requests on the open ones to try again. */
  stopAccepting(): void {
    this.closing = true;
    this.server.close();
    for (const resume of this.held.splice(0)) resume();
  }

  close(): void {
    this.server.closeAllConnections();
    this.agent.destroy();
  }

  private accept(incoming: IncomingMessage, outgoing: ServerResponse): void {
    if (outgoing.destroyed) return;
    if (this.closing) refuse(incoming, outgoing, 'Weir is shutting down');
    else if (this.target === undefined) this.held.push(() => this.accept(incoming, outgoing));
    else this.forward(incoming, outgoing, this.target);
  }

  private forward(incoming: IncomingMessage, outgoing: ServerResponse, port: number): void {
    const headers = Object.fromEntries(Object.entries(incoming.headers).filter(([name]) => !NOT_PASSED_ON.test(name)));
    headers['cf-connecting-ip'] = incoming.socket.remoteAddress?.replace(/^::ffff:/, '') ?? '';
    const upstream = request({
      agent: this.agent,
      host: '127.0.0.1',
      port,
      method: incoming.method,
      path: incoming.url,
      headers,
    });
    const large = Number(headers['content-length']) > LARGE_BYTES || 'transfer-encoding' in headers;
    if (large) upstream.flushHeaders();
    const sentAt = Date.now();
    let answered = false;
    this.active++;
    upstream.on('response', (response) => {
      answered = true;
      if ((large && response.statusCode !== 200) || Date.now() - sentAt > SLOW_MS) upstream.shouldKeepAlive = false;
      const { connection: _connection, 'transfer-encoding': _encoding, ...rest } = response.headers;
      outgoing.writeHead(response.statusCode ?? 503, rest);
      response.on('error', () => outgoing.destroy()).pipe(outgoing);
    });
    upstream.on('error', () => answered || refuse(incoming, outgoing, 'the Worker did not answer'));
    outgoing.on('close', async () => {
      if (!outgoing.writableFinished || !upstream.writableEnded) {
        incoming.unpipe(upstream);
        if (incoming.complete && !answered && !upstream.destroyed) {
          await handOver(incoming, upstream);
          await this.caughtUp(port);
        }
        // A client that is still sending reads its answer only when it is done.
        incoming.resume();
        // Node never closes a socket that is reset while it is already ending.
        const { socket } = upstream;
        if (!answered && socket?.writable && !socket.connecting && !upstream.destroyed) socket.resetAndDestroy();
        else upstream.destroy();
      }
      if (--this.active === 0) for (const resolve of this.whenIdle.splice(0)) resolve();
    });
    incoming.pipe(upstream);
  }

  /**
   * Resolves once workerd has read what it has been sent. It has one thread, so an answer to a later request shows that,
   * except that it looks at no open connection while new ones wait. So callers share their probes, and of two the first
   * empties that queue.
   */
  private caughtUp(port: number): Promise<void> {
    this.nextProbes ??= this.probes.run(async () => {
      this.nextProbes = undefined;
      await probe(port);
      await probe(port);
    });
    return this.nextProbes;
  }
}

/** A closing page leaves as soon as it has sent, and workerd forgets a request that is reset before it has begun. */
async function handOver(incoming: IncomingMessage, upstream: ClientRequest): Promise<void> {
  if (!upstream.writableEnded) upstream.end(incoming.read() ?? undefined);
  if (!upstream.writableFinished)
    await new Promise((resolve) => upstream.once('finish', resolve).once('close', resolve));
}

const probe = (port: number): Promise<unknown> =>
  new Promise((resolve) =>
    request({ host: '127.0.0.1', port, path: '/healthz', agent: false }, (response) => resolve(response.resume()))
      .on('error', resolve)
      .end(),
  );

function refuse(incoming: IncomingMessage, outgoing: ServerResponse, message: string): void {
  incoming.resume();
  if (outgoing.destroyed) return;
  outgoing
    .writeHead(503, { 'content-type': 'application/json', 'retry-after': '1' })
    .end(JSON.stringify({ code: 14, message }));
}
