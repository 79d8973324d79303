import { isUtf8 } from 'node:buffer';
import protobuf from 'protobufjs/minimal.js';
import { messageOf } from '../../component/outcome.ts';
import { MAP_ENTRY } from '../../datadog/fields.ts';
import * as wire from '../../otlp/wire.ts';
import { type Output, Unreadable } from './output.ts';

/** No field that Weir reads has a higher number. */
const HIGHEST_FIELD = 16;

/**
 * A protobuf message from outside. Making one checks its own framing and nothing inside its fields, so a flaw costs
 * only the record that it is in. A field is decoded when it is asked for. Every flaw is thrown as `Unreadable`.
 */
export class Message {
  /** Where the last occurrence of each field begins. */
  private readonly last: number[] = new Array(HIGHEST_FIELD + 1);

  static of(body: Uint8Array, output: Output): Message {
    return new Message(output, new protobuf.Reader(body), new wire.FieldReader(body), 0, body.length);
  }

  private constructor(
    private readonly output: Output,
    private readonly reader: protobuf.Reader,
    private readonly field: wire.FieldReader,
    private readonly start: number,
    private readonly end: number,
  ) {
    this.checked(start, end, () => {
      const at = reader.pos;
      const tag = reader.tag();
      if (tag < 8) throw new Error('a field has the number 0');
      if (tag >>> 3 <= HIGHEST_FIELD) this.last[tag >>> 3] = at;
      const wireType = tag & 7;
      // Unlike `skip`, `bool` refuses a number of more than ten bytes.
      if (wireType === wire.VARINT) reader.bool();
      else if (wireType === wire.LENGTH) reader.skip(reader.size());
      else if (wireType === wire.FIXED64) reader.skip(8);
      else if (wireType === wire.FIXED32) reader.skip(4);
      else throw new Error(`wire type ${wireType} is not used by the Agent`);
    });
  }

  /** Repeats `step` until it has moved the reader through the range. */
  private checked(start: number, end: number, step: () => void): void {
    const { reader } = this;
    reader.pos = start;
    reader.len = end;
    try {
      while (reader.pos < end) step();
    } catch (error) {
      if (error instanceof Unreadable) throw error;
      const why = error instanceof RangeError ? 'the data ends inside a field' : messageOf(error);
      throw new Unreadable(`invalid protobuf at byte ${reader.pos}: ${why}`);
    }
  }

  has(number: number): boolean {
    return this.last[number] !== undefined;
  }

  private find(number: number, wireType: number): wire.FieldReader | undefined {
    if (!this.has(number)) return undefined;
    this.field.open(this.field.bytes, this.last[number], this.end).next();
    return expect(this.field, wireType);
  }

  private each(number: number, visit: (at: wire.FieldReader) => void): void {
    if (!this.has(number)) return;
    for (const at = new wire.FieldReader(this.field.bytes, this.start, this.end); at.find(number); ) visit(at);
  }

  private open(at: wire.FieldReader): Message {
    return new Message(this.output, this.reader, this.field, expect(at, wire.LENGTH).start, at.end);
  }

  private text(at: wire.FieldReader): string {
    const text = wire.readString(at.bytes, expect(at, wire.LENGTH).start, at.end);
    if (text.includes('\ufffd') && !isUtf8(at.bytes.subarray(at.start, at.end))) this.output.findings.repaired('utf8');
    return text;
  }

  string(number: number): string {
    const at = this.find(number, wire.LENGTH);
    return at ? this.text(at) : '';
  }

  bytes(number: number): Uint8Array {
    const at = this.find(number, wire.LENGTH);
    return at ? at.bytes.subarray(at.start, at.end) : new Uint8Array(0);
  }

  uint32(number: number): number {
    const at = this.find(number, wire.VARINT);
    return at ? wire.readVarint(at.bytes, at.start) : 0;
  }

  int64(number: number): bigint {
    const at = this.find(number, wire.VARINT);
    return at ? BigInt.asIntN(64, wire.readVarint64(at.bytes, at.start)) : 0n;
  }

  fixed64(number: number): bigint {
    const at = this.find(number, wire.FIXED64);
    return at ? wire.readFixed64(at.bytes, at.start) : 0n;
  }

  double(number: number): number {
    const at = this.find(number, wire.FIXED64);
    return at ? wire.readDouble(at.bytes, at.start) : 0;
  }

  /** A missing message reads as an empty one. */
  message(number: number): Message {
    const at = this.find(number, wire.LENGTH);
    return at ? this.open(at) : new Message(this.output, this.reader, this.field, 0, 0);
  }

  count(number: number): number {
    let count = 0;
    this.each(number, () => count++);
    return count;
  }

  /** The first thing that `read` finds in the messages of a list. */
  search<T>(number: number, read: (message: Message) => T | undefined): T | undefined {
    let found: T | undefined;
    this.each(number, (at) => {
      found ??= read(this.open(at));
    });
    return found;
  }

  /** The elements of a list inside a record, which count towards its limit. */
  private list<T>(number: number, read: (at: wire.FieldReader) => T): T[] {
    const list: T[] = [];
    this.each(number, (at) => {
      this.output.countValue();
      list.push(read(at));
    });
    return list;
  }

  strings(number: number): string[] {
    return this.list(number, (at) => this.text(at));
  }

  messages<T>(number: number, read: (message: Message) => T): T[] {
    return this.list(number, (at) => read(this.open(at)));
  }

  /** A map with string keys. `read` is given each entry and the number of its value's field. */
  entries<T>(number: number, read: (entry: Message, field: number) => T): [string, T][] {
    return this.messages(number, (entry) => [entry.string(MAP_ENTRY.key), read(entry, MAP_ENTRY.value)]);
  }

  /** Packed, or one by one. */
  numbers(number: number, kind: 'uint32' | 'sint32'): number[] {
    const list: number[] = [];
    this.each(number, (at) => {
      if (at.wireType !== wire.VARINT) expect(at, wire.LENGTH);
      this.checked(at.start, at.end, () => {
        this.output.countValue();
        list.push(this.reader[kind]());
      });
    });
    return list;
  }

  /** A list of strings that belongs to no one record. Each counts as a part of the request. */
  table(number: number): string[] {
    return this.list(number, (at) => {
      this.output.countPart();
      return this.text(at);
    });
  }

  /** Visits messages that hold records. A flaw in one of them fails the message that they are in. */
  parts(number: number, visit: (part: Message) => void): void {
    this.each(number, (at) => {
      this.output.countPart();
      visit(this.open(at));
    });
  }

  /** Visits records, or groups whose records are in the field `inner`. One that is unreadable is left out. */
  records(number: number, visit: (record: Message) => void, inner?: number): void {
    this.each(number, (at) => {
      let record: Message | undefined;
      this.output.attempt(
        () => {
          record = this.open(at);
          visit(record);
        },
        () => (record && inner ? record.count(inner) : 1),
      );
    });
  }
}

function expect(at: wire.FieldReader, wireType: number): wire.FieldReader {
  if (at.wireType === wireType) return at;
  throw new Unreadable(`invalid protobuf at byte ${at.tagStart}: field ${at.number} has wire type ${at.wireType}`);
}
