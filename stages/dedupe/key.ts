/** What makes two records copies of one another, as a 128-bit hash. The hashes are stored, so this never changes. */

import type { RecordExpression } from '../../src/cel/index.ts';
import type { RequestInfo } from '../../src/cel/request.ts';
import type { Condition } from '../../src/component/condition.ts';
import { countRecords, type Event } from '../../src/component/event.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import type { AnyValue as Value } from '../../src/otlp/model.ts';
import { encode } from '../../src/otlp/objects.ts';
import { NO_RECORDS } from '../../src/otlp/payload.ts';
import type { Container } from '../../src/otlp/record-index.ts';
import {
  AnyValue,
  fieldNumber,
  LogRecord,
  NumberDataPoint,
  SIGNALS,
  type Signal,
  Span,
} from '../../src/otlp/schema.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { FieldReader } from '../../src/otlp/wire.ts';
import { Writer } from '../../src/otlp/writer.ts';
import { KeyList, KIND } from './key-list.ts';

const TRACE_ID = fieldNumber(Span, 'trace_id');
const SPAN_ID = fieldNumber(Span, 'span_id');

const [KEY_FIELD, VALUE_FIELD] = [1, 2];
const encoder = new TextEncoder();

/** Where a signal's records have what a key depends on. The number of a field that they lack is 0. */
interface Layout {
  readonly time: number;
  /** The field with the time of arrival. */
  readonly arrival: number;
  readonly attributes: number;
  /** The attribute that is looked for: a log's unique id, and a span's time of arrival. */
  readonly key: Uint8Array;
}

const LAYOUTS: Record<Signal, Layout> = {
  logs: {
    time: fieldNumber(LogRecord, 'time_unix_nano'),
    arrival: fieldNumber(LogRecord, 'observed_time_unix_nano'),
    attributes: fieldNumber(LogRecord, 'attributes'),
    key: encoder.encode('log.record.uid'),
  },
  metrics: { time: fieldNumber(NumberDataPoint, 'time_unix_nano'), arrival: 0, attributes: 0, key: new Uint8Array(0) },
  traces: {
    time: fieldNumber(Span, 'start_time_unix_nano'),
    arrival: 0,
    attributes: fieldNumber(Span, 'attributes'),
    key: encoder.encode('weir.received_time_unix_nano'),
  },
};

/** Keys of different kinds, or of different signals, are never equal. */
const SEED = { value: 0, ids: 1, content: 2 };

/** An `AnyValue` this short is unset, or an empty string. */
const EMPTY_VALUE_BYTES = 2;
const TIME_BYTES = 8;

/** Each method that gives a `KIND` leaves the key in `words`. */
class Keys {
  private readonly hash = new Hash128();
  readonly words = this.hash.words;
  private readonly seed: number;
  private readonly layout: Layout;
  private readonly fields: FieldReader;
  private readonly inner: FieldReader;
  private readonly view: DataView;
  /** The hash of the resource, scope and metric of the last record that needed it. */
  private readonly surroundings = new Hash128();
  private container: Container | undefined;
  private readonly scratch = new Writer();

