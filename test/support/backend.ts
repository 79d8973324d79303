/** A destination for tests: a loopback HTTP server that records what it gets and answers as it is told. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { type MessageType, ROOT, SIGNALS, type Signal } from '../../src/otlp/schema.ts';
import { decode, encode, flatten } from './oracle.ts';

export interface Received {
  method: string;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
  /** Decompressed, if `Content-Encoding` was gzip. */
  body: Buffer;
  /** The OTLP signal that the path ends in. */
  signal: Signal | undefined;
  /** Set once the backend has chosen a whole answer. */
  status?: number;
  /** The sender closed the connection before it had its answer. */
  abandoned: boolean;
}

export interface Reply {
  /** 200 when missing. */
  status?: number;
  headers?: Record<string, string>;
  /** An object is sent as JSON. */
  body?: string | Uint8Array | object;
  delayMs?: number;
  /** `hang` never answers and `reset` closes at once; `stall` and `cut` do the same halfway through the body. */
  fault?: 'hang' | 'reset' | 'stall' | 'cut';
}

/** A function may return a promise, to hold the answer until the test lets it go. */
export type Script = Reply | ((request: Received) => Reply | undefined | Promise<Reply | undefined>);

export type Backend = Awaited<ReturnType<typeof startBackend>>;

export async function startBackend(initial: Script = {}) {
  const requests: Received[] = [];
  const queued: Script[] = [];
  let standing = initial;

  const server = createServer(async (incoming, response) => {
    const chunks = await incoming.toArray().catch(() => undefined);
    if (!chunks) return;
    const { method = '', url: path = '', headers } = incoming;
    const body = headers['content-encoding'] === 'gzip' ? gunzipSync(Buffer.concat(chunks)) : Buffer.concat(chunks);
    const signal = SIGNALS.find((name) => path.split('?')[0].endsWith(`/${name}`));
    const request: Received = { method, path, headers, body, signal, abandoned: false };
    requests.push(request);
    response.on('close', () => {
      request.abandoned = !response.writableEnded;
    });
    const script = queued.shift() ?? standing;
    const reply = (typeof script === 'function' ? await script(request) : script) ?? {};
    if (reply.delayMs) await sleep(reply.delayMs);
    if (!reply.fault) request.status = reply.status ?? 200;
    respond(response, reply);
  });
  // A sender must never find that a connection was closed for being idle.
  server.keepAliveTimeout = 0;
  const listen = (port: number) => once(server.listen(port, '127.0.0.1'), 'listening');
  await listen(0);
  const { port } = server.address() as AddressInfo;
  const accepted = () => requests.filter(({ status }) => status !== undefined && status < 300);

  return {
    url: `http://127.0.0.1:${port}`,
    /** Every request, whatever its answer. */
    requests,
    /** The requests that were answered with a 2xx. */
    accepted,
    /** The accepted records of a signal, as the oracle's `flatten` gives them. */
    records: (signal: Signal) =>
      accepted()
        .filter((request) => request.signal === signal)
        .flatMap(recordsOf),
    /** How to answer from now on. */
    answer(script: Script) {
      standing = script;
    },
    /** How to answer the next requests, one each. */
    answerNext(...scripts: Script[]) {
      queued.push(...scripts);
    },
    /** Forgets the requests and the scripts. */
    reset() {
      requests.length = 0;
      queued.length = 0;
      standing = initial;
    },
    /** Stops listening and drops every connection. */
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
    /** Listens again on the same port, if it was closed. */
    async reopen() {
      if (!server.listening) await listen(port);
    },
  };
}

function respond(response: ServerResponse, { status = 200, headers, body = '', fault }: Reply) {
  if (fault === 'hang') return;
  if (fault === 'reset') response.destroy();
  else if (fault) {
    response.writeHead(status, { ...headers, 'content-length': '64' });
    response.write('{"partial', () => fault === 'cut' && response.destroy());
  } else {
    const json = typeof body === 'object' && !(body instanceof Uint8Array);
    response.statusCode = status;
    if (json) response.setHeader('content-type', 'application/json');
    for (const [name, value] of Object.entries(headers ?? {})) response.setHeader(name, value);
    response.end(json ? JSON.stringify(body) : body);
  }
}

/** The records of one OTLP request, in either encoding. */
export function recordsOf({ signal, headers, body }: Received) {
  if (!signal) throw new Error('the path names no signal');
  const json = headers['content-type']?.includes('json');
  return flatten(json ? readOtlpJson(signal, body.toString()) : decode(signal, body));
}

/** Canonical OTLP/JSON in the oracle's shape. Any other spelling of a key throws. */
export const readOtlpJson = (signal: Signal, text: string) =>
  decode(signal, encode(signal, fromJson(ROOT[signal], JSON.parse(text))));

function fromJson(type: MessageType, object: object) {
  const entries = Object.entries(object).map(([key, json]) => {
    const field = type.fields.find(({ jsonName }) => jsonName === key);
    if (!field) throw new Error(`${type.name} has no field ${key}`);
    const one = (value) => {
      if (field.message) return fromJson(field.message, value);
      if (field.kind === 'bytes') return Buffer.from(value, field.idLength > 0 ? 'hex' : 'base64');
      if (field.kind === 'double') return Number(value);
      return field.kind.endsWith('64') ? BigInt(value) : value;
    };
    return [field.name, field.repeated ? json.map(one) : one(json)];
  });
  return Object.fromEntries(entries);
}
