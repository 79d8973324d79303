/** What crosses the hop. An envelope carries one or more calls to the same node; each gets its own outcome. */
import type { RequestInfo } from '../../cel/request.ts';
import type { Event } from '../../component/event.ts';
import type { Failure, Outcome } from '../../component/outcome.ts';
import type { Tenant } from '../../component/tenant.ts';
import { Payload } from '../../otlp/payload.ts';
import type { Signal } from '../../otlp/schema.ts';
import { concat } from '../../otlp/writer.ts';
import type { Watching } from '../../pipeline/watch/watches.ts';
import type { TopologyFile } from '../../topology/file.ts';
import { chunkReader } from '../../util/read-stream.ts';

/**
 * The format, in the paths: a Worker and an object whose formats differ refuse each other during a deploy. A field may be
 * added within a format only if earlier releases can ignore it, or cannot load the topologies that it is sent for.
 */
const BASE = 'http://object/1';
export const URLS = {
  run: `${BASE}/run`,
  withdraw: `${BASE}/withdraw`,
  pull: `${BASE}/pull`,
  drain: `${BASE}/drain`,
  act: `${BASE}/act`,
  assets: `${BASE}/assets`,
} as const;

export const LENGTH_HEADER = 'weir-length';
export const WIDTH_HEADER = 'weir-width';
/** An `Arrival`, as JSON. It is needed before the body is read. */
export const ARRIVAL_HEADER = 'weir-arrival';

/** What an object must know to lease memory for an envelope. */
export type Arrival = readonly [
  /** Whose account it is charged to, however many of the node's objects share the isolate. */
  node: string,
  /** The longest that it may wait for room. */
  timeLeft: number,
  /** The sender's isolate, and what the call holds there. It counts if the object shares that isolate. */
  isolate: string,
  heldBytes: number,
  /** The id of the tenant whose share of the memory it takes. */
  tenant?: number,
];

export const ALL_DELIVERED = 204;
export const UNKNOWN_TOPOLOGY = 409;
/** The body says why. */
export const NEVER_FITS = 413;
export const FULL = 503;

let isolate: string | undefined;

/** Random numbers cannot be had while a module loads. */
export function isolateId(): string {
  isolate ??= crypto.randomUUID();
  return isolate;
}

export type PlainReceipts = [node: string, warnings: readonly string[]][];

export type PlainRequest = Omit<RequestInfo, 'headers'> & { readonly headers: [string, string][] };

/** A list and not an object, because an envelope has many, and each is written and read as JSON. */
export type CallFrame = readonly [
  /** Relative, because the two ends have their own clocks. */
  timeLeft: number,
  /** For company in this envelope. */
  waitedMs: number,
  rest?: {
    /** Its client went away before the envelope left. */
    readonly withdrawn: boolean;
    readonly key?: string;
    readonly request?: PlainRequest;
    readonly irrevocable?: boolean;
    readonly alone?: boolean;
    readonly failed?: Failure;
    readonly message?: string;
    readonly receipts?: PlainReceipts;
  },
];

/** Names a call, so that it can be withdrawn or asked after. */
export const ticket = (envelope: string, place: number): string => `${envelope} ${place}`;

export interface Manifest {
  /** The envelope's unique id. */
  readonly trip: string;
  readonly digest: string;
  /** Only after the object has said that it does not know the digest. */
  readonly topology?: TopologyFile;
  readonly node: string;
  /** Whose calls they all are. */
  readonly tenant?: Tenant;
  /** Only while somebody watches. */
  readonly watching?: Watching;
  /** How many shards the sender spreads its calls over. */
  readonly width: number;
  readonly calls: readonly CallFrame[];
}

/** An answer is lines of these, each written as soon as its calls have settled: their places, and their outcome. */
export type Line = [places: number[], outcome: Answer];

/** A call that came with receipts gets them back. */
export type Answer = Outcome & { readonly receipts?: PlainReceipts };

type Contents = [signal: Signal, count: number, length: number][];

export const plainRequest = (request: RequestInfo): PlainRequest => {
  const { source, key, ip, country, user_agent, origin, received_at, headers, geo } = request;
  const { continent, regionCode, city } = geo;
  return {
    source,
    key,
    ip,
    country,
    user_agent,
    origin,
    received_at,
    headers: [...headers],
    geo: { continent, regionCode, city },
  };
};

export const requestOf = (plain: PlainRequest): RequestInfo => ({ ...plain, headers: new Map(plain.headers) });

/** Past this size an envelope is streamed, which is slower to start and saves two copies. */
const STREAM_FROM = 1024 * 1024;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** The body is a line of JSON, then the bytes of every payload. */
export function pack(manifest: Manifest, events: readonly Event[], heldBytes = 0): RequestInit {
  const parts = Payload.bytesOf(events.flat());
  let next = 0;
  const contents = events.map(
    (event): Contents => event.map(({ signal, count }) => [signal, count, parts[next++].length]),
  );
  parts.unshift(encoder.encode(`${JSON.stringify([manifest, contents])}\n`));
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const { node, calls, tenant } = manifest;
  const [timeLeft, , rest] = calls[0];
  // The envelopes that fill a node's account may be waiting for a message, so messages have their own.
  const account = encodeURIComponent(node) + (rest?.message ? ' messages' : '');
  const common = [account, timeLeft, isolateId(), heldBytes] as const;
  const arrival: Arrival = tenant ? [...common, tenant.id] : common;
  const headers = { [LENGTH_HEADER]: String(length), [ARRIVAL_HEADER]: JSON.stringify(arrival) };
  return { method: 'POST', headers, body: length < STREAM_FROM ? concat(parts) : streamOf(parts) };
}

function streamOf(parts: Uint8Array[]): ReadableStream<Uint8Array> {
  return new ReadableStream({
    pull(controller) {
      const part = parts.shift();
      if (!part) return controller.close();
      if (part.length > STREAM_FROM) parts.unshift(part.subarray(STREAM_FROM));
      controller.enqueue(part.subarray(0, STREAM_FROM));
    },
  });
}

async function readWhole(request: Request, length: number): Promise<Uint8Array> {
  if (length < STREAM_FROM) return new Uint8Array(await request.arrayBuffer());
  const body = new Uint8Array(length);
  const { read } = chunkReader(request.body as ReadableStream<Uint8Array>);
  let at = 0;
  for (let chunk = await read(); chunk; chunk = await read()) {
    body.set(chunk, at);
    at += chunk.length;
  }
  return body.subarray(0, at);
}

export async function unpack(request: Request, length: number): Promise<{ manifest: Manifest; events: Event[] }> {
  const body = await readWhole(request, length);
  if (body.length !== length) throw new Error('the envelope was cut short');
  let at = body.indexOf(0x0a) + 1;
  const [manifest, contents] = JSON.parse(decoder.decode(body.subarray(0, at))) as [Manifest, Contents[]];
  const events = contents.map((event) =>
    event.map(([signal, count, size]) => {
      at += size;
      return Payload.trusted(signal, body.subarray(at - size, at), count);
    }),
  );
  return { manifest, events };
}

export async function readLines(response: Response, visit: (line: Line) => void): Promise<void> {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const text = new TextDecoder();
  let rest = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + text.decode(chunk.value, { stream: true })).split('\n');
    rest = lines.pop() as string;
    for (const line of lines) visit(JSON.parse(line));
  }
}
