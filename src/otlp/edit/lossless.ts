/**
 * Plain objects that remember their unknown fields, and a writer that trusts nothing about them: whatever it is given
 * becomes clean bytes, a `TypeError` that names the field, or `Malformed` for values nested too deep.
 */
import { MAX_DEPTH, Malformed, TOO_DEEP } from '../limits.ts';
import { defaultOf, encodeField, readRepeated, readScalar } from '../objects.ts';
import { AnyValue, type Field, KeyValue, type MessageType, type ScalarKind } from '../schema.ts';
import { FieldReader, readString } from '../wire.ts';
import { Writer } from '../writer.ts';
import { readKey, VALUE } from './keys.ts';
import { describe } from './plain.ts';

/** Enumerable, so that a copy made by spreading keeps it. */
const UNKNOWN = Symbol('unknown protobuf fields');

/** A key, or a `string_value`. */
const FIRST_STRING_TAG = 0x0a;

type Fields = Record<string, unknown> & { [UNKNOWN]?: Uint8Array };

/** A clean message that is moved without being read. It may stand wherever an object of its type may. */
export class Encoded {
  constructor(
    readonly bytes: Uint8Array,
    readonly start: number,
    readonly end: number,
  ) {}
}

/** One occurrence of a field. The result shares no memory with `bytes`. */
export function readField(field: Field, bytes: Uint8Array, start: number, end: number): unknown {
  if (field.message) return readMessage(field.message, bytes, start, end);
  return field.kind === 'bytes' ? new Uint8Array(bytes.subarray(start, end)) : readScalar(field, bytes, start, end);
}

/** Most messages are an attribute or a value with nothing unusual in it. Gives nothing for any other. */
function readUsual(type: MessageType, bytes: Uint8Array, start: number, end: number): object | undefined {
  const at = new FieldReader(bytes, start, end);
  if (!at.next() || bytes[start] !== FIRST_STRING_TAG) return undefined;
  if (type === AnyValue) return at.end === end ? { string_value: readString(bytes, at.start, end) } : undefined;
  if (type !== KeyValue || !at.next() || at.number !== VALUE || at.end !== end) return undefined;
  return { key: readKey(bytes, start, end), value: readMessage(AnyValue, bytes, at.start, end) };
}

export function readMessage<T = Fields>(type: MessageType, bytes: Uint8Array, start = 0, end = bytes.length): T {
  const usual = readUsual(type, bytes, start, end);
  if (usual) return usual as T;
  const object: Fields = {};
  for (const field of type.fields) if (!field.presence) object[field.name] = field.repeated ? [] : defaultOf(field);
  let unknown: Writer | undefined;
  for (const reader = new FieldReader(bytes, start, end); reader.next(); ) {
    const field = type.byNumber[reader.number];
    if (!field) {
      unknown ??= new Writer(reader.end - reader.tagStart);
      unknown.raw(bytes, reader.tagStart, reader.end);
    } else if (!field.repeated) object[field.name] = readField(field, bytes, reader.start, reader.end);
    else if (!field.message) readRepeated(field, reader, object[field.name] as unknown[]);
    else (object[field.name] as unknown[]).push(readMessage(field.message, bytes, reader.start, reader.end));
  }
  if (unknown) object[UNKNOWN] = unknown.finish();
  return object as T;
}

type Check = readonly [expected: string, test: (value: unknown) => boolean];

function integer(bits: 32 | 64, signed: boolean): Check {
  const [least, past] = signed ? [-(2 ** (bits - 1)), 2 ** (bits - 1)] : [0, 2 ** bits];
  const whole = (value: unknown): value is number | bigint =>
    Number.isInteger(value) || (bits === 64 && typeof value === 'bigint');
  return [
    `${signed ? 'a signed' : 'an unsigned'} ${bits}-bit integer`,
    (value) => whole(value) && value >= least && value < past,
  ];
}

