import type { Cursor } from './cursor.ts';
import { FieldReader, readVarint } from './wire.ts';

/** Where the parts of a span are, read from one span after another in a single pass, with nothing decoded. */
export class SpanOutline {
  nameStart = 0;
  nameEnd = 0;
  traceStateStart = 0;
  traceStateEnd = 0;
  /** No attribute begins before this. */
  attributesStart = 0;
  /** Every event is in this range. */
  eventsStart = 0;
  eventsEnd = 0;
  kind = 0;
  statusCode = 0;
  /** Where the times are, or 0. */
  private startTime = 0;
  private endTime = 0;

  read({ bytes, start, end }: Cursor): this {
    // Local, because a bundle turns a module's constants into variables, which the compiler cannot fold.
    const TRACE_STATE = 3;
    const NAME = 5;
    const KIND = 6;
    const START_TIME = 7;
    const END_TIME = 8;
    const ATTRIBUTES = 9;
    const EVENTS = 11;
    const STATUS = 15;
    const LENGTH = 2;
    const FIXED64 = 1;
    this.nameStart = this.nameEnd = this.traceStateStart = this.traceStateEnd = this.kind = this.statusCode = 0;
    this.startTime = this.endTime = this.eventsStart = this.eventsEnd = 0;
    this.attributesStart = end;
    for (let at = start; at < end; ) {
      const tagStart = at;
      const tag = bytes[at];
      const second = bytes[at + 1];
      let number = tag >> 3;
      let from = at + 1;
      // Nearly every field has a tag of one byte, and either a length of one byte or eight bytes of value.
      if ((tag & 0x87) === LENGTH && second < 0x80) at = ++from + second;
      else if ((tag & 0x87) === FIXED64) at = from + 8;
      else if ((tag & 0x87) === 0 && second < 0x80) at = from + 1;
      else {
        const field = new FieldReader(bytes, at, end);
        field.next();
        ({ number, start: from, end: at } = field);
      }
      switch (number) {
        case TRACE_STATE:
          this.traceStateStart = from;
          this.traceStateEnd = at;
          break;
        case NAME:
          this.nameStart = from;
          this.nameEnd = at;
          break;
        case KIND:
          this.kind = smallVarint(bytes, from);
          break;
        case START_TIME:
          this.startTime = from;
          break;
        case END_TIME:
          this.endTime = from;
          break;
        case ATTRIBUTES:
          if (tagStart < this.attributesStart) this.attributesStart = tagStart;
          while (at < end && bytes[at] === ((ATTRIBUTES << 3) | LENGTH) && bytes[at + 1] < 0x80)
            at += 2 + bytes[at + 1];
          break;
        case EVENTS:
          if (this.eventsEnd === 0) this.eventsStart = tagStart;
          this.eventsEnd = at;
          break;
        case STATUS:
          this.statusCode = codeOf(bytes, from, at);
      }
    }
    return this;
  }

  /** Zero for a span that ends before it starts. `view` is of the cursor's bytes. */
  durationMs(view: DataView): number {
    const { startTime, endTime } = this;
    // The halves of the times are subtracted apart, since a double cannot hold a whole one.
    const low = wordOf(view, endTime, 0) - wordOf(view, startTime, 0);
    const high = wordOf(view, endTime, 4) - wordOf(view, startTime, 4);
    return Math.max(0, high * 2 ** 32 + low) / 1e6;
  }
}

function wordOf(view: DataView, time: number, offset: number): number {
  return time === 0 ? 0 : view.getUint32(time + offset, true);
}

function codeOf(bytes: Uint8Array, start: number, end: number): number {
  const CODE = 3;
  if (end - start === 2 && bytes[start] === CODE << 3) return bytes[start + 1];
  const status = new FieldReader(bytes, start, end);
  return status.find(CODE) ? smallVarint(bytes, status.start) : 0;
}

function smallVarint(bytes: Uint8Array, at: number): number {
  return bytes[at] < 0x80 ? bytes[at] : readVarint(bytes, at);
}
