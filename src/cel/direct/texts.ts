/** Strings, and tests of them against literals that run on the bytes. */
import { LENGTH, readString, tagOf } from '../../otlp/wire.ts';
import { calleeOf, type Node, operandsOf } from '../ast.ts';
import { asText, ownValue } from '../attributes.ts';
import type { Frame, Run } from '../frame.ts';
import type { Plan } from '../plan.ts';
import { type Locate, requestOf, VARIABLES } from '../variables.ts';
import { attributeOf, locateOf, utf8 } from './paths.ts';
import { countCodePoints, findField, sameBytes, searchFor } from './search.ts';

/** What locating a text gives when it is not in the payload as such: an attribute of another type, for one. */
const NOT_STORED = -2;

export interface Text {
  readonly locate: Locate;
  readonly read: Run<string>;
}

const computed = (read: Run<string>): Text => ({ locate: () => NOT_STORED, read });

function decode(frame: Frame, start: number): string {
  frame.spendBytes(frame.end - start);
  return start === frame.end ? '' : readString(frame.bytes, start, frame.end);
}

const STRING_VALUE = 1;
const STRING_VALUE_TAG = tagOf(STRING_VALUE, LENGTH);

function stringIn(frame: Frame, start: number): number {
  if (start === frame.end) return start;
  return frame.bytes[start] === STRING_VALUE_TAG ? findField(frame, start, frame.end, STRING_VALUE) : NOT_STORED;
}

function attributeText(value: Locate): Text {
  return {
    locate: (frame) => stringIn(frame, value(frame)),
    read(frame) {
      const start = value(frame);
      const at = stringIn(frame, start);
      return at === NOT_STORED ? asText(ownValue(frame, start, frame.end)) : decode(frame, at);
    },
  };
}

function concatenation({ read: left }: Text, { read: right }: Text): Text {
  return computed((frame) => {
    const head = left(frame);
    const tail = right(frame);
    frame.allowText(head.length + tail.length);
    return head + tail;
  });
}

type Choose = (node: Node, plan: Plan) => Run<boolean> | undefined;

function build(node: Node, plan: Plan, testOf: Choose): Text | undefined {
  const operands = operandsOf(node);
  if (node.op === 'value') return computed(() => node.args as string);
  if (node.op === 'id') {
    return plan.free.has(node) ? computed(VARIABLES.get(node.args)?.read as Run<string>) : undefined;
  }
  if (node.op === '.' && operands[0].args === 'request' && plan.free.has(operands[0])) {
    const name = node.args[1] as 'key';
    return computed((frame) => requestOf(frame)[name]);
  }
  if (node.op === '+' || node.op === '?:') {
    const [left, right] = operands.slice(-2).map((operand) => textOf(operand, plan, testOf));
    if (!left || !right) return undefined;
    if (node.op === '+') return concatenation(left, right);
    const condition = testOf(operands[0], plan);
    return condition && computed((frame) => (condition(frame) ? left : right).read(frame));
  }
  if (calleeOf(node) === 'get_attr') {
    const value = attributeOf(operands, plan);
    return value && attributeText(value);
  }
  const locate = locateOf(node, plan);
  return locate && { locate, read: (frame) => decode(frame, locate(frame)) };
}

/** `testOf` compiles the condition of a `?:`. */
export function textOf(node: Node, plan: Plan, testOf: Choose): Text | undefined {
  const text = node.checkedType.name === 'string' ? build(node, plan, testOf) : undefined;
  return text && { locate: plan.remember(node, text.locate), read: plan.remember(node, text.read) };
}

export function equalTo({ locate, read }: Text, literal: string): Run<boolean> {
  const bytes = utf8(literal);
  return (frame) => {
    const start = locate(frame);
    if (start === NOT_STORED) return read(frame) === literal;
    return frame.end - start === bytes.length && sameBytes(frame.bytes, start, bytes);
  };
}

/** With more literals of one length than this, decoding and hashing beats comparing each. */
const FEW = 12;

export function oneOf({ locate, read }: Text, literals: string[]): Run<boolean> {
  const set = new Set(literals);
  const byLength = new Map<number, Uint8Array[]>();
  for (const bytes of literals.map(utf8)) byLength.set(bytes.length, [...(byLength.get(bytes.length) ?? []), bytes]);
  return (frame) => {
    const start = locate(frame);
    if (start === NOT_STORED) return set.has(read(frame));
    const candidates = byLength.get(frame.end - start);
    if (candidates === undefined) return false;
    if (candidates.length > FEW) return set.has(read(frame));
    for (const candidate of candidates) if (sameBytes(frame.bytes, start, candidate)) return true;
    return false;
  };
}

/** In UTF-8 no character's bytes occur inside another's, so searching bytes is searching characters. */
export const SEARCHES: Readonly<Record<string, (text: Text, literal: string) => Run<boolean>>> = {
  startsWith({ locate, read }, literal) {
    const bytes = utf8(literal);
    return (frame) => {
      const start = locate(frame);
      if (start === NOT_STORED) return read(frame).startsWith(literal);
      return frame.end - start >= bytes.length && sameBytes(frame.bytes, start, bytes);
    };
  },
  endsWith({ locate, read }, literal) {
    const bytes = utf8(literal);
    return (frame) => {
      const start = locate(frame);
      if (start === NOT_STORED) return read(frame).endsWith(literal);
      return frame.end - start >= bytes.length && sameBytes(frame.bytes, frame.end - bytes.length, bytes);
    };
  },
  contains({ locate, read }, literal) {
    if (literal === '') return () => true;
    const search = searchFor(utf8(literal));
    return (frame) => {
      const start = locate(frame);
      if (start === NOT_STORED) return paidFor(frame, read(frame)).includes(literal);
      frame.spendBytes(frame.end - start);
      return search(frame.bytes, start, frame.end);
    };
  },
};

function paidFor(frame: Frame, text: string): string {
  frame.spendBytes(text.length);
  return text;
}

export function lengthOf({ locate, read }: Text): Run<number> {
  return (frame) => {
    const start = locate(frame);
    if (start === NOT_STORED) {
      const bytes = utf8(paidFor(frame, read(frame)));
      return countCodePoints(bytes, 0, bytes.length);
    }
    frame.spendBytes(frame.end - start);
    return countCodePoints(frame.bytes, start, frame.end);
  };
}