const CHECKS: Record<ScalarKind, Check> = {
  string: ['a string', (value) => typeof value === 'string'],
  bytes: ['a Uint8Array', (value) => value instanceof Uint8Array],
  bool: ['a boolean', (value) => typeof value === 'boolean'],
  double: ['a number', (value) => typeof value === 'number'],
  enum: integer(32, true),
  sint32: integer(32, true),
  uint32: integer(32, false),
  fixed32: integer(32, false),
  int64: integer(64, true),
  sfixed64: integer(64, true),
  uint64: integer(64, false),
  fixed64: integer(64, false),
};

/** Why a field that is not a message cannot hold `value`. */
export function misfit(field: Field, value: unknown): string | undefined {
  const [expected, test] = CHECKS[field.kind as ScalarKind];
  if (!test(value)) {
    return `must be ${expected}, not ${typeof value === 'number' || typeof value === 'bigint' ? value : describe(value)}`;
  }
  const length = field.idLength > 0 ? (value as Uint8Array).length : 0;
  return length > 0 && length !== field.idLength ? `must be ${field.idLength} bytes long, not ${length}` : undefined;
}

const wrong = (type: MessageType, field: Field, why: string): TypeError =>
  new TypeError(`${type.name}.${field.name} ${why}`);

/** Writes a field of `type` whole. `depth` is the number of values that it is inside of. */
export function writeField(out: Writer, type: MessageType, field: Field, value: unknown, depth = 0): void {
  if (value === undefined || value === null) return;
  if (!field.repeated) check(type, field, value);
  else if (Array.isArray(value)) for (const one of value) check(type, field, one);
  else throw wrong(type, field, `must be an array, not ${describe(value)}`);
  if (!field.message) encodeField(out, field, value);
  else if (!field.repeated) writeNested(out, field, value as object, depth);
  else {
    const list = value as Fields[];
    for (const one of field.message === KeyValue ? lastOfEachKey(list) : list) writeNested(out, field, one, depth);
  }
}

function check(type: MessageType, field: Field, value: unknown): void {
  if (field.message && typeof value === 'object' && value !== null && !Array.isArray(value)) return;
  const why = field.message ? `takes ${field.message.name} objects, not ${describe(value)}` : misfit(field, value);
  if (why) throw wrong(type, field, why);
}

function writeNested(out: Writer, { number, message }: Field, object: object, depth: number): void {
  if (message === AnyValue && depth >= MAX_DEPTH) throw new Malformed(TOO_DEEP);
  if (object instanceof Encoded) out.bytesField(number, object.bytes, object.start, object.end);
  else {
    const mark = out.begin(number);
    writeMessage(out, message as MessageType, object, message === AnyValue ? depth + 1 : depth).end(mark);
  }
}

/** Keys are compared as they are written, where every half of a surrogate pair is the same character. */
function lastOfEachKey(list: readonly Fields[]): Iterable<Fields> {
  if (list.length < 2) return list;
  const byKey = new Map<unknown, Fields>();
  for (const entry of list)
    byKey.set(typeof entry.key === 'string' ? entry.key.toWellFormed() : (entry.key ?? ''), entry);
  return byKey.values();
}

export function writeMessage(out: Writer, type: MessageType, object: object, depth = 0): Writer {
  const fields = object as Fields;
  let last: Field | undefined;
  let count = 0;
  for (const name in fields) {
    last = type.byName.get(name);
    count++;
    if (last) continue;
    const names = type.fields.map((field) => field.name).join(', ');
    throw new TypeError(`${type.name} has no field ${JSON.stringify(name.slice(0, 64))}; it has ${names}`);
  }
  if (type === AnyValue && last && count === 1) {
    if (typeof fields.string_value === 'string') out.stringField(last.number, fields.string_value);
    else writeField(out, type, last, fields[last.name], depth);
  } else writeInOrder(out, type, fields, depth);
  if (fields[UNKNOWN]) out.raw(fields[UNKNOWN]);
  return out;
}

function writeInOrder(out: Writer, type: MessageType, fields: Fields, depth: number): void {
  let chosen: Field | undefined;
  for (const field of type.fields) {
    const value = fields[field.name];
    if (value === undefined || value === null) continue;
    if (field.oneof && chosen) throw wrong(type, field, `cannot be set together with ${chosen.name}`);
    if (field.oneof) chosen = field;
    writeField(out, type, field, value, depth);
  }
}
