import type { Decoded } from '../decoded.ts';
import { Malformed } from '../limits.ts';
import { Payload } from '../payload.ts';
import { ONLY_UNKNOWN_FIELDS } from '../protobuf.ts';
import { repair } from '../repair.ts';
import type { Signal } from '../schema.ts';
import { Writer } from '../writer.ts';
import { END, JsonReader, utf8Text } from './reader.ts';
import { Transcoder } from './transcoder.ts';

/** Bodies up to this size are written to one buffer and copied out. Sharing it is safe: decoding never yields. */
const SHARED_BYTES = 1024 * 1024;
let shared: Writer | undefined;

/** A buffer that an unusual body made grow is not kept. */
function sharedWriter(): Writer {
  if (shared === undefined || shared.bytes.length >= 2 * SHARED_BYTES) shared = new Writer(SHARED_BYTES);
  shared.length = 0;
  return shared;
}

/** A larger body is not written over, because its records would keep all of it alive. */
const REUSED_BYTES = 16 * 1024;

/** The shared buffer's content, moved into `spare` where that saves allocating. */
function copyOut(out: Writer, spare: Uint8Array | undefined): Uint8Array {
  if (!spare || spare.length > REUSED_BYTES || spare.length < out.length) return out.bytes.slice(0, out.length);
  spare.set(out.finish());
  return spare.subarray(0, out.length);
}

/**
 * Reads an OTLP/JSON export request from outside, in any spelling. Throws `Malformed` or `TooLarge`. With `reuse`, a
 * body that could be read may have been written over.
 */
export function decodeJson(signal: Signal, body: Uint8Array, reuse = false): Decoded {
  const json = new JsonReader(utf8Text(body));
  const small = json.end <= SHARED_BYTES;
  const out = small ? sharedWriter() : new Writer(json.end);
  const transcoder = new Transcoder(json, out);
  if (json.peek() !== END) transcoder.request(signal);

  const { findings, records, misshapen } = transcoder;
  if (records === 0 && misshapen !== undefined) throw new Malformed(`invalid OTLP/JSON: ${misshapen}`);
  if (records + findings.unreadable === 0 && transcoder.sawUnknown) findings.warn(ONLY_UNKNOWN_FIELDS);
  for (let i = 0; i < json.repairedStrings; i++) findings.repaired('utf8');
  if (!transcoder.clean) return findings.with(repair(signal, out.finish(), findings));
  const bytes = small ? copyOut(out, reuse ? body : undefined) : out.finish();
  return findings.with(Payload.trusted(signal, bytes, records));
}
