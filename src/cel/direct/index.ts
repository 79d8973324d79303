/**
 * Compiles the common shapes of expression to closures over a payload's bytes. Each function here gives nothing for
 * a shape that it does not know, and the general evaluator takes that node.
 *
 * Invariant: a closure gives what the general evaluator would, and fails only on a limit. No shape that can fail on
 * its data is compiled, so `&&`, `||`, `all` and `exists` have no errors to outvote and simply stop early.
 */
import { defaultOf, readScalar } from '../../otlp/objects.ts';
import { calleeOf, type Node, operandsOf } from '../ast.ts';
import { ownValue } from '../attributes.ts';
import type { Run } from '../frame.ts';
import type { Loop, Plan } from '../plan.ts';
import type { Regex } from '../regex.ts';
import { patternKey } from '../strings.ts';
import { DataPoint, scalarValue, viewOf } from '../views.ts';
import { COMPARISONS, type Comparison, literalNumber, MIRRORED, numberAt } from './numbers.ts';
import { attributeOf, entryOf, first, listOf, locateOf, type Path, pathOf } from './paths.ts';
import { findField, MISSING, sameBytes } from './search.ts';
import { equalTo, lengthOf, oneOf, SEARCHES, type Text, textOf } from './texts.ts';

type Test = Run<boolean>;

const literalText = (node: Node | undefined): string | undefined =>
  node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;

const not = (test: Test | undefined): Test | undefined => test && ((frame) => !test(frame));
const text = (node: Node, plan: Plan): Text | undefined => textOf(node, plan, testOf);

/** A closure that gives the node's CEL value. */
export function direct(node: Node, plan: Plan): Run | undefined {
  if (node.op === 'value') return () => node.args;
  if (node.checkedType.name === 'bool') return testOf(node, plan);
  if (node.checkedType.name === 'string') return text(node, plan)?.read;
  const read = readerOf(node, plan);
  return read && plan.remember(node, read);
}

function readerOf(node: Node, plan: Plan): Run | undefined {
  if (calleeOf(node) === 'attr') {
    const value = attributeOf(operandsOf(node), plan);
    return value && ((frame) => ownValue(frame, value(frame), frame.end));
  }
  if (calleeOf(node) === 'size') {
    const size = numberOf(node, plan);
    return size && ((frame) => BigInt(size(frame)));
  }
  const field = pathOf(node, plan)?.field;
  const locate = field && locateOf(node, plan);
  if (!locate) return undefined;
  const { message } = field;
  if (message) return (frame) => viewOf(message, frame, locate(frame), frame.end);
  return (frame) => {
    const start = locate(frame);
    frame.spendBytes(frame.end - start);
    return scalarValue(field, start < 0 ? defaultOf(field) : readScalar(field, frame.bytes, start, frame.end));
  };
}

function numberOf(node: Node, plan: Plan): Run<number> | undefined {
  if (calleeOf(node) === 'size') {
    const size = sizeOf(operandsOf(node)[0], plan);
    return size && plan.remember(node, size);
  }
  const field = /^(int|uint|double|bool)$/.test(node.checkedType.name) ? pathOf(node, plan)?.field : undefined;
  const locate = field && locateOf(node, plan);
  return locate && numberAt(field, locate);
}

function sizeOf(node: Node, plan: Plan): Run<number> | undefined {
  const string = text(node, plan);
  if (string) return lengthOf(string);
  const list = listOf(node, plan);
  if (list) return counting(list, undefined, () => true, Infinity);
  const locate = node.checkedType.name === 'bytes' ? locateOf(node, plan) : undefined;
  return (
    locate &&
    ((frame) => {
      const start = locate(frame);
      return frame.end - start;
    })
  );
}

function testOf(node: Node, plan: Plan): Test | undefined {
  const test = node.checkedType.name === 'bool' ? buildTest(node, plan) : undefined;
  return test && plan.remember(node, test);
}

function buildTest(node: Node, plan: Plan): Test | undefined {
  const [left, right] = operandsOf(node);
  switch (node.op) {
    case 'value':
      return () => node.args as boolean;
    case '.': {
      const flag = numberOf(node, plan);
      return flag && ((frame) => flag(frame) !== 0);
    }
    case '!_':
      return not(testOf(left, plan));
    case '&&':
    case '||':
    case '?:':
      return logic(node, plan);
    case '==':
      return equality(left, right, plan);
    case '!=':
      return not(equality(left, right, plan));
    case '<':
    case '<=':
    case '>':
    case '>=':
      return comparison(node.op, left, right, plan);
    case 'in':
      return right.op === 'list' ? membership(left, right.args, plan) : undefined;
    default:
      return call(node, plan);
  }
}

function logic(node: Node, plan: Plan): Test | undefined {
  const tests = operandsOf(node).map((operand) => testOf(operand, plan));
  if (!tests.every((test) => test !== undefined)) return undefined;
  const [a, b, c] = tests;
  if (node.op === '&&') return (frame) => a(frame) && b(frame);
  return node.op === '||' ? (frame) => a(frame) || b(frame) : (frame) => (a(frame) ? b(frame) : c(frame));
}

function comparison(op: Comparison, left: Node, right: Node, plan: Plan): Test | undefined {
  const literal = literalNumber(right);
  if (literal === undefined) {
    return literalNumber(left) === undefined ? undefined : comparison(MIRRORED[op], right, left, plan);
  }
  const value = numberOf(left, plan);
  return value && COMPARISONS[op](value, literal);
}

