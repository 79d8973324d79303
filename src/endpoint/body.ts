/** Reads a request's body, under a lease that follows the bytes that have come. */

import { type Account, CALLER_BYTES, type Lease, MIB } from '../component/budget.ts';
import type { WaitUntil } from '../component/delivery.ts';
import { formatDuration } from '../component/fields.ts';
import { NO_MEMORY } from '../component/outcome.ts';
import { chunkReader } from '../util/read-stream.ts';
import { within } from '../util/wait.ts';
import { Refusal } from './dialect.ts';
import type { EndpointSpec } from './spec.ts';
import type { Stalls } from './stalls.ts';

/** A body up to this size can be read in one go, which is cheapest, and is leased whole before it has come. */
const MEDIUM = 512 * 1024;

/** The most that one account leases in that way, so that uploads which declare much and send little take little. */
const ON_CREDIT_BYTES = 4 * MIB;

/** Uploads stop this far short of their account's limit, so that slow ones cannot shut out small requests. */
const SPARE_BYTES = MIB;

/** Any other upload never holds more than this many times the bytes that it has sent. */
const GROWTH = 8;

export const overloaded = (): Refusal => new Refusal(503, NO_MEMORY.message);

export const bodyTooLarge = (limit: number, when = ''): Refusal =>
  new Refusal(413, `the body is larger than the limit of ${limit} bytes${when}; send smaller batches`);

const bytesOf = (buffer: ArrayBuffer): Uint8Array => new Uint8Array(buffer);

function refuse(error: unknown): never {
  throw error instanceof Refusal ? error : new Refusal(400, 'the connection ended before the whole body had arrived');
}

function tooSlow({ read_timeout }: EndpointSpec): never {
  throw new Refusal(503, `the body did not arrive within ${formatDuration(read_timeout)}`);
}

/** What a read needs beside its request. */
export interface Reading {
  readonly account: Account;
  readonly stalls: Stalls;
  readonly waitUntil: WaitUntil;
}

/** Throws a `Refusal`, or rejects with one. */
export function readBody(
  request: Request,
  spec: EndpointSpec,
  lease: Lease,
  { account, stalls, waitUntil }: Reading,
): Promise<Uint8Array> {
  const header = request.headers.get('content-length');
  const declared = header === null ? Number.NaN : Number(header);
  if (declared > spec.max_body_bytes) throw bodyTooLarge(spec.max_body_bytes);
  const readWhole = (): Promise<Uint8Array> =>
    stalls.within(spec.read_timeout, request.arrayBuffer(), () => tooSlow(spec), waitUntil).then(bytesOf, refuse);
  // What every caller leases covers a small body.
  if (declared <= CALLER_BYTES) return readWhole();
  const credit = declared <= MEDIUM && account.part('bodies on credit', ON_CREDIT_BYTES).take(declared, lease.expires);
  if (credit) return readWhole().finally(() => account.release(credit));
  return readUpload(request, declared, spec, account, lease).catch(refuse);
}

async function readUpload(
  request: Request,
  declared: number,
  spec: EndpointSpec,
  account: Account,
  lease: Lease,
): Promise<Uint8Array> {
  if (!request.body) return new Uint8Array(0);
  const reader = chunkReader(request.body);
  const reading = readGrowing(reader.read, declared, spec.max_body_bytes, (bytes) => {
    // Reading on is wasted, and leaves garbage, when there would be no room for the whole body once it is here.
    const toCome = declared > bytes ? declared - bytes : 0;
    const more = CALLER_BYTES + bytes - lease.bytes;
    if (!account.admits(more + toCome + SPARE_BYTES, lease.bytes) || !account.resize(lease, CALLER_BYTES + bytes))
      throw overloaded();
  });
  return within(spec.read_timeout, reading, () => {
    reader.cancel();
    return tooSlow(spec);
  });
}

async function readGrowing(
  read: () => Promise<Uint8Array | undefined>,
  declared: number,
  limit: number,
  hold: (bytes: number) => void,
): Promise<Uint8Array> {
  let body = new Uint8Array(0);
  let length = 0;
  for (let chunk = await read(); chunk; chunk = await read()) {
    const needed = length + chunk.length;
    if (needed > limit) throw bodyTooLarge(limit);
    if (needed > body.length) {
      let capacity = declared >= needed ? declared : limit;
      while (capacity / GROWTH >= needed) capacity = Math.floor(capacity / GROWTH);
      hold(capacity);
      const grown = new Uint8Array(capacity);
      grown.set(body.subarray(0, length));
      body = grown;
    }
    body.set(chunk, length);
    length = needed;
  }
  // Without a declared length the buffer can be many times the body, and the records would keep it alive.
  return length < body.length / 2 ? body.slice(0, length) : body.subarray(0, length);
}
