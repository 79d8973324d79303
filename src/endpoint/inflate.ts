import { messageOf } from '../pipeline/outcome.ts';
import { shorten } from '../pipeline/text.ts';
import { bodyTooLarge } from './body.ts';
import { Refusal } from './dialect.ts';

type Options = { maxOutputLength: number; chunkSize: number; params?: Record<number, number> };
type Zlib = Record<
  'gunzipSync' | 'inflateSync' | 'inflateRawSync' | 'zstdDecompressSync',
  (body: Uint8Array, options: Options) => Uint8Array
>;

export type Encoding = 'gzip' | 'deflate' | 'zstd';

const NAMES = new Map<string, Encoding>([
  ['gzip', 'gzip'],
  ['x-gzip', 'gzip'],
  ['deflate', 'deflate'],
  ['zlib', 'deflate'],
  ['zstd', 'zstd'],
  ['zstd1', 'zstd'],
]);

/** A zstd frame names the window that it needs. 32 MiB is more than any body, and less than the isolate has. */
const ZSTD_PARAMS = { 100: 25 };

/** Throws a 415 for one that cannot be read. */
export function encodingOf(request: Request): Encoding | undefined {
  const header = request.headers.get('content-encoding');
  if (header === null) return undefined;
  const names = header.split(',').map((name) => name.trim().toLowerCase());
  const [name, ...more] = names.filter((each) => each !== '' && each !== 'identity' && each !== 'none');
  if (name === undefined) return undefined;
  const encoding = NAMES.get(name);
  if (encoding && more.length === 0) return encoding;
  throw new Refusal(
    415,
    `the content encoding "${shorten(header, 60)}" is not supported; use gzip, deflate, zstd or identity`,
  );
}

/** A beacon cannot set headers. No body that a source reads could start with these bytes unless it is gzip. */
export const isGzip = (body: Uint8Array): boolean => body[0] === 0x1f && body[1] === 0x8b;

const hasZlibHeader = (body: Uint8Array): boolean => (body[0] & 0x8f) === 8 && ((body[0] << 8) | body[1]) % 31 === 0;

let zlib: Zlib | undefined;

/** Stops as soon as the output passes `limit`. `node:zlib` takes time to load, so it waits for its first use. */
export async function inflater(): Promise<(body: Uint8Array, encoding: Encoding, limit: number) => Uint8Array> {
  zlib ??= (await import('node:zlib')) as unknown as Zlib;
  return inflate;
}

function inflate(body: Uint8Array, encoding: Encoding, limit: number): Uint8Array {
  const { gunzipSync, inflateSync, inflateRawSync, zstdDecompressSync } = zlib as Zlib;
  const options: Options = { maxOutputLength: limit, chunkSize: 64 * 1024 };
  try {
    let result: Uint8Array;
    if (encoding === 'zstd') result = zstdDecompressSync(body, { ...options, params: ZSTD_PARAMS });
    else
      result = (encoding === 'gzip' ? gunzipSync : hasZlibHeader(body) ? inflateSync : inflateRawSync)(body, options);
    return new Uint8Array(result.buffer, result.byteOffset, result.length);
  } catch (error) {
    if (error instanceof RangeError || /memory limit/i.test(messageOf(error)))
      throw bodyTooLarge(limit, ' once decompressed');
    throw new Refusal(400, `the body is not valid ${encoding}: ${messageOf(error)}`);
  }
}
