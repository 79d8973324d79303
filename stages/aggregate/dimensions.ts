import { AttributeFinder } from '../../src/otlp/attribute-finder.ts';
import { isPlain, writeEntry, writePlainEntry } from '../../src/otlp/attribute-set.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import { fieldNumber, LogRecord, type MessageType } from '../../src/otlp/schema.ts';
import { FieldReader } from '../../src/otlp/wire.ts';
import { Writer } from '../../src/otlp/writer.ts';
import { RESOURCE_ATTRIBUTES } from './origins.ts';
import { addBytes, MAX_ATTRIBUTE_BYTES } from './series.ts';

/** A longer attribute is known by its hash, so that a resource's costs little however many records it has. */
const SHORT_BYTES = 128;

const scratch = new Writer();
const long = new Hash128();

/** The `KeyValue` in a range, in the form that is hashed: its one spelling, or the hash of that. It serves until the next. */
function markOf(bytes: Uint8Array, start: number, end: number): Uint8Array {
  scratch.length = 0;
  writeEntry(scratch, bytes, start, end);
  const entry = new FieldReader(scratch.bytes, 0, scratch.length);
  entry.next();
  if (entry.end - entry.start <= SHORT_BYTES) return scratch.bytes.subarray(entry.start, entry.end);
  return new Uint8Array(long.reset(0).add(scratch.view, entry.start, entry.end).words.buffer);
}

/** Reads some attributes of each record, or else of its resource. */
export class Dimensions {
  private readonly own: AttributeFinder;
  private readonly inherited: AttributeFinder;
  /** Of the resource's attributes that have been needed so far, and are not plain. */
  private inheritedMarks: Uint8Array[] = [];
  /** Which resource `inherited` has searched, without keeping its payload alive. */
  private cursor = -1;
  private resource = -1;
  private type: MessageType = LogRecord;
  private field = fieldNumber(LogRecord, 'attributes');

  constructor(keys: readonly string[]) {
    const sorted = [...new Set(keys)].sort();
    this.own = new AttributeFinder(sorted);
    this.inherited = new AttributeFinder(sorted);
  }

  /**
   * Reads a record's, which begin no earlier than `from`, and adds them to the hash of its series. False when they are too
   * large to keep. `view` is of the cursor's bytes.
   */
  read(cursor: Cursor, view: DataView, series: Hash128, from = cursor.start): boolean {
    const { own, inherited } = this;
    const { bytes } = cursor;
    if (own.starts.length === 0) return true;
    this.enter(cursor);
    own.find(bytes, from, cursor.end, this.field);
    for (let i = 0, size = 0; i < own.starts.length; i++) {
      const found = own.ends[i] > 0 ? own : inherited;
      const start = found.starts[i];
      const end = found.ends[i];
      size += end - start;
      if (size > MAX_ATTRIBUTE_BYTES) return false;
      if (end === 0) continue;
      if (isPlain(bytes, start, end)) series.add(view, start, end);
      else if (found === own) addBytes(series, markOf(bytes, start, end));
      else {
        this.inheritedMarks[i] ??= markOf(bytes, start, end).slice();
        addBytes(series, this.inheritedMarks[i]);
      }
    }
    return true;
  }

  /** Appends those that were read last from these bytes, as a set. */
  write(out: Writer, bytes: Uint8Array, view: DataView): void {
    const { own, inherited } = this;
    for (let i = 0; i < own.starts.length; i++) {
      const { starts, ends } = own.ends[i] > 0 ? own : inherited;
      if (isPlain(bytes, starts[i], ends[i])) writePlainEntry(out, view, starts[i], ends[i]);
      else if (ends[i] > 0) writeEntry(out, bytes, starts[i], ends[i]);
    }
  }

  private enter({ bytes, number, resource, type }: Cursor): void {
    if (type !== this.type) this.field = fieldNumber(type, 'attributes');
    this.type = type;
    if (number === this.cursor && resource.start === this.resource) return;
    this.cursor = number;
    this.resource = resource.start;
    this.inherited.find(bytes, resource.headStart, resource.headEnd, RESOURCE_ATTRIBUTES);
    this.inheritedMarks = [];
  }
}