function equality(left: Node, right: Node, plan: Plan): Test | undefined {
  if (left.op === 'value' && right.op !== 'value') return equality(right, left, plan);
  const { name } = left.checkedType;
  if (name === 'bool') {
    const a = testOf(left, plan);
    const b = a && testOf(right, plan);
    return b && ((frame) => a(frame) === b(frame));
  }
  if (right.op === 'value' && right.args instanceof Uint8Array) {
    const bytes = right.args;
    const locate = locateOf(left, plan);
    return (
      locate &&
      ((frame) => {
        const start = locate(frame);
        return frame.end - start === bytes.length && sameBytes(frame.bytes, start, bytes);
      })
    );
  }
  if (name !== 'string') return comparison('==', left, right, plan);
  const a = text(left, plan);
  const literal = literalText(right);
  if (literal !== undefined) return a && equalTo(a, literal);
  const b = a && text(right, plan);
  return (
    b &&
    ((frame) => {
      const [one, other] = [a.read(frame), b.read(frame)];
      if (one.length === other.length) frame.spendBytes(one.length);
      return one === other;
    })
  );
}

function membership(left: Node, elements: Node[], plan: Plan): Test | undefined {
  const strings = elements.map(literalText);
  if (strings.every((one) => one !== undefined)) {
    const subject = text(left, plan);
    return subject && oneOf(subject, strings);
  }
  const numbers = new Set(elements.map(literalNumber));
  const value = numbers.has(undefined) || left.checkedType.name === 'bool' ? undefined : numberOf(left, plan);
  return value && ((frame) => numbers.has(value(frame)));
}

function call(node: Node, plan: Plan): Test | undefined {
  const name = calleeOf(node);
  const [subject, argument] = operandsOf(node);
  if (name === 'has') return presence(subject, plan);
  if (name === 'all' || name === 'exists' || name === 'exists_one') return quantifier(name, node, plan);
  if (name === 'has_attr') {
    const entry = entryOf(subject, argument, plan);
    return entry && ((frame) => entry(frame) !== MISSING);
  }
  const literal = literalText(argument);
  if (name === undefined || literal === undefined) return undefined;
  const string = text(subject, plan);
  if (!string || name !== 'matches') return string && SEARCHES[name]?.(string, literal);
  const regex = plan.prepared.get(patternKey(literal)) as Regex;
  return (frame) => {
    const value = string.read(frame);
    frame.spend(value.length);
    return regex.test(value);
  };
}

function presence(node: Node, plan: Plan): Test | undefined {
  const path = pathOf(node, plan);
  if (!path || (path.field.repeated && !listOf(node, plan))) return undefined;
  const { field } = path;
  // A histogram's sum has presence and a summary's has none.
  if (field === DataPoint.byName.get('sum')) return undefined;
  const locate = first(path);
  if (field.presence || field.repeated) return (frame) => locate(frame) !== MISSING;
  if (field.kind === 'string' || field.kind === 'bytes') return (frame) => locate(frame) !== frame.end;
  const value = numberAt(field, locate);
  return (frame) => !Object.is(value(frame), 0);
}

/** Counts the elements that pass `test`, up to `enough`. */
function counting({ holder, number }: Path, loop: Loop | undefined, test: Test, enough: number): Run<number> {
  return (frame) => {
    let at = holder(frame);
    const { end } = frame;
    const field = number(frame);
    let count = 0;
    while (count < enough) {
      const start = findField(frame, at, end, field);
      if (start === MISSING) break;
      at = frame.end;
      frame.spend(1);
      loop?.enter(start, at);
      if (test(frame)) count++;
    }
    return count;
  };
}

const conjunctsOf = (node: Node): Node[] => (node.op === '&&' ? node.args.flatMap(conjunctsOf) : [node]);

/** The other side of `a.key == …`, where `a` is the loop's variable. */
function keyIn(node: Node, loop: Loop, plan: Plan): Node | undefined {
  if (node.op !== '==') return undefined;
  const isKey = (side: Node): boolean =>
    side.op === '.' && side.args[1] === 'key' && side.args[0].op === 'id' && plan.loops.get(side.args[0]) === loop;
  return isKey(node.args[0]) ? node.args[1] : isKey(node.args[1]) ? node.args[0] : undefined;
}

/** Keys are unique, so `exists(a, a.key == 'k' && rest)` is one lookup, and `rest` on what it finds. */
function lookup(list: Node, body: Node, loop: Loop, plan: Plan): Test | undefined {
  const conjuncts = conjunctsOf(body);
  const keyed = conjuncts.find((one) => literalText(keyIn(one, loop, plan)) !== undefined);
  const entry = keyed && entryOf(list, keyIn(keyed, loop, plan) as Node, plan);
  if (!entry) return undefined;
  const rest = conjuncts.filter((one) => one !== keyed).map((one) => testOf(one, plan));
  if (!rest.every((test) => test !== undefined)) return undefined;
  const passes = rest.length === 0 ? () => true : rest.reduce((a, b) => (frame) => a(frame) && b(frame));
  return (frame) => {
    const start = entry(frame);
    if (start === MISSING) return false;
    loop.enter(start, frame.end);
    return passes(frame);
  };
}

function quantifier(name: 'all' | 'exists' | 'exists_one', node: Node, plan: Plan): Test | undefined {
  const [range, , body] = operandsOf(node);
  const list = listOf(range, plan);
  const loop = plan.loops.get(node);
  if (!list || !loop) return undefined;
  const found = name === 'all' ? undefined : lookup(range, body, loop, plan);
  if (found) return found;
  const test = name === 'all' ? not(testOf(body, plan)) : testOf(body, plan);
  if (!test) return undefined;
  const count = counting(list, loop, test, name === 'exists_one' ? 2 : 1);
  const wanted = name === 'all' ? 0 : 1;
  return (frame) => count(frame) === wanted;
}
