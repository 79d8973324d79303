import { Buffer } from 'node:buffer';
import { messageOf } from '../component/outcome.ts';
import { readFixed32 } from '../otlp/wire.ts';
import { concat } from '../otlp/writer.ts';
import { zlib } from '../util/libraries.ts';
import { shorten } from '../util/text.ts';
import { bodyTooLarge } from './body.ts';
import { Refusal } from './dialect.ts';
import { isCutShort } from './zstd-frame.ts';

type Options = { maxOutputLength: number; chunkSize: number; info: true; params?: Record<number, number> };
type Inflate = (body: Uint8Array, options: Options) => { buffer: Uint8Array; engine: { bytesWritten: number } };
type Zlib = Record<'gunzipSync' | 'inflateSync' | 'inflateRawSync' | 'zstdDecompressSync', Inflate>;

export type Encoding = 'gzip' | 'deflate' | 'zstd';

const NAMES = new Map<string, Encoding>([
  ['gzip', 'gzip'],
  ['x-gzip', 'gzip'],
  ['deflate', 'deflate'],
  ['zlib', 'deflate'],
  ['zstd', 'zstd'],
  ['zstd1', 'zstd'],
]);

/** The number of the parameter `ZSTD_d_windowLogMax`. */
const WINDOW_LOG_MAX = 100;

/** A zstd frame names the window that it needs. 32 MiB is more than any body, and less than the isolate has. */
const ZSTD_PARAMS = { [WINDOW_LOG_MAX]: 25 };

const GZIP_MEMBER_START = Buffer.from([0x1f, 0x8b, 0x08]);

const MAX_STREAMS = 256;

/** workerd grows its output in steps, and refuses a step that passes `maxOutputLength` even if the output would not. */
const SLACK_BYTES = 1024 * 1024;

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

/**
 * Stops as soon as the output passes `limit`. zlib stops at the end of a stream and ignores what follows, which would
 * lose those records behind a 200.
 */
export function inflate(body: Uint8Array, encoding: Encoding, limit: number): Uint8Array {
  const parts: Uint8Array[] = [];
  let length = 0;
  if (encoding === 'zstd' && !('zstdDecompressSync' in zlib()))
    throw new Refusal(
      415,
      'the runtime of this Weir has no zstd, which needs Node 22.15; use gzip, deflate or identity',
    );
  try {
    const whole = encoding === 'gzip' ? gunzipOneMember(body, limit) : undefined;
    if (whole) return whole;
    for (let rest = body; rest.some((byte) => byte !== 0); ) {
      if (parts.length === MAX_STREAMS) throw new Error(`it has more than ${MAX_STREAMS} frames`);
      const options: Options = { maxOutputLength: limit - length + SLACK_BYTES, chunkSize: 64 * 1024, info: true };
      const { buffer, engine } = inflateOne(rest, encoding, options);
      parts.push(buffer);
      length += buffer.length;
      if (length > limit) break;
      rest = rest.subarray(engine.bytesWritten);
    }
  } catch (error) {
    const tooLarge = error instanceof RangeError || /memory limit/i.test(messageOf(error));
    if (!tooLarge) throw new Refusal(400, `the body is not valid ${encoding}: ${messageOf(error)}`);
    length = Number.POSITIVE_INFINITY;
  }
  if (length > limit) throw bodyTooLarge(limit, ' once decompressed');
  if (parts.length === 0) throw new Refusal(400, `the body is not valid ${encoding}: it holds only zeros`);
  return parts.length === 1 ? new Uint8Array(parts[0].buffer, parts[0].byteOffset, length) : concat(parts);
}

/**
 * Asking zlib how much it has read doubles its cost in workerd. A gzip member ends with the length of its content, so
 * a body of one member that ends with the length of the output was read to its end. For any other this gives nothing.
 */
function gunzipOneMember(body: Uint8Array, limit: number): Uint8Array | undefined {
  if (Buffer.from(body.buffer, body.byteOffset, body.length).includes(GZIP_MEMBER_START, 1)) return undefined;
  const output = zlib().gunzipSync(body, { maxOutputLength: limit + SLACK_BYTES });
  if (output.length === 0 || output.length > limit || output.length !== readFixed32(body, body.length - 4))
    return undefined;
  return new Uint8Array(output.buffer, output.byteOffset, output.length);
}

function inflateOne(body: Uint8Array, encoding: Encoding, options: Options): ReturnType<Inflate> {
  const { gunzipSync, inflateSync, inflateRawSync, zstdDecompressSync } = zlib() as unknown as Zlib;
  if (encoding === 'zstd') {
    const output = zstdDecompressSync(body, { ...options, params: ZSTD_PARAMS });
    if (isCutShort(body)) throw new Error('unexpected end of file');
    return output;
  }
  return (encoding === 'gzip' ? gunzipSync : hasZlibHeader(body) ? inflateSync : inflateRawSync)(body, options);
}
