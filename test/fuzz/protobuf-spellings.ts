/** Protobuf by hand, for the encodings that protobufjs reads but never writes. */
import { type Field, KeyValue, type MessageType } from '../../src/otlp/schema.ts';
import { FieldReader, LENGTH, wireTypeOf } from '../../src/otlp/wire.ts';
import { encodeMessage } from '../support/oracle.ts';
import type { Chance } from './chance.ts';

export const concat = (...parts: ArrayLike<number>[]) =>
  new Uint8Array(Buffer.concat(parts.map((part) => Uint8Array.from(part))));

export function varint(value: number, width = 1): number[] {
  return value < 0x80 && width <= 1 ? [value] : [(value % 0x80) | 0x80, ...varint(Math.floor(value / 0x80), width - 1)];
}

/** A length-delimited field. */
export function delimited(number: number, ...parts: (ArrayLike<number> | string)[]) {
  const content = concat(...parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
  return concat(varint(number * 8 + LENGTH), varint(content.length), content);
}

/** Fields in any order, messages in two halves, scalars after a stale value, padded lengths, unpacked numbers. */
export function spellProtobuf(type: MessageType, object: object, chance: Chance): Uint8Array {
  const { below, oneIn, pick } = chance;
  const wrap = ({ number }: Field, content: Uint8Array) =>
    concat(varint(number * 8 + LENGTH, pick([1, 1, 2, 5])), varint(content.length, pick([1, 1, 4, 5])), content);
  const plain = (field: Field, value) => encodeMessage(type, { [field.name]: value });

  function occurrences(field: Field, value): Uint8Array[] {
    const inner = (element) => spellProtobuf(field.message, element, chance);
    if (field.message === KeyValue && value.length > 0 && oneIn(8)) {
      const stale = { key: value[0].key, value: { string_value: 'stale' } };
      return [stale, ...value].map((element) => wrap(field, inner(element)));
    }
    if (field.message && field.repeated) return value.map((element) => wrap(field, inner(element)));
    if (field.message) return (oneIn(8) ? halves(inner(value)) : [inner(value)]).map((part) => wrap(field, part));
    if (field.repeated && wireTypeOf(field) !== LENGTH) return value.map((element) => numberAlone(field, element));
    const last = plain(field, value);
    return field.kind === 'string' && !field.repeated && last.length > 0 && oneIn(8)
      ? [wrap(field, STALE), last]
      : [last];
  }

  function numberAlone(field: Field, element) {
    const packed = plain(field, [element]);
    return oneIn(2) ? packed : concat([field.number * 8 + wireTypeOf(field)], packed.subarray(2));
  }

  function halves(bytes: Uint8Array) {
    const cuts = [0];
    for (const reader = new FieldReader(bytes); reader.next(); ) cuts.push(reader.end);
    const cut = pick(cuts);
    return [bytes.subarray(0, cut), bytes.subarray(cut)];
  }

  const queues = type.fields
    .filter(({ name }) => object[name] !== undefined)
    .map((f) => occurrences(f, object[f.name]));
  const parts: Uint8Array[] = [];
  for (
    let left = queues.filter((queue) => queue.length > 0);
    left.length > 0;
    left = left.filter((q) => q.length > 0)
  ) {
    parts.push(left[below(left.length)].shift());
  }
  return concat(...parts);
}

const STALE = Buffer.from('stale');
