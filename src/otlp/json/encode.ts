/** Canonical OTLP/JSON from clean protobuf bytes. Unknown protobuf fields have no JSON name, and are left out. */
import { Buffer } from 'node:buffer';
import { MAX_PAYLOAD_BYTES, TooLarge } from '../limits.ts';
import { readScalar } from '../objects.ts';
import type { Payload } from '../payload.ts';
import { type Field, type MessageType, ROOT } from '../schema.ts';
import { FieldReader, readString, skipVarint, VARINT, wireTypeOf } from '../wire.ts';

const NO_ROOM = new Uint8Array(0);

/** An export request on one line: ids in hex, 64-bit integers as strings, enums as numbers. */
export function encodeJson({ signal, bytes }: Payload): string {
  return messageToJson(ROOT[signal], bytes, 0, bytes.length);
}

/** One message of a payload, spelt as in `encodeJson`. Throws `TooLarge` rather than fill the heap. */
export function messageToJson(type: MessageType, bytes: Uint8Array, start: number, end: number): string {
  const length = jsonLength(type, bytes, start, end);
  if (length > MAX_PAYLOAD_BYTES) throw new TooLarge(`the data grows past ${MAX_PAYLOAD_BYTES} bytes as JSON`);
  const out = new Uint8Array(length);
  new JsonWriter(bytes, out, 0).message(type, start, end, 0);
  return readString(out, 0, out.length);
}

/** The bytes that a message takes as JSON. Nothing is allocated for them. */
export function jsonLength(type: MessageType, bytes: Uint8Array, start: number, end: number): number {
  const writer = new JsonWriter(bytes, NO_ROOM, 0);
  writer.message(type, start, end, 0);
  return writer.at;
}

/** Writes `encodeJson`'s text into `out` from `at`, and gives its end. An end past `out` says how much room it needs. */
export function writeJson({ signal, bytes }: Payload, out: Uint8Array, at = 0): number {
  const writer = new JsonWriter(bytes, out, at);
  writer.message(ROOT[signal], 0, bytes.length, 0);
  return writer.at;
}

const code = (character: string): number => character.charCodeAt(0);

const QUOTE = code('"');
const BACKSLASH = code('\\');
const COMMA = code(',');
const SPACE = code(' ');
const OPEN_OBJECT = code('{');
const CLOSE_OBJECT = code('}');
const OPEN_LIST = code('[');
const CLOSE_LIST = code(']');
const HEX_DIGITS = Uint8Array.from('0123456789abcdef', code);

/** By byte, up to the backslash. */
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);

/** A multiple of three, so that only the last step is padded. */
const BASE64_STEP = 3 * 16 * 1024;

/** What does not fit in `out` is only counted, so the memory that it uses never depends on the data. */
class JsonWriter {
  /** One for each depth. */
  private readonly readers: FieldReader[] = [];

  constructor(
    private readonly bytes: Uint8Array,
    private readonly out: Uint8Array,
    public at: number,
  ) {}

  /** Members go in the order of their numbers, and a list is written once even if other fields interrupt it. */
  message(type: MessageType, start: number, end: number, depth: number): void {
    const { bytes } = this;
    this.readers[depth] ??= new FieldReader(bytes);
    const reader = this.readers[depth];
    let present = 0;
    let sorted = true;
    for (reader.open(bytes, start, end); reader.next(); ) {
      if (type.byNumber[reader.number] === undefined) continue;
      if (present >> reader.number > 1) sorted = false;
      present |= 1 << reader.number;
    }
    this.byte(OPEN_OBJECT);
    const first = this.at;
    if (sorted) this.members(type, reader.open(bytes, start, end), present, first, depth);
    else {
      for (let bit = 1; bit <= present; bit <<= 1) {
        if (present & bit) this.members(type, reader.open(bytes, start, end), bit, first, depth);
      }
    }
    this.byte(CLOSE_OBJECT);
  }

  /** Writes the fields whose bits are in `chosen`. The object's first member goes at `first`. */
  private members(type: MessageType, reader: FieldReader, chosen: number, first: number, depth: number): void {
    let last: Field | undefined;
    while (reader.next()) {
      const field = type.byNumber[reader.number];
      if (field === undefined || (chosen & (1 << field.number)) === 0) continue;
      const { start, end } = reader;
      const numbers = field.repeated && field.kind !== 'message' && field.kind !== 'string';
      if (numbers && start === end) continue;
      if (field === last) this.byte(COMMA);
      else {
        if (last?.repeated) this.byte(CLOSE_LIST);
        if (this.at > first) this.byte(COMMA);
        this.name(field);
        last = field;
      }
      if (field.message) this.message(field.message, start, end, depth + 1);
      else if (field.kind === 'string') this.string(start, end);
      else if (field.kind === 'bytes') this.binary(field, start, end);
      else if (numbers) this.numbers(field, start, end);
      else this.number(field, start);
    }
    if (last?.repeated) this.byte(CLOSE_LIST);
  }

  private name({ jsonName, repeated }: Field): void {
    this.byte(QUOTE);
    this.ascii(jsonName);
    this.ascii('":');
    if (repeated) this.byte(OPEN_LIST);
  }

  private string(start: number, end: number): void {
    const { bytes } = this;
    this.byte(QUOTE);
    for (let i = start; i < end; i++) {
      const byte = bytes[i];
      if (byte < SPACE || byte === QUOTE || byte === BACKSLASH) this.ascii(ESCAPES[byte]);
      else this.byte(byte);
    }
    this.byte(QUOTE);
  }

  private binary({ idLength }: Field, start: number, end: number): void {
    const { bytes } = this;
    this.byte(QUOTE);
    if (idLength > 0) {
      for (let i = start; i < end; i++) {
        this.byte(HEX_DIGITS[bytes[i] >> 4]);
        this.byte(HEX_DIGITS[bytes[i] & 15]);
      }
    } else {
      for (let i = start; i < end; i += BASE64_STEP) {
        this.ascii(Buffer.from(bytes.buffer, bytes.byteOffset + i, Math.min(BASE64_STEP, end - i)).toString('base64'));
      }
    }
    this.byte(QUOTE);
  }

  /** Packed, or one by itself. */
  private numbers(field: Field, start: number, end: number): void {
    const varints = wireTypeOf(field) === VARINT;
    for (let i = start; i < end; i = varints ? skipVarint(this.bytes, i) : i + 8) {
      if (i > start) this.byte(COMMA);
      this.number(field, i);
    }
  }

  private number(field: Field, start: number): void {
    const value = readScalar(field, this.bytes, start, start);
    const quoted = typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value));
    if (quoted) this.byte(QUOTE);
    this.ascii(Object.is(value, -0) ? '-0' : String(value));
    if (quoted) this.byte(QUOTE);
  }

  private ascii(text: string): void {
    const { out, at } = this;
    this.at += text.length;
    if (this.at <= out.length) for (let i = 0; i < text.length; i++) out[at + i] = text.charCodeAt(i);
  }

  private byte(byte: number): void {
    if (this.at < this.out.length) this.out[this.at] = byte;
    this.at++;
  }
}
