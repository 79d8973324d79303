/**
 * The parts that a sink's mapping is made of. A mapping is a table from the names of members to parts, put together
 * once, and each part writes JSON straight from a record's bytes.
 *
 * A part with nothing to say writes nothing, and its member is left out. Once the output no longer fits a part may stop
 * early, so `at` is then the least that the document needs.
 */
import type { Cursor } from '../../otlp/cursor.ts';
import {
  billions,
  CLOSE_LIST,
  CLOSE_OBJECT,
  COMMA,
  type JsonOutput,
  Literal,
  lastNine,
  OPEN_LIST,
  OPEN_OBJECT,
} from '../../otlp/json/output.ts';
import type { Container } from '../../otlp/record-index.ts';
import { type Field, InstrumentationScope, type MessageType, Resource } from '../../otlp/schema.ts';
import { FieldReader, readVarint } from '../../otlp/wire.ts';
import { log } from './fields.ts';
import { attributesIn, Fields, Numbers } from './readers.ts';
import { type ValueWriter, writeDouble, writeMap, writeOrNull, writeTime, writeValue } from './values.ts';

/** What a part made of a container. Where that did not fit, only its least length is known. */
interface Copy {
  readonly container: Container;
  readonly length: number;
  readonly json: Uint8Array | undefined;
}

/** One for each payload that is written. */
export interface Context {
  readonly cursor: Cursor;
  /** In milliseconds. */
  readonly now: number;
  readonly copies: Map<Part, Copy>;
}

/** `of` is the message that the part's fields belong to. */
export type Part = (out: JsonOutput, of: Fields, context: Context) => void;

export type Table = Readonly<Record<string, Part>>;

export function constant(json: string): Part {
  const literal = new Literal(json);
  return (out) => out.literal(literal);
}

export const sequence =
  (...parts: Part[]): Part =>
  (out, of, context) => {
    for (let i = 0; i < parts.length; i++) parts[i](out, of, context);
  };

/** The first of the parts that has something to say. */
export const either =
  (...parts: Part[]): Part =>
  (out, of, context) => {
    for (let i = 0, from = out.at; i < parts.length && out.at === from; i++) parts[i](out, of, context);
  };

export const when =
  (test: (out: JsonOutput, of: Fields, context: Context) => boolean, part: Part): Part =>
  (out, of, context) => {
    if (test(out, of, context)) part(out, of, context);
  };

export const ifSet = (field: Field, part: Part): Part => when((_, of) => of.has(field), part);

/** Each member with a comma before it. It gives a bit for each that it wrote. The names need no escaping. */
export function members(table: Table): (...given: Parameters<Part>) => number {
  const names = Object.keys(table).map((name) => new Literal(`,"${name}":`));
  const parts = Object.values(table);
  return (out, of, context) => {
    let written = 0;
    for (let i = 0; i < parts.length; i++) {
      const from = out.at;
      out.literal(names[i]);
      parts[i](out, of, context);
      if (out.at === from + names[i].length) out.at = from;
      else written |= 1 << i;
    }
    return written;
  };
}

/** An object of the members that some parts write. */
export function braced(...parts: Part[]): Part {
  const inside = sequence(...parts);
  return (out, of, context) => {
    const from = out.at;
    inside(out, of, context);
    out.enclose(from, OPEN_OBJECT, CLOSE_OBJECT);
  };
}

export const object = (table: Table): Part => braced(members(table));

/** A part of the message in a field. A missing message reads as an empty one. */
export function inside(field: Field, part: Part): Part {
  const inner = new Fields();
  return (out, of, context) =>
    part(out, inner.read(field.message as MessageType, out.source, of.start(field), of.end(field)), context);
}

/**
 * Whether to write another element of the list that began at `from`. The first is written even where it cannot fit:
 * otherwise the list would pass for an empty one, and the document might fit without it.
 */
export const goesOn = (out: JsonOutput, from: number): boolean => out.fits || out.at === from;

