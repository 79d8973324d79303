/** Reads a request's body under a lease of the isolate's memory. */
import { CALLER_BYTES, type Lease, SOURCE_SHARE } from '../component/budget.ts';
import { formatDuration } from '../component/fields.ts';
import { chunkReader } from '../util/read-stream.ts';
import { within } from '../util/wait.ts';
import { Refusal } from './dialect.ts';
import type { EndpointSpec } from './spec.ts';

/** A body up to this size is covered by what every caller leases, and is read without a timer. */
const SMALL = CALLER_BYTES;

/** A body up to this size is read in one go. A larger one gets its memory as its bytes come. */
const MEDIUM = 512 * 1024;

/** Uploads stop short of the sources' share, so that slow ones cannot shut out the small requests of pages. */
const UPLOAD_SHARE = SOURCE_SHARE - 8 * 1024 * 1024;

/** An upload never holds more than this many times the bytes that it has sent. */
const GROWTH = 8;

/** A lease for a body and one copy: what JSON becomes, or what a filter leaves. The largest must fit alone. */
export const withCopy = (bytes: number): number => Math.min(CALLER_BYTES + 2 * bytes, SOURCE_SHARE);

export const overloaded = (): Refusal => new Refusal(503, 'too much data is in flight; try again shortly');

export const bodyTooLarge = (limit: number, when = ''): Refusal =>
  new Refusal(413, `the body is larger than the limit of ${limit} bytes${when}; send smaller batches`);

const bytesOf = (buffer: ArrayBuffer): Uint8Array => new Uint8Array(buffer);

function refuse(error: unknown): never {
  throw error instanceof Refusal ? error : new Refusal(400, 'the connection ended before the whole body had arrived');
}

/** Throws a `Refusal`, or rejects with one. */
export function readBody(request: Request, spec: EndpointSpec, lease: Lease): Promise<Uint8Array> {
  const header = request.headers.get('content-length');
  const declared = header === null ? Number.NaN : Number(header);
  if (declared > spec.max_body_bytes) throw bodyTooLarge(spec.max_body_bytes);
  if (declared <= SMALL) return request.arrayBuffer().then(bytesOf, refuse);
  return readUpload(request, declared, spec, lease).catch(refuse);
}

async function readUpload(request: Request, declared: number, spec: EndpointSpec, lease: Lease): Promise<Uint8Array> {
  const { max_body_bytes: limit, read_timeout } = spec;
  const hold = (bytes: number): void => {
    if (!lease.owner.resize(lease, CALLER_BYTES + bytes, UPLOAD_SHARE)) throw overloaded();
  };
  const tooSlow = (): never => {
    throw new Refusal(503, `the body did not arrive within ${formatDuration(read_timeout)}`);
  };
  if (declared <= MEDIUM) {
    hold(declared);
    return bytesOf(await within(read_timeout, request.arrayBuffer(), tooSlow));
  }
  if (!request.body) return new Uint8Array(0);
  const reader = chunkReader(request.body);
  const reading = readGrowing(reader.read, declared, limit, (bytes) => {
    // Reading on is wasted, and leaves garbage, when there would be no room for the whole body once it is here.
    if (declared > 0 && !lease.owner.resize(lease, withCopy(declared), SOURCE_SHARE)) throw overloaded();
    hold(bytes);
  });
  return within(read_timeout, reading, () => {
    reader.cancel();
    return tooSlow();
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
