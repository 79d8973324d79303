import { AttributeFinder } from '../../src/otlp/attribute-finder.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { sameBytes } from '../../src/otlp/edit/keys.ts';
import type { KeyValue as Attribute } from '../../src/otlp/model.ts';
import { decode } from '../../src/otlp/objects.ts';
import { markOfTraceState, THRESHOLD } from '../../src/otlp/sampling/carriers.ts';
import { adjustedCount, parseMark } from '../../src/otlp/sampling/threshold.ts';
import { fieldNumber, KeyValue, LogRecord, Span } from '../../src/otlp/schema.ts';
import { FieldReader, readString } from '../../src/otlp/wire.ts';
import { NO_BYTES } from './series.ts';

/** A client can write any threshold, so one record counts for no more than this. */
const MAX_WEIGHT = 1_000_000;

/** Longer than W3C Trace Context asks anybody to pass on. */
const MAX_MARK_BYTES = 4096;

const TRACE_STATE = fieldNumber(Span, 'trace_state');
const LOG_ATTRIBUTES = fieldNumber(LogRecord, 'attributes');

/** How many records a sampled one stands for. Neighbours nearly always carry the same mark, which is parsed once. */
export class Weights {
  private readonly threshold = new AttributeFinder([THRESHOLD]);
  private lastMark: Uint8Array = NO_BYTES;
  private lastWeight = 1;

  of({ signal, bytes, start, end }: Cursor): number {
    if (signal === 'traces') {
      const field = new FieldReader(bytes, start, end);
      return field.find(TRACE_STATE) ? this.ofTraceState(bytes, field.start, field.end) : 1;
    }
    if (signal !== 'logs') return 1;
    const { starts, ends } = this.threshold.find(bytes, start, end, LOG_ATTRIBUTES);
    return this.remembering(bytes, starts[0], ends[0], thresholdOfAttribute);
  }

  ofTraceState(bytes: Uint8Array, start: number, end: number): number {
    return this.remembering(bytes, start, end, thresholdOfTraceState);
  }

  private remembering(bytes: Uint8Array, start: number, end: number, read: typeof thresholdOfAttribute): number {
    if (start === end || end - start > MAX_MARK_BYTES) return 1;
    if (!sameBytes(this.lastMark, bytes, start, end)) {
      this.lastMark = new Uint8Array(bytes.subarray(start, end));
      this.lastWeight = Math.min(MAX_WEIGHT, adjustedCount(read(this.lastMark) ?? 0n));
    }
    return this.lastWeight;
  }
}

const thresholdOfAttribute = (entry: Uint8Array): bigint | undefined =>
  parseMark(decode<Attribute>(KeyValue, entry).value?.string_value).threshold;

const thresholdOfTraceState = (text: Uint8Array): bigint | undefined =>
  markOfTraceState(readString(text, 0, text.length)).threshold;
