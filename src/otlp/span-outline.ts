import type { Cursor } from './cursor.ts';
import { FieldReader, readVarint } from './wire.ts';

/** What metrics are made of, read from one span after another in a single pass, with nothing decoded. */
export class SpanOutline {
  nameStart = 0;
  nameEnd = 0;
  traceStateStart = 0;
  traceStateEnd = 0;
  /** No attribute begins before this. */
  attributesStart = 0;
  kind = 0;
  statusCode = 0;
  /** Zero for a span that ends before it starts. */
  durationMs = 0;

  /** `view` is of the cursor's bytes. */
  read({ bytes, start, end }: Cursor, view: DataView): this {
    // Local, because a bundle turns a module's constants into variables, which the compiler cannot fold.
    const TRACE_STATE = 3;
    const NAME = 5;
    const KIND = 6;
    const START_TIME = 7;
    const END_TIME = 8;
    const ATTRIBUTES = 9;
    const STATUS = 15;
    const STATUS_CODE = 3;
    const LENGTH = 2;
    const FIXED64 = 1;
    this.nameStart = this.nameEnd = this.traceStateStart = this.traceStateEnd = this.kind = this.statusCode = 0;
    this.attributesStart = end;
    // The halves of the times are subtracted apart, since a double cannot hold a whole one.
    let high = 0;
    let low = 0;
    for (let at = start; at < end; ) {
      const tagStart = at;
      // Nearly every field has a tag of one byte, and either a length of one byte or eight bytes of value.
      const tag = bytes[at];
      const second = bytes[at + 1];
      let number = tag >> 3;
      let from = at + 1;
      if ((tag & 0x87) === LENGTH && second < 0x80) at = ++from + second;
      else if ((tag & 0x87) === FIXED64) at = from + 8;
      else if ((tag & 0x87) === 0 && second < 0x80) at = from + 1;
      else {
        const field = new FieldReader(bytes, at, end);
        field.next();
        ({ number, start: from, end: at } = field);
      }
      if (number === ATTRIBUTES) {
        if (tagStart < this.attributesStart) this.attributesStart = tagStart;
        while (at < end && bytes[at] === ((ATTRIBUTES << 3) | LENGTH) && bytes[at + 1] < 0x80) at += 2 + bytes[at + 1];
      } else if (number === NAME) {
        this.nameStart = from;
        this.nameEnd = at;
      } else if (number === START_TIME || number === END_TIME) {
        const sign = number === END_TIME ? 1 : -1;
        low += sign * view.getUint32(from, true);
        high += sign * view.getUint32(from + 4, true);
      } else if (number === KIND) this.kind = smallVarint(bytes, from);
      else if (number === STATUS) {
        const status = new FieldReader(bytes, from, at);
        if (status.find(STATUS_CODE)) this.statusCode = smallVarint(bytes, status.start);
      } else if (number === TRACE_STATE) {
        this.traceStateStart = from;
        this.traceStateEnd = at;
      }
    }
    this.durationMs = Math.max(0, high * 2 ** 32 + low) / 1e6;
    return this;
  }
}

function smallVarint(bytes: Uint8Array, at: number): number {
  return bytes[at] < 0x80 ? bytes[at] : readVarint(bytes, at);
}