  constructor(
    private readonly signal: Signal,
    private readonly bytes: Uint8Array,
  ) {
    this.seed = SIGNALS.indexOf(signal) * 4;
    this.layout = LAYOUTS[signal];
    this.fields = new FieldReader(bytes);
    this.inner = new FieldReader(bytes);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  ofValue(value: Value | undefined): number {
    if (!value || value.string_value === '' || value.bytes_value?.length === 0) return KIND.none;
    this.scratch.length = 0;
    const { view, length } = encode(this.scratch, AnyValue, value);
    this.hash.reset(this.seed + SEED.value).add(view, 0, length);
    return KIND.id;
  }

  ofRecord(cursor: Cursor): number {
    return this.signal === 'traces' && this.hashSpanIds(cursor) ? KIND.id : this.ofFields(cursor);
  }

  private hashSpanIds({ start, end }: Cursor): boolean {
    const { fields, bytes, view } = this;
    const hash = this.hash.reset(this.seed + SEED.ids);
    if (!fields.open(bytes, start, end).find(TRACE_ID) || isZero(view, fields.start, fields.end)) return false;
    hash.add(view, fields.start, fields.end);
    const found = fields.find(SPAN_ID) || fields.open(bytes, start, end).find(SPAN_ID);
    if (!found || isZero(view, fields.start, fields.end)) return false;
    hash.add(view, fields.start, fields.end);
    return true;
  }

  /** A log's unique id, or else the record less its time of arrival. A record without a time has none. */
  private ofFields(cursor: Cursor): number {
    const { fields, inner, bytes, view } = this;
    const { time, arrival, attributes, key } = this.layout;
    const { start, end } = cursor;
    let timed = false;
    let skipStart = end;
    let skipEnd = end;
    for (let at = start, next = start; at < end; at = next) {
      const tag = bytes[at];
      let number = tag >> 3;
      next = shortFieldEnd(bytes, at);
      if (next === 0) {
        fields.open(bytes, at, end).next();
        number = fields.number;
        next = fields.end;
      }
      if (number === time) timed = !isZero(view, next - TIME_BYTES, next);
      const others = number === attributes ? skipOtherKeys(view, at, end, key.length) : at;
      if (others > at) {
        next = others;
        continue;
      }
      const found = number === attributes && this.hasKey(at, key);
      if (arrival === 0 ? found : number === arrival) {
        skipStart = at;
        skipEnd = next;
      } else if (found && inner.open(bytes, fields.start, next).find(VALUE_FIELD)) {
        if (inner.end - inner.start <= EMPTY_VALUE_BYTES) continue;
        this.hash.reset(this.seed + SEED.ids).add(view, inner.start, inner.end);
        return KIND.id;
      }
    }
    if (!timed) return KIND.none;
    if (cursor.container !== this.container) this.enter(cursor);
    this.addAround(this.hash.resume(this.surroundings), start, skipStart, skipEnd, end);
    return KIND.content;
  }

  /** Adds a range less a part of it, with the same result as if the part had never been there. */
  private addAround(hash: Hash128, start: number, skipStart: number, skipEnd: number, end: number): void {
    const { scratch, bytes } = this;
    if (skipEnd === end) hash.add(this.view, start, skipStart);
    else {
      scratch.length = 0;
      scratch.raw(bytes, start, skipStart).raw(bytes, skipEnd, end);
      hash.add(scratch.view, 0, scratch.length);
    }
  }

  /** Of the attribute whose tag is at `at`. It leaves `fields` there. */
  private hasKey(at: number, key: Uint8Array): boolean {
    const { inner, fields, bytes } = this;
    fields.open(bytes, at, bytes.length).next();
    if (!inner.open(bytes, fields.start, fields.end).find(KEY_FIELD) || inner.end - inner.start !== key.length)
      return false;
    for (let i = 0; i < key.length; i++) if (bytes[inner.start + i] !== key[i]) return false;
    return true;
  }

  /** Each container without its children, so that a record's key does not depend on its neighbours. */
  private enter({ container }: Cursor): void {
    const hash = this.surroundings.reset(this.seed + SEED.content);
    for (let at: Container | undefined = container; at; at = at.parent) {
      this.addAround(hash.mix(at.field.number), at.start, at.childrenStart, at.childrenEnd, at.end);
    }
    this.container = container;
  }
}

/** The end of the field at `at` if its tag, and its length or varint, are a byte each, as nearly all are. Otherwise 0. */
function shortFieldEnd(bytes: Uint8Array, at: number): number {
  // The wire types are spelt out, because a bundle turns a module's constants into variables.
  const wireType = bytes[at] & 0x87;
  const second = bytes[at + 1];
  if (wireType === 2) return second < 0x80 ? at + 2 + second : 0;
  if (wireType === 1) return at + 9;
  return wireType === 0 && second < 0x80 ? at + 2 : 0;
}

/** Steps over the short attributes from `start` on whose keys come first and have another length, as nearly all do. */
function skipOtherKeys(view: DataView, start: number, end: number, length: number): number {
  // The attribute's tag and length, and those of its key. None may have a second byte.
  const FIXED_BITS = 0x80ff80ff | 0;
  const KEY_TAG = 0x0a;
  const usual = view.getUint8(start) | (KEY_TAG << 16);
  let at = start;
  while (at + 4 <= end) {
    const header = view.getInt32(at, true);
    const size = (header >> 8) & 0xff;
    if ((header & FIXED_BITS) !== usual || (header & 0x80) !== 0 || size < 2 || header >> 24 === length) break;
    at += 2 + size;
  }
  return at;
}

/** For ids and times, whose lengths are multiples of four. */
function isZero(view: DataView, start: number, end: number): boolean {
  for (let at = start; at < end; at += 4) if (view.getInt32(at) !== 0) return false;
  return true;
}

/**
 * A record that does not match `when` has no key. A signal that `expressions` does not fit has the default one. Throws
 * `ExpressionError`.
 */
export function readKeys(
  event: Event,
  expressions: Partial<Record<Signal, RecordExpression<'value'>>> | undefined,
  request: RequestInfo | undefined,
  when: Condition | undefined,
): KeyList {
  const list = KeyList.ofLength(countRecords(event));
  let place = 0;
  for (const payload of event) {
    const keys = new Keys(payload.signal, payload.index.bytes);
    const evaluate = expressions?.[payload.signal]?.bind(payload, request);
    const matches = when?.bind(payload, request);
    for (const cursor = payload.cursor(); cursor.next(); place++) {
      if (when && !matches?.(cursor)) continue;
      const kind = evaluate ? keys.ofValue(evaluate(cursor)) : keys.ofRecord(cursor);
      if (kind !== KIND.none) list.set(place, kind, keys.words);
    }
  }
  return list;
}

keepShapes(new Keys('logs', NO_RECORDS.bytes));
