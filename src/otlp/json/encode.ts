/** Canonical OTLP/JSON from clean protobuf bytes. Unknown protobuf fields have no JSON name, and are left out. */
import { Buffer } from 'node:buffer';
import { readRepeated, readScalar } from '../objects.ts';
import type { Payload } from '../payload.ts';
import { type Field, type MessageType, ROOT } from '../schema.ts';
import { FieldReader, readString } from '../wire.ts';

/** An export request on one line: ids in hex, 64-bit integers as strings, enums as numbers. */
export function encodeJson({ signal, bytes }: Payload): string {
  return messageToJson(ROOT[signal], bytes, 0, bytes.length);
}

/** One message of a payload, spelt as in `encodeJson`. */
export function messageToJson(type: MessageType, bytes: Uint8Array, start: number, end: number): string {
  return new JsonPrinter(bytes).message(type, start, end);
}

class JsonPrinter {
  private readonly buffer: Buffer;

  constructor(private readonly bytes: Uint8Array) {
    this.buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  message(type: MessageType, start: number, end: number): string {
    // The elements of a list need not be adjacent, so each field's text is gathered before any is placed.
    const values: (string | undefined)[] = new Array(type.byNumber.length);
    for (const reader = new FieldReader(this.bytes, start, end); reader.next(); ) {
      const field = type.byNumber[reader.number];
      if (field === undefined) continue;
      const value = this.value(field, reader);
      const before = values[field.number];
      if (value !== '') values[field.number] = before === undefined ? value : `${before},${value}`;
    }
    let json = '';
    for (const { number, jsonName, repeated } of type.fields) {
      const value = values[number];
      if (value !== undefined) json += `${json === '' ? '"' : ',"'}${jsonName}":${repeated ? `[${value}]` : value}`;
    }
    return `{${json}}`;
  }

  /** Empty for a packed list without elements. */
  private value(field: Field, reader: FieldReader): string {
    const { start, end } = reader;
    if (field.message) return this.message(field.message, start, end);
    if (field.kind === 'string') return JSON.stringify(readString(this.bytes, start, end));
    if (field.kind === 'bytes') return `"${this.buffer.toString(field.idLength > 0 ? 'hex' : 'base64', start, end)}"`;
    if (!field.repeated) return numberToJson(readScalar(field, this.bytes, start, end));
    const numbers: unknown[] = [];
    readRepeated(field, reader, numbers);
    return numbers.map(numberToJson).join(',');
  }
}

function numberToJson(value: unknown): string {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return `"${value}"`;
  return Object.is(value, -0) ? '-0' : String(value);
}
