/** Which trace and which session a record is in, as 64-bit keys. Keys are stored, so how they are made never changes. */
import { AttributeFinder } from '../../src/otlp/attribute-finder.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { Draft } from '../../src/otlp/edit/draft.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import { NO_RECORDS, type Payload } from '../../src/otlp/payload.ts';
import type { Container } from '../../src/otlp/record-index.ts';
import { keyText, SESSION } from '../../src/otlp/sampling/key.ts';
import { fieldNumber, LogRecord, type MessageType, Resource, Span } from '../../src/otlp/schema.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { FieldReader } from '../../src/otlp/wire.ts';
import { Sha256 } from '../../src/util/sha256.ts';

export type By = 'trace' | 'session';

/**
 * A record's keys are three pairs of words, each with its high word first. Two zeros stand for none.
 *
 * `GROUP` is a hash of the trace id, and `RANDOM` is the id's last eight bytes. A session's key is the last eight bytes
 * of its id's SHA-256, and so is its own randomness. `OWN` is the session that the record names.
 */
export type Keys = Int32Array;
export const GROUP = 0;
export const RANDOM = 2;
export const OWN = 4;
export const KEY_WORDS = 6;

export const has = (keys: Keys, at: number): boolean => (keys[at] | keys[at + 1]) !== 0;

export const same = (keys: Keys, a: number, b: number): boolean => keys[a] === keys[b] && keys[a + 1] === keys[b + 1];

const TRACE_ID_BYTES = 16;
const [OF_SPAN, OF_LOG, OF_RESOURCE] = [Span, LogRecord, Resource].map((type) => fieldNumber(type, 'attributes'));
const VALUE = 2;
const STRING_VALUE = 1;

/** Finds the trace ids of one payload's records. */
class TraceIds {
  readonly view: DataView;
  private readonly fields: FieldReader;
  private readonly number: number;
  private readonly hash = new Hash128();
  /** Where the id is that `hash` is of. */
  private hashed = -1;

  constructor({ signal, index }: Payload) {
    const { bytes } = index;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.fields = new FieldReader(bytes);
    this.number = fieldNumber(signal === 'traces' ? Span : LogRecord, 'trace_id');
  }

  /** Where the id starts, or -1 if it is missing or all zeros. */
  find({ bytes, start, end }: Cursor): number {
    const { fields, view } = this;
    if (!fields.open(bytes, start, end).find(this.number) || fields.end - fields.start !== TRACE_ID_BYTES) return -1;
    const at = fields.start;
    return (view.getInt32(at) | view.getInt32(at + 4) | view.getInt32(at + 8) | view.getInt32(at + 12)) === 0 ? -1 : at;
  }

  /** Valid until the next call. Neighbours are often of one trace, which is then hashed once. */
  hashOf(id: number): Int32Array {
    const { view, hashed, hash } = this;
    let known = hashed >= 0;
    for (let i = 0; known && i < TRACE_ID_BYTES; i += 4) known = view.getInt32(id + i) === view.getInt32(hashed + i);
    if (!known) hash.reset(0).add(view, id, id + TRACE_ID_BYTES);
    this.hashed = id;
    return hash.words;
  }
}

/**
 * A trace's records meet in one partition. A record in no trace may go to any, since every partition hears of a
 * session's rules, and is placed by its content: so no session loads one partition more than another.
 */
export function partitionHash(payload: Payload): (cursor: Cursor) => number {
  const ids = new TraceIds(payload);
  const hash = new Hash128();
  return (cursor) => {
    const id = ids.find(cursor);
    return (id < 0 ? hash.reset(0).add(ids.view, cursor.start, cursor.end).words : ids.hashOf(id))[3] >>> 0;
  };
}

/** Finds the sessions that records name. */
class Sessions {
  private readonly finder = new AttributeFinder([SESSION]);
  private readonly sha = new Sha256();
  private readonly ofResource = new Int32Array(2);

  read(payload: Payload, keys: Keys): void {
    const { ofResource } = this;
    let resource: Container | undefined;
    for (const cursor = payload.cursor(); cursor.next(); ) {
      const { type, bytes, start, end } = cursor;
      const at = cursor.position * KEY_WORDS + OWN;
      if (this.find(type, bytes, start, end, keys, at)) continue;
      if (cursor.resource !== resource) {
        resource = cursor.resource;
        if (!this.find(Resource, bytes, resource.headStart, resource.headEnd, ofResource, 0)) ofResource.fill(0);
      }
      keys[at] = ofResource[0];
      keys[at + 1] = ofResource[1];
    }
  }

  /** Writes the key of the session that a message names. False if that is missing or empty. */
  private find(type: MessageType, bytes: Uint8Array, start: number, end: number, into: Keys, at: number): boolean {
    const number = type === Span ? OF_SPAN : type === Resource ? OF_RESOURCE : OF_LOG;
    const { starts, ends } = this.finder.find(bytes, start, end, number);
    if (starts[0] === ends[0]) return false;
    const field = new FieldReader(bytes, starts[0], ends[0]);
    if (field.find(VALUE) && field.open(bytes, field.start, field.end).find(STRING_VALUE))
      return this.write(bytes, field.start, field.end, into, at);
    const text = new TextEncoder().encode(keyText(new Draft(type, bytes, start, end).getAttribute(SESSION)));
    return this.write(text, 0, text.length, into, at);
  }

  private write(id: Uint8Array, start: number, end: number, into: Keys, at: number): boolean {
    if (start === end) return false;
    const digest = this.sha.of(id, start, end);
    into[at] = digest[6];
    into[at + 1] = digest[7];
    return true;
  }
}

export class KeyReader {
  private readonly sessions = new Sessions();

  read(payload: Payload, by: By): Keys {
    const keys = new Int32Array(payload.count * KEY_WORDS);
    const ids = new TraceIds(payload);
    for (const cursor = payload.cursor(); cursor.next(); ) {
      const id = ids.find(cursor);
      if (id < 0) continue;
      const hash = ids.hashOf(id);
      const at = cursor.position * KEY_WORDS;
      keys[at + GROUP] = hash[0];
      keys[at + GROUP + 1] = hash[1];
      keys[at + RANDOM] = ids.view.getInt32(id + 8);
      keys[at + RANDOM + 1] = ids.view.getInt32(id + 12);
    }
    if (by === 'session') this.sessions.read(payload, keys);
    return keys;
  }
}

keepShapes(new TraceIds(NO_RECORDS));
