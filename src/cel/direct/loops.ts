/** `all`, `exists` and `exists_one`. */
import { type Node, operandsOf } from '../ast.ts';
import type { Run } from '../frame.ts';
import type { Loop, Plan } from '../plan.ts';
import { entryOf, fused, listOf, type Path } from './paths.ts';
import { findField, MISSING } from './search.ts';
import { not, type Test, type TestOf } from './tests.ts';

/** Counts the elements that pass `test`, up to `enough`. */
export function counting({ holder, number }: Path, loop: Loop | undefined, test: Test, enough: number): Run<number> {
  return (frame) => {
    let at = holder(frame);
    const { end } = frame;
    const field = number(frame);
    let count = 0;
    while (count < enough) {
      const start = findField(frame, at, end, field);
      if (start === MISSING) break;
      at = frame.end;
      frame.spend(loop?.cost(at - start) ?? 1);
      loop?.enter(start, at);
      if (test(frame)) count++;
    }
    return count;
  };
}

const conjunctsOf = (node: Node): Node[] => (node.op === '&&' ? node.args.flatMap(conjunctsOf) : [node]);

/** Whether the node is the loop's variable followed by these fields. */
function selects(node: Node, fields: readonly string[], loop: Loop, plan: Plan): boolean {
  if (fields.length === 0) return node.op === 'id' && plan.loops.get(node) === loop;
  return node.op === '.' && node.args[1] === fields.at(-1) && selects(node.args[0], fields.slice(0, -1), loop, plan);
}

/** The literal in `a.fields == 'literal'`, written either way round. */
function comparedWith(node: Node, fields: readonly string[], loop: Loop, plan: Plan): Node | undefined {
  if (node.op !== '==' || !node.args.some((side) => selects(side, fields, loop, plan))) return undefined;
  return node.args.find((side) => plan.literalOf(side) !== undefined);
}

/** Keys are unique, so `exists(a, a.key == 'k' && rest)` is one lookup, and `rest` on what it finds. */
function lookup(list: Node, body: Node, loop: Loop, plan: Plan, testOf: TestOf): Test | undefined {
  const conjuncts = conjunctsOf(body);
  const keys = conjuncts.map((one) => comparedWith(one, ['key'], loop, plan));
  const keyed = keys.findIndex((key) => key !== undefined);
  const key = keys[keyed];
  const entry = key && entryOf(list, key, plan);
  if (!entry) return undefined;
  const rest = conjuncts.toSpliced(keyed, 1);
  const tests = rest.map((one) => testOf(one, plan));
  if (!tests.every((test) => test !== undefined)) return undefined;
  const passes = tests.length === 0 ? () => true : tests.reduce((a, b) => (frame) => a(frame) && b(frame));
  const test: Test = (frame) => {
    const start = entry(frame);
    if (start === MISSING) return false;
    loop.enter(start, frame.end);
    return passes(frame);
  };
  const value = rest.length === 1 ? comparedWith(rest[0], ['value', 'string_value'], loop, plan) : undefined;
  return value ? fused(test, list, key, plan.literalOf(value) as string, plan) : test;
}

/** `['a', 'b'].exists(x, …)` is its body once for each literal, so that `x` counts as one. */
function unrolled(elements: Node[], body: Node, loop: Loop, plan: Plan, testOf: TestOf): Test[] | undefined {
  for (let outer = loop.outer; outer; outer = outer.outer) if (outer.literal !== undefined) return undefined;
  const tests: Test[] = [];
  for (const element of elements) {
    loop.literal = plan.literalOf(element);
    const test = loop.literal === undefined ? undefined : testOf(body, plan);
    loop.literal = undefined;
    if (!test) return undefined;
    tests.push(test);
  }
  return tests;
}

function countingTests(tests: Test[], loop: Loop, enough: number): Run<number> {
  return (frame) => {
    let count = 0;
    for (let i = 0; i < tests.length && count < enough; i++) {
      frame.spend(loop.cost(0));
      loop.enter(0, 0);
      if (tests[i](frame)) count++;
    }
    return count;
  };
}

/** `all` holds when no element fails, so each of the three is a count that stops early. */
export function quantifier(
  name: 'all' | 'exists' | 'exists_one',
  node: Node,
  plan: Plan,
  testOf: TestOf,
): Test | undefined {
  const [range, , body] = operandsOf(node);
  const loop = plan.loops.get(node) as Loop;
  const found = name === 'all' ? undefined : lookup(range, body, loop, plan, testOf);
  if (found) return found;
  const counted: TestOf = name === 'all' ? (part) => not(testOf(part, plan)) : testOf;
  const enough = name === 'exists_one' ? 2 : 1;
  let count: Run<number> | undefined;
  if (range.op === 'list') {
    const tests = unrolled(range.args, body, loop, plan, counted);
    count = tests && countingTests(tests, loop, enough);
  } else {
    const list = listOf(range, plan);
    const test = list && counted(body, plan);
    count = test && counting(list, loop, test, enough);
  }
  const wanted = name === 'all' ? 0 : 1;
  return count && ((frame) => count(frame) === wanted);
}
