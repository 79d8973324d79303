/** Where the message, list or field that a node names is in the payload's bytes. */
import { type Field, KeyValue, LogRecord, type MessageType } from '../../otlp/schema.ts';
import { LENGTH, wireTypeOf } from '../../otlp/wire.ts';
import type { Node } from '../ast.ts';
import { messageNamed } from '../environment.ts';
import type { Run } from '../frame.ts';
import type { Plan } from '../plan.ts';
import { type Locate, locateRecord, VARIABLES } from '../variables.ts';
import { DataPoint } from '../views.ts';
import { findField } from './search.ts';

/** A field of a message that can be located. */
export interface Path {
  readonly field: Field;
  readonly holder: Locate;
  /** The field's number, which for a record can depend on its type. 0 when this record has no such field. */
  readonly number: Run<number>;
}

const encoder = new TextEncoder();
export const utf8 = (text: string): Uint8Array => encoder.encode(text);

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
  const type = messageNamed(outer.checkedType.name);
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
    if (!loop || !messageNamed(node.checkedType.name)) return undefined;
    return (frame) => {
      frame.end = loop.end;
      return loop.start;
    };
  }
  const path = pathOf(node, plan);
  return path && !path.field.repeated ? plan.remember(node, first(path)) : undefined;
}

/** The `KeyValue` with a literal key, in the list that `node` names. */
export function entryOf(node: Node, key: Node, plan: Plan): Locate | undefined {
  const list = listOf(node, plan);
  if (list?.field.message !== KeyValue || key.op !== 'value' || typeof key.args !== 'string') return undefined;
  return plan.remember(node, first(list, utf8(key.args)));
}

const VALUE = 2;

/** The `AnyValue` that `list.attr('key')` or `list.get_attr('key')` reads. */
export function attributeOf([list, key]: Node[], plan: Plan): Locate | undefined {
  const entry = entryOf(list, key, plan);
  return entry && ((frame) => findField(frame, entry(frame), frame.end, VALUE));
}