/** Closes a list whose elements were written since `from`, each after a comma. An empty one is left out. */
export function closeList(out: JsonOutput, from: number): void {
  if (out.at > from) out.enclose(from, OPEN_LIST, CLOSE_LIST);
}

/** A list with an object for each message of a field. */
export function objects(list: Field, table: Table): Part {
  const element = object(table);
  const inner = new Fields();
  return (out, of, context) => {
    const from = out.at;
    const at = new FieldReader(out.source, of.start(list), of.end(list));
    while (goesOn(out, from) && at.find(list.number)) {
      out.byte(COMMA);
      element(out, inner.read(list.message as MessageType, out.source, at.start, at.end), context);
    }
    closeList(out, from);
  };
}

/** Written for the first record of a container, and copied for the rest. */
export function once(containerOf: (cursor: Cursor) => Container, part: Part): Part {
  return (out, of, context) => {
    const container = containerOf(context.cursor);
    const copy = context.copies.get(part);
    const from = out.at;
    if (copy?.container === container && copy.json) out.raw(copy.json);
    else if (copy?.container === container && from + copy.length > out.bytes.length) out.at += copy.length;
    else {
      part(out, of, context);
      const json = out.fits ? out.bytes.slice(from, out.at) : undefined;
      context.copies.set(part, { container, length: out.at - from, json });
    }
  };
}

function ofHead(type: MessageType, containerOf: (cursor: Cursor) => Container, part: Part): Part {
  const head = new Fields();
  return once(containerOf, (out, _, context) => {
    const { headStart, headEnd } = containerOf(context.cursor);
    part(out, head.read(type, out.source, headStart, headEnd), context);
  });
}

export const ofResource = (...parts: Part[]): Part => ofHead(Resource, ({ resource }) => resource, sequence(...parts));

export const ofScope = (...parts: Part[]): Part =>
  ofHead(InstrumentationScope, ({ scope }) => scope, sequence(...parts));

function ofContainer(containerOf: (cursor: Cursor) => Container, part: Part): Part {
  const own = new Fields();
  return (out, _, context) => {
    const { field, start, end } = containerOf(context.cursor);
    part(out, own.read(field.message as MessageType, out.source, start, end), context);
  };
}

/** The members that come from a point's `Metric`, and then those from its data, such as its `Sum`. */
export function ofMetric(metric: Table, data: Table): Part {
  const dataOf = ({ container }: Cursor): Container => container;
  const metricOf = (cursor: Cursor): Container => cursor.metric as Container;
  return once(dataOf, sequence(ofContainer(metricOf, members(metric)), ofContainer(dataOf, members(data))));
}

/** The name of the metric's field that holds the point, such as `sum`. */
export const metricKind =
  (spell: (name: string) => string): Part =>
  (out, _, { cursor }) =>
    out.ascii(`"${spell(cursor.container.field.name)}"`);

export const inSum = (part: Part): Part => when((_, __, { cursor }) => cursor.container.field.name === 'sum', part);

export const text =
  (field: Field): Part =>
  (out, of) => {
    if (of.end(field) > of.start(field)) out.string(of.start(field), of.end(field));
  };

export const id =
  (field: Field): Part =>
  (out, of) => {
    if (of.end(field) > of.start(field)) out.hex(of.start(field), of.end(field));
  };

/** The halves of a field of eight bytes. */
export const highOf = (out: JsonOutput, of: Fields, field: Field): number =>
  of.has(field) ? out.words.getInt32(of.start(field) + 4, true) : 0;

export const lowOf = (out: JsonOutput, of: Fields, field: Field): number =>
  of.has(field) ? out.words.getInt32(of.start(field), true) : 0;

export const time =
  (field: Field, write: (out: JsonOutput, seconds: number, nanos: number) => void = writeTime): Part =>
  (out, of) => {
    const high = highOf(out, of, field);
    const low = lowOf(out, of, field);
    if ((high | low) === 0) return;
    const nanos = lastNine(high, low);
    write(out, billions(high, low, nanos), nanos);
  };

