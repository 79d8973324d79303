/** Cuts a payload into runs, and gives each its keys. Keys are stored, so how they are made never changes. */

import { AttributeFinder } from '../../src/otlp/attribute-finder.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { Draft } from '../../src/otlp/edit/draft.ts';
import { sameBytes } from '../../src/otlp/edit/keys.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import { NO_RECORDS, type Payload } from '../../src/otlp/payload.ts';
import type { Container } from '../../src/otlp/record-index.ts';
import { keyText, SESSION } from '../../src/otlp/sampling/key.ts';
import { fieldNumber, LogRecord, type MessageType, Resource, Span } from '../../src/otlp/schema.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { viewOf } from '../../src/otlp/view.ts';
import { FieldReader } from '../../src/otlp/wire.ts';
import { Sha256 } from '../../src/util/sha256.ts';
import { type By, GROUP, has, KEY_WORDS, type Keys, OWN, RANDOM } from './keys.ts';
import { RUN_BYTES, Runs } from './runs.ts';

const TRACE_ID_BYTES = 16;
const [OF_SPAN, OF_LOG, OF_RESOURCE] = [Span, LogRecord, Resource].map((type) => fieldNumber(type, 'attributes'));
const [ID_OF_SPAN, ID_OF_LOG] = [Span, LogRecord].map((type) => fieldNumber(type, 'trace_id'));
const VALUE = 2;
const STRING_VALUE = 1;

const NO_ID = -1;

/** Finds the trace ids of one payload's records. */
class TraceIds {
  private readonly view: DataView;
  private readonly fields: FieldReader;
  private readonly number: number;

  constructor({ signal, backing }: Payload) {
    this.view = viewOf(backing);
    this.fields = new FieldReader(backing);
    this.number = signal === 'traces' ? ID_OF_SPAN : ID_OF_LOG;
  }

  /** Where the id starts, unless it is missing or all zeros. */
  find({ bytes, start, end }: Cursor): number {
    const { fields, view } = this;
    if (!fields.open(bytes, start, end).find(this.number) || fields.end - fields.start !== TRACE_ID_BYTES) return NO_ID;
    const at = fields.start;
    const bits = view.getInt32(at) | view.getInt32(at + 4) | view.getInt32(at + 8) | view.getInt32(at + 12);
    return bits === 0 ? NO_ID : at;
  }

  same(a: number, b: number): boolean {
    if (a === NO_ID || b === NO_ID) return a === b;
    const { view } = this;
    for (let i = 0; i < TRACE_ID_BYTES; i += 4) if (view.getInt32(a + i) !== view.getInt32(b + i)) return false;
    return true;
  }

  /** Writes `GROUP` and `RANDOM`. */
  write(id: number, hash: Hash128, keys: Keys, at: number): void {
    const { view } = this;
    const { words } = hash.reset(0).add(view, id, id + TRACE_ID_BYTES);
    keys[at + GROUP] = words[0];
    keys[at + GROUP + 1] = words[1];
    keys[at + RANDOM] = view.getInt32(id + 8);
    keys[at + RANDOM + 1] = view.getInt32(id + 12);
  }
}

/** Of a session's id. A longer one is hashed each time. */
const REMEMBERED_BYTES = 64;

/** Finds the sessions that records name. */
class Sessions {
  private readonly finder = new AttributeFinder([SESSION]);
  private readonly sha = new Sha256();
  private readonly ofRecord = new Int32Array(2);
  private readonly ofResource = new Int32Array(2);
  private resource: Container | undefined;
  /** The id that was hashed last, because neighbours are nearly always in one session. */
  private last: Uint8Array | undefined;
  private digest: Int32Array = new Int32Array(8);

  /** The key, until the next call. */
  of({ type, bytes, start, end, resource }: Cursor): Keys {
    const { ofRecord, ofResource } = this;
    if (this.find(type, bytes, start, end, ofRecord)) return ofRecord;
    if (resource !== this.resource && !this.find(Resource, bytes, resource.headStart, resource.headEnd, ofResource))
      ofResource.fill(0);
    this.resource = resource;
    return ofResource;
  }

  /** Writes the key of the session that a message names. False if that is missing or empty. */
  private find(type: MessageType, bytes: Uint8Array, start: number, end: number, into: Keys): boolean {
    const number = type === Span ? OF_SPAN : type === Resource ? OF_RESOURCE : OF_LOG;
    const { starts, ends } = this.finder.find(bytes, start, end, number);
    if (starts[0] === ends[0]) return false;
    const field = new FieldReader(bytes, starts[0], ends[0]);
    if (field.find(VALUE) && field.open(bytes, field.start, field.end).find(STRING_VALUE))
      return this.write(bytes, field.start, field.end, into);
    const text = new TextEncoder().encode(keyText(new Draft(type, bytes, start, end).getAttribute(SESSION)));
    return this.write(text, 0, text.length, into);
  }

  private write(id: Uint8Array, start: number, end: number, into: Keys): boolean {
    if (start === end) return false;
    if (!this.last || !sameBytes(this.last, id, start, end)) {
      this.digest = this.sha.of(id, start, end);
      this.last = end - start <= REMEMBERED_BYTES ? new Uint8Array(id.subarray(start, end)) : undefined;
    }
    into[0] = this.digest[6];
    into[1] = this.digest[7];
    return true;
  }
}

const NO_SESSION: Keys = new Int32Array(2);

export class KeyReader {
  private readonly sessions = new Sessions();
  private readonly hash = new Hash128();

  /** A record that is in a session and in no trace is a run of its own, so that it can be placed by itself. */
  read(payload: Payload, by: By): Runs {
    const runs = new Runs(0, new ArrayBuffer(payload.count * RUN_BYTES));
    const { keys } = runs;
    const ids = new TraceIds(payload);
    let at = -KEY_WORDS;
    let last = NO_ID;
    for (const cursor = payload.cursor(); cursor.next(); ) {
      const id = ids.find(cursor);
      const session = by === 'session' ? this.sessions.of(cursor) : NO_SESSION;
      const continues = at >= 0 && keys[at + OWN] === session[0] && keys[at + OWN + 1] === session[1];
      if (!continues || !ids.same(id, last) || (id === NO_ID && has(session, 0))) {
        runs.begin();
        at += KEY_WORDS;
        last = id;
        if (id !== NO_ID) ids.write(id, this.hash, keys, at);
        keys[at + OWN] = session[0];
        keys[at + OWN + 1] = session[1];
      }
      runs.extend(cursor.end - cursor.tagStart);
    }
    return runs;
  }
}

keepShapes(new TraceIds(NO_RECORDS));
