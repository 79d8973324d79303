/** Strings, and tests of them against literals that run on the bytes. */
import { readString } from '../../otlp/wire.ts';
import { calleeOf, type Node, operandsOf } from '../ast.ts';
import { asText } from '../attributes.ts';
import type { Frame, Run } from '../frame.ts';
import type { Plan } from '../plan.ts';
import { type Locate, requestOf, VARIABLES } from '../variables.ts';
import { entryOf, locateOf, valueIn } from './paths.ts';
import { countCodePoints, findStringValue, MISSING, sameBytes, searchFor, utf8 } from './search.ts';
import type { Test, TestOf } from './tests.ts';

/** What locating a text gives when it is not in the payload as such: an attribute of another type, for one. */
const NOT_STORED = -2;

export interface Text {
  readonly locate: Locate;
  readonly read: Run<string>;
}

const computed = (read: Run<string>): Text => ({ locate: () => NOT_STORED, read });

function decode(frame: Frame, start: number): string {
  frame.spendBytes(frame.end - start);
  frame.needs(frame.end - start);
  return start === frame.end ? '' : readString(frame.bytes, start, frame.end);
}

function attributeText(entry: Locate): Text {
  const locate: Locate = (frame) => {
    const start = entry(frame);
    if (start === MISSING) return start;
    const at = findStringValue(frame, start, frame.end);
    return at === MISSING ? NOT_STORED : at;
  };
  return {
    locate,
    read(frame) {
      const at = locate(frame);
      return at === NOT_STORED ? asText(valueIn(frame, entry(frame))) : decode(frame, at);
    },
  };
}

function concatenation({ read: left }: Text, { read: right }: Text): Text {
  return computed((frame) => {
    const head = left(frame);
    const tail = right(frame);
    frame.allowText(head.length + tail.length);
    // Nothing has counted the two parts, which are held until the whole is.
    frame.needs(4 * (head.length + tail.length));
    return head + tail;
  });
}

function build(node: Node, plan: Plan, testOf: TestOf): Text | undefined {
  const operands = operandsOf(node);
  const literal = plan.literalOf(node);
  if (literal !== undefined) return computed(() => literal);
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
    const entry = entryOf(operands[0], operands[1], plan);
    return entry && attributeText(entry);
  }
  const locate = locateOf(node, plan);
  return locate && { locate, read: (frame) => decode(frame, locate(frame)) };
}

/** `testOf` compiles the condition of a `?:`. */
export function textOf(node: Node, plan: Plan, testOf: TestOf): Text | undefined {
  const text = node.checkedType.name === 'string' ? build(node, plan, testOf) : undefined;
  return text && { locate: plan.remember(node, text.locate), read: plan.remember(node, text.read) };
}

export function equalTo({ locate, read }: Text, literal: string): Test {
  const bytes = utf8(literal);
  return (frame) => {
    const start = locate(frame);
    if (start === NOT_STORED) return read(frame) === literal;
    return frame.end - start === bytes.length && sameBytes(frame.bytes, start, bytes);
  };
}

export function sameText(left: Text, right: Text): Test {
  return (frame) => {
    const a = left.locate(frame);
    const length = frame.end - a;
    const b = right.locate(frame);
    if (a === NOT_STORED || b === NOT_STORED) {
      const [one, other] = [left.read(frame), right.read(frame)];
      return one.length === other.length && paidFor(frame, one) === other;
    }
    if (frame.end - b !== length) return false;
    frame.spendBytes(length);
    const { bytes } = frame;
    for (let i = length - 1; i >= 0; i--) if (bytes[a + i] !== bytes[b + i]) return false;
    return true;
  };
}

/** With more literals of one length than this, decoding and hashing beats comparing each. */
const FEW = 12;

export function oneOf({ locate, read }: Text, literals: string[]): Test {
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
export const SEARCHES: Readonly<Record<string, (text: Text, literal: string) => Test>> = {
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
