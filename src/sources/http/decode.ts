/**
 * Tells a JSON document, NDJSON and text apart. A body is first read as JSON from end to end, which is all that a
 * sound one needs. If that fails it is read again line by line, so that a bad line costs only itself.
 */
import { isUtf8 } from 'node:buffer';
import type { Decoded } from '../../otlp/decoded.ts';
import { ARRAY, END, JsonReader, OBJECT, STRING, utf8Text } from '../../otlp/json/reader.ts';
import { Malformed } from '../../otlp/limits.ts';
import { RecordWriter } from './records.ts';

/** What the content type says. `text` may still be JSON, since that is how a beacon labels it. */
export type Declared = 'json' | 'text' | 'unknown';

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;

/** A line that fails to parse costs as much as dozens that do not. */
const MAX_BROKEN_LINES = 1000;

/** How much of a body's start tells what kind it is. */
const SNIFFED_BYTES = 64;

/** Throws `Malformed` or `TooLarge`. `nowMs` becomes each record's observed time. */
export function decodeLogs(body: Uint8Array, declared: Declared, nowMs: number): Decoded {
  const text = utf8Text(body);
  if (isBinary(text)) {
    throw new Malformed('the body is binary, not JSON or UTF-8 text; if it is compressed, set Content-Encoding');
  }
  const looksLikeJson = opensJson(new JsonReader(text));
  const strict = declared === 'json' || (declared === 'unknown' && looksLikeJson);
  const open = (): RecordWriter => new RecordWriter(new JsonReader(text), nowMs);
  let failure: Malformed | undefined;
  if (strict || looksLikeJson) {
    const whole = open();
    failure = attempt(whole, strict);
    if (!failure) return readable(whole.finish());
  }
  if (strict && failure && isOneDocument(text)) throw failure;
  const records = open();
  readLines(records, strict);
  if (strict && failure && records.count === 0) throw failure;
  return records.finish();
}

/** Compressed data soon has a zero byte, and UTF-16 without its mark begins with one. A stray one in text is text. */
function isBinary(text: Uint8Array): boolean {
  const zero = text.subarray(0, SNIFFED_BYTES).indexOf(0);
  return zero >= 0 && (zero < 2 || !isUtf8(text));
}

function readable(decoded: Decoded): Decoded {
  if (decoded.payload.count === 0 && decoded.unreadable > 0) throw new Malformed(decoded.warnings.join('; '));
  return decoded;
}

function attempt(records: RecordWriter, strict: boolean): Malformed | undefined {
  try {
    records.jsonValues(strict);
    return undefined;
  } catch (error) {
    if (error instanceof Malformed) return error;
    throw error;
  }
}

/** Tells `{"a"` and `[{` from the `[INFO]` and `{a b}` that lines of text begin with. */
function opensJson(json: JsonReader): boolean {
  const first = json.peek();
  if (first !== OBJECT && first !== ARRAY) return false;
  return !json.enter(first) || json.peek() === STRING || (first === ARRAY && json.peek() === OBJECT);
}

/** An array, or an object that is laid out over several lines: its lines mean nothing one by one. Not `[INFO]`. */
const isOneDocument = (text: Uint8Array): boolean =>
  /^\s*(\[\s*([[{"'/\n]|$)|\{\s*\n\s*["/'])/.test(String.fromCharCode(...text.subarray(0, SNIFFED_BYTES)));

/** With `strict`, a line that is not JSON is left out. Otherwise it is a record of text. */
function readLines(records: RecordWriter, strict: boolean): void {
  const { json } = records;
  const { bytes } = json;
  const lineEnd = bytes.includes(LINE_FEED) ? LINE_FEED : CARRIAGE_RETURN;
  let broken = 0;
  for (let line = 1, start = 0, next = 0; start < bytes.length; line++, start = next) {
    next = bytes.indexOf(lineEnd, start) + 1 || bytes.length + 1;
    const end = bytes[next - 2] === CARRIAGE_RETURN && next - 2 >= start ? next - 2 : next - 1;
    json.at = start;
    json.end = end;
    const first = json.peek();
    if (first === END) continue;
    const mayBeJson = first === OBJECT || (strict && first === ARRAY);
    const tried = mayBeJson && broken < MAX_BROKEN_LINES;
    const failure = tried ? attempt(records, strict) : undefined;
    if (tried && !failure) continue;
    if (failure) broken++;
    if (!strict) records.text(start, end);
    else if (broken < MAX_BROKEN_LINES) records.leaveOut(() => `line ${line}: ${failure?.message ?? 'not JSON'}`);
    else throw new Malformed(`${broken} lines are broken, the last being line ${line}: ${failure?.message}`);
  }
}
