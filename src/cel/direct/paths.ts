/** Where the message, list or field that a node names is in the payload's bytes. */
import { type Field, KeyValue, LogRecord, type MessageType } from '../../otlp/schema.ts';
import { LENGTH, wireTypeOf } from '../../otlp/wire.ts';
import type { Node } from '../ast.ts';
import { asNumber, ownValue } from '../attributes.ts';
import type { Frame, Run } from '../frame.ts';
import type { Plan } from '../plan.ts';
import { type Locate, locateRecord, MESSAGES, VARIABLES } from '../variables.ts';
import { DataPoint } from '../views.ts';
import { findRecordAttribute, recordAttributeIs } from './record-attributes.ts';
import { findField, findStringValue, utf8, VALUE } from './search.ts';
import type { Test } from './tests.ts';

/** A field of a message that can be located. */
export interface Path {
  readonly field: Field;
  readonly holder: Locate;
  /** The field's number, which for a record can depend on its type. 0 when this record has no such field. */
  readonly number: Run<number>;
}

function numberInRecord(name: string): Run<number> {
  let type: MessageType | undefined;
  let number = 0;
  return ({ cursor }) => {
    if (cursor.type !== type) {
      type = cursor.type;
      number = type.byName.get(name)?.number ?? 0;
    }
    return number;
  };
}

export function pathOf(node: Node, plan: Plan): Path | undefined {
  if (node.op === 'id' && node.args === 'attributes' && plan.free.has(node)) {
    return { field: LogRecord.byName.get(node.args) as Field, holder: locateRecord, number: numberInRecord(node.args) };
  }
  if (node.op !== '.') return undefined;
  const [outer, name] = node.args;
  const type = MESSAGES.get(outer.checkedType.name);
  const holder = type && locateOf(outer, plan);
  if (!holder) return undefined;
  const field = type.byName.get(name) as Field;
  const { number } = field;
  return { field, holder, number: type === DataPoint ? numberInRecord(name) : () => number };
}

/** A list whose elements are each a range: of messages or of strings. */
export function listOf(node: Node, plan: Plan): Path | undefined {
  const path = pathOf(node, plan);
  return path?.field.repeated && wireTypeOf(path.field) === LENGTH ? path : undefined;
}

/** The field's first occurrence, or in a list of attributes the one with `key`. */
export function first({ holder, number }: Path, key?: Uint8Array): Locate {
  if (holder === locateRecord)
    return (frame) => findField(frame, frame.cursor.start, frame.cursor.end, number(frame), key);
  return (frame) => findField(frame, holder(frame), frame.end, number(frame), key);
}

/** A message, or the value of a singular field. */
export function locateOf(node: Node, plan: Plan): Locate | undefined {
  if (node.op === 'id') {
    if (plan.free.has(node)) return VARIABLES.get(node.args)?.locate;
    const loop = plan.loops.get(node);
    if (!loop || !MESSAGES.has(node.checkedType.name)) return undefined;
    return (frame) => {
      frame.end = loop.end;
      return loop.start;
    };
  }
  const entry = entryAround(node, plan);
  if (entry) return plan.remember(node, (frame) => findStringValue(frame, entry(frame), frame.end));
  const path = pathOf(node, plan);
  return path && !path.field.repeated ? plan.remember(node, first(path)) : undefined;
}

/** The `a` of `a.value.string_value`. */
function entryAround(node: Node, plan: Plan): Locate | undefined {
  const value = node.op === '.' && node.args[1] === 'string_value' ? node.args[0] : undefined;
  return value?.op === '.' && value.args[0].checkedType.name === KeyValue.name
    ? locateOf(value.args[0], plan)
    : undefined;
}

/** The `KeyValue` with a literal key, in the list that `node` names. */
export function entryOf(node: Node, key: Node, plan: Plan): Locate | undefined {
  const list = listOf(node, plan);
  const text = plan.literalOf(key);
  if (list?.field.message !== KeyValue || text === undefined) return undefined;
  const bytes = utf8(text);
  return plan.remember(
    node,
    list.holder === locateRecord ? (frame) => findRecordAttribute(frame, bytes) : first(list, bytes),
  );
}

/** `test` says whether the list has `key` with the string `literal`. Gives a faster one for a record's own list. */
export function fused(test: Test, list: Node, key: Node, literal: string, plan: Plan): Test {
  if (listOf(list, plan)?.holder !== locateRecord) return test;
  return recordAttributeIs(plan.literalOf(key) as string, literal, test);
}

/** The value of the `KeyValue` that starts at `entry` and ends at `frame.end`, in its own type. */
export const valueIn = (frame: Frame, entry: number): unknown =>
  ownValue(frame, findField(frame, entry, frame.end, VALUE), frame.end);

/** The same value as a double, or NaN. */
export const numberIn = (frame: Frame, entry: number): number =>
  asNumber(frame.bytes, findField(frame, entry, frame.end, VALUE), frame.end);
