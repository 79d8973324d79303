/** Reads OTLP from a file: protobuf, JSON or JSON lines, gzipped or not. The content says which, and never the name. */
import { gunzipSync } from 'node:zlib';
import { messageOf } from '../../component/outcome.ts';
import { isGzip } from '../../endpoint/inflate.ts';
import type { Decoded } from '../../otlp/decoded.ts';
import { decodeJson } from '../../otlp/json/decode.ts';
import { Malformed } from '../../otlp/limits.ts';
import { items } from '../../otlp/objects.ts';
import type { Payload } from '../../otlp/payload.ts';
import { decodeProtobuf } from '../../otlp/protobuf.ts';
import { SIGNALS, type Signal } from '../../otlp/schema.ts';
import { encodingOf, readBytes } from '../files.ts';
import { CommandError } from '../terminal.ts';

const NEWLINE = 0x0a;
const SIGNAL_OF: Record<string, Signal> = { logs: 'logs', metrics: 'metrics', spans: 'traces' };

/** Protobuf may begin with a line feed and a brace too, and then soon has a control character. */
function isText(bytes: Buffer): boolean {
  return !/[^\t\r\n -\xff]/.test(bytes.toString('latin1', 0, 512));
}

function fromJson(bytes: Buffer): Decoded[] {
  const name = /"resource_?(logs|metrics|spans)"\s*:/i.exec(bytes.toString('latin1'))?.[1];
  if (name) return [decodeJson(SIGNAL_OF[name.toLowerCase()], bytes)];
  if (/^\s*(\{\s*\})?\s*$/.test(bytes.toString())) return [];
  throw new Error('it is not OTLP/JSON, which has resourceLogs, resourceMetrics or resourceSpans');
}

function isWholeJson(line: Buffer): boolean {
  try {
    JSON.parse(line.toString().trim());
    return true;
  } catch {
    return false;
  }
}

/** A log record that has only a body also reads as a span that has only a name. */
function isPlausible(payload: Payload): boolean {
  const [first] = items(payload);
  return first.signal !== 'traces' || first.span.trace_id.length > 0;
}

/** Protobuf does not name its message. A payload of the wrong signal reads with flaws, or has no records. */
function fromProtobuf(bytes: Buffer, signal: Signal | undefined): Decoded {
  if (signal) return decodeProtobuf(signal, bytes);
  const readings = SIGNALS.flatMap((each) => {
    try {
      return [decodeProtobuf(each, bytes)];
    } catch (error) {
      if (error instanceof Malformed) return [];
      throw error;
    }
  }).filter(({ payload }) => payload.count > 0);
  const clean = readings.filter(({ payload, warnings }) => warnings.length === 0 && isPlausible(payload));
  const best = clean.length > 0 ? clean : readings;
  if (best.length === 1) return best[0];
  throw new Error(
    best.length > 0 ? 'its signal is not clear; name it with --signal' : 'it is neither OTLP protobuf nor OTLP/JSON',
  );
}

/** One export request at a time. `signal` is for protobuf. */
export function* readRequests(file: string, signal?: Signal): Generator<Decoded> {
  let bytes = readBytes(file);
  let where = file;
  try {
    if (isGzip(bytes)) bytes = gunzipSync(bytes);
    if (encodingOf(bytes) !== 'utf-8') bytes = Buffer.from(new TextDecoder(encodingOf(bytes)).decode(bytes));
    if (!isText(bytes)) return yield fromProtobuf(bytes, signal);
    const firstEnd = bytes.indexOf(NEWLINE, Math.max(0, bytes.indexOf('{')));
    if (firstEnd < 0 || !isWholeJson(bytes.subarray(0, firstEnd))) return yield* fromJson(bytes);
    for (let start = 0, line = 1; start < bytes.length; line++) {
      const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      where = `${file}:${line}`;
      yield* fromJson(bytes.subarray(start, end));
      start = end;
    }
  } catch (error) {
    throw new CommandError(`cannot read ${where}: ${messageOf(error)}`);
  }
}
