/** Canonical OTLP/JSON from clean protobuf bytes. Unknown protobuf fields have no JSON name, and are left out. */
import { MAX_PAYLOAD_BYTES, TooLarge } from '../limits.ts';
import type { Payload } from '../payload.ts';
import { AnyValue, type Field, fieldNumber, KeyValue, type MessageType, ROOT } from '../schema.ts';
import { FieldReader, LENGTH, readString, skipVarint, tagOf, VARINT, wireTypeOf } from '../wire.ts';
import { CLOSE_LIST, CLOSE_OBJECT, COMMA, JsonOutput, Literal, NO_ROOM, OPEN_OBJECT, QUOTE } from './output.ts';

/** An export request on one line: ids in hex, 64-bit integers as strings, enums as numbers. */
export function encodeJson({ signal, bytes }: Payload): string {
  return messageToJson(ROOT[signal], bytes, 0, bytes.length);
}

/** One message of a payload, spelt as in `encodeJson`. Throws `TooLarge` rather than fill the heap. */
export function messageToJson(type: MessageType, bytes: Uint8Array, start: number, end: number): string {
  const length = jsonLength(type, bytes, start, end);
  if (length > MAX_PAYLOAD_BYTES) throw new TooLarge(`the data grows past ${MAX_PAYLOAD_BYTES} bytes as JSON`);
  const out = new JsonOutput(bytes, new Uint8Array(length));
  message(out, planOf(type), start, end);
  return readString(out.bytes, 0, length);
}

/** The bytes that a message takes as JSON. Nothing is allocated for them. */
export function jsonLength(type: MessageType, bytes: Uint8Array, start: number, end: number): number {
  const out = new JsonOutput(bytes, NO_ROOM);
  message(out, planOf(type), start, end);
  return out.at;
}

/** Writes `encodeJson`'s text into `into` from `at`, and gives its end. An end past `into` says how much room it needs. */
export function writeJson({ signal, bytes }: Payload, into: Uint8Array, at = 0): number {
  const out = new JsonOutput(bytes, into);
  out.at = at;
  message(out, planOf(ROOT[signal]), 0, bytes.length);
  return out.at;
}

interface Member {
  readonly field: Field;
  /** With a comma before it, and after it the bracket of a list. */
  readonly name: Literal;
  /** A list of numbers, which may be packed. */
  readonly packed: boolean;
  readonly quoted: boolean;
  readonly plan: Plan;
}

/** By field number. */
type Plan = readonly (Member | undefined)[];

const plans = new Map<MessageType, Plan>();

function planOf(type: MessageType): Plan {
  const known = plans.get(type);
  if (known) return known;
  const plan = Array.from(type.byNumber, (): Member | undefined => undefined);
  plans.set(type, plan);
  for (const field of type.fields) {
    plan[field.number] = {
      field,
      name: new Literal(`,"${field.jsonName}":${field.repeated ? '[' : ''}`),
      packed: field.repeated && wireTypeOf(field) !== LENGTH,
      quoted: field.kind.endsWith('64'),
      plan: field.message ? planOf(field.message) : [],
    };
  }
  return plan;
}

/** Members go in the order of their numbers, and a list is written once even if other fields interrupt it. */
function message(out: JsonOutput, plan: Plan, start: number, end: number): void {
  let present = 0;
  let sorted = true;
  for (const at = new FieldReader(out.source, start, end); at.next(); ) {
    if (at.number >= plan.length || plan[at.number] === undefined) continue;
    if (present >> at.number > 1) sorted = false;
    present |= 1 << at.number;
  }
  const from = out.at;
  if (sorted) members(out, plan, start, end, present);
  else for (let bit = 1; bit <= present; bit <<= 1) if (present & bit) members(out, plan, start, end, bit);
  out.enclose(from, OPEN_OBJECT, CLOSE_OBJECT);
}

/** Writes the fields whose bits are in `chosen`. */
function members(out: JsonOutput, plan: Plan, start: number, end: number, chosen: number): void {
  let last: Member | undefined;
  for (const at = new FieldReader(out.source, start, end); at.next(); ) {
    if (at.number >= plan.length || (chosen & (1 << at.number)) === 0) continue;
    const member = plan[at.number] as Member;
    if (member.packed && at.start === at.end) continue;
    if (member === last) out.byte(COMMA);
    else {
      if (last?.field.repeated) out.byte(CLOSE_LIST);
      out.literal(member.name);
      last = member;
    }
    if (member.field.message === KeyValue) attribute(out, member.plan, at.start, at.end);
    else value(out, member, at.start, at.end);
  }
  if (last?.field.repeated) out.byte(CLOSE_LIST);
}

function value(out: JsonOutput, member: Member, start: number, end: number): void {
  const { field } = member;
  if (field.message) message(out, member.plan, start, end);
  else if (field.kind === 'string') out.string(start, end);
  else if (field.idLength > 0) out.hex(start, end);
  else if (field.kind === 'bytes') out.base64(start, end);
  else if (member.packed) numbers(out, member, start, end);
  else number(out, member, start);
}

function numbers(out: JsonOutput, member: Member, start: number, end: number): void {
  const varints = wireTypeOf(member.field) === VARINT;
  for (let at = start; at < end; at = varints ? skipVarint(out.source, at) : at + 8) {
    if (at > start) out.byte(COMMA);
    number(out, member, at);
  }
}

function number(out: JsonOutput, { field, quoted }: Member, at: number): void {
  if (field.kind === 'double') {
    const value = out.words.getFloat64(at, true);
    if (Object.is(value, -0)) out.ascii('-0');
    else out.double(value);
    return;
  }
  if (quoted) out.byte(QUOTE);
  out.whole(field, at);
  if (quoted) out.byte(QUOTE);
}

const VALUE = fieldNumber(KeyValue, 'value');
const KEY_TAG = tagOf(fieldNumber(KeyValue, 'key'), LENGTH);
const VALUE_TAG = tagOf(VALUE, LENGTH);
const STRING_TAG = tagOf(fieldNumber(AnyValue, 'string_value'), LENGTH);

const BEFORE_KEY = new Literal('{"key":"');
const BEFORE_VALUE = new Literal('","value":');
const BEFORE_STRING = new Literal('","value":{"stringValue":"');
const AFTER_STRING = new Literal('"}}');

/** Nearly every attribute is a key and then a value, in so few bytes that each length takes one. */
function attribute(out: JsonOutput, plan: Plan, start: number, end: number): void {
  const { source } = out;
  const size = end - start;
  const keyEnd = size >= 4 && size < 0x80 && source[start] === KEY_TAG ? start + 2 + source[start + 1] : end;
  const inner = keyEnd + 2;
  if (inner > end || source[keyEnd] !== VALUE_TAG || source[keyEnd + 1] !== end - inner) {
    message(out, plan, start, end);
    return;
  }
  out.literal(BEFORE_KEY);
  out.escaped(start + 2, keyEnd);
  if (inner < end && source[inner] === STRING_TAG && source[inner + 1] === end - inner - 2) {
    out.literal(BEFORE_STRING);
    out.escaped(inner + 2, end);
    out.literal(AFTER_STRING);
  } else {
    out.literal(BEFORE_VALUE);
    message(out, (plan[VALUE] as Member).plan, inner, end);
    out.byte(CLOSE_OBJECT);
  }
}