export const now: Part = (out, _, context) =>
  writeTime(out, Math.floor(context.now / 1000), (context.now % 1000) * 1e6);

/** The nanoseconds from one time to another, in two halves. They are 0 for an end before the start. */
export const duration =
  (start: Field, end: Field, write: (out: JsonOutput, high: number, low: number) => void): Part =>
  (out, of) => {
    const low = (lowOf(out, of, end) >>> 0) - (lowOf(out, of, start) >>> 0);
    const high = (highOf(out, of, end) >>> 0) - (highOf(out, of, start) >>> 0) - (low < 0 ? 1 : 0);
    if (high < 0) write(out, 0, 0);
    else write(out, high | 0, low | 0);
  };

/** An integer or a boolean. An unset one is written as its default, unless protobuf tells it from that. */
export const whole =
  (field: Field): Part =>
  (out, of) => {
    if (of.has(field)) out.whole(field, of.start(field));
    else if (!field.presence) out.ascii(field.kind === 'bool' ? 'false' : '0');
  };

/** Of an enum, or of another varint of 32 bits. */
const varintOf = (out: JsonOutput, of: Fields, field: Field): number =>
  of.has(field) ? readVarint(out.source, of.start(field)) | 0 : 0;

export const unlessZero =
  (field: Field): Part =>
  (out, of) => {
    if (varintOf(out, of, field) !== 0) out.whole(field, of.start(field));
  };

export const doubleOf = (out: JsonOutput, of: Fields, field: Field): number =>
  of.has(field) ? out.words.getFloat64(of.start(field), true) : 0;

export const double =
  (field: Field, write = writeDouble): Part =>
  (out, of) => {
    if (of.has(field) || !field.presence) write(out, doubleOf(out, of, field));
  };

/** A list of numbers. `write` is for doubles. */
export const numbers =
  (list: Field, write = writeDouble): Part =>
  (out, of) => {
    const from = out.at;
    for (const each = new Numbers(out.source, of, list); goesOn(out, from) && each.next(); ) {
      out.byte(COMMA);
      if (list.kind === 'double') write(out, out.words.getFloat64(each.at, true));
      else out.whole(list, each.at);
    }
    closeList(out, from);
  };

/** The name that an enum's value has in `names`, unless that is empty or missing. */
export function named(field: Field, names: readonly string[]): Part {
  const literals = names.map((name) => new Literal(name && `"${name}"`));
  return (out, of) => {
    const value = varintOf(out, of, field);
    if (value >= 0 && value < literals.length) out.literal(literals[value]);
  };
}

/** A log's severity by the names of the six levels, each of which has four numbers. */
export const severity = (levels: readonly string[]): Part =>
  named(log.severity_number, ['', ...levels.flatMap((name) => [name, name, name, name])]);

export const level = either(text(log.severity_text), severity(['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL']));

/** An `AnyValue`. An empty one is `null`. */
export const value =
  (field: Field, write: ValueWriter = writeValue): Part =>
  (out, of) => {
    if (of.has(field)) writeOrNull(out, write, of.start(field), of.end(field));
  };

/** A list of attributes as an object. */
export const attributes =
  (list: Field, write: ValueWriter = writeValue): Part =>
  (out, of) => {
    if (of.has(list)) writeMap(out, attributesIn(out.source, of, list), write);
  };

/** A document for every type of record. The part for a type is put together when the first such record comes. */
export function byRecordType(partFor: (type: MessageType) => Part): (out: JsonOutput, context: Context) => void {
  const parts = new Map<MessageType, Part>();
  const record = new Fields();
  return (out, context) => {
    const { type, start, end } = context.cursor;
    if (!parts.has(type)) parts.set(type, partFor(type));
    (parts.get(type) as Part)(out, record.read(type, out.source, start, end), context);
  };
}
