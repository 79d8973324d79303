/**
 * The general evaluator: cel-js walks the tree, and these hooks correct it where it departs from the specification,
 * charge the budget, and hand whole subtrees to faster closures where there are any.
 */
import { weightOfText } from '../otlp/edit/weight.ts';
import { celJs } from '../util/libraries.ts';
import * as ast from './ast.ts';
import { type Checked, summaryOf } from './check.ts';
import { checkedInt } from './conversions.ts';
import { ExpressionError, fail } from './error.ts';
import { checkLength, type Frame, type Run, runIn, running } from './frame.ts';
import { weighing } from './memory.ts';
import { compare, equals, hasMember, isIn, mapOf, member, optionalMember } from './operators.ts';
import type { Loop, Plan } from './plan.ts';
import { addTimes, isTime } from './time.ts';
import { VARIABLES } from './variables.ts';
import { View } from './views.ts';

const STEPS_PER_FAILURE = 16;

const OPERATORS: Partial<Record<ast.Node['op'], (left: unknown, right: unknown) => unknown>> = {
  '==': equals,
  '!=': (a, b) => !equals(a, b),
  '<': (a, b) => compare(a, b) < 0,
  '<=': (a, b) => compare(a, b) <= 0,
  '>': (a, b) => compare(a, b) > 0,
  '>=': (a, b) => compare(a, b) >= 0,
  in: isIn,
  '[]': member,
  '[?]': optionalMember,
};

const lengthOf = (value: unknown): number =>
  typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;

/** The engine's search is linear for a substring up to about this long, and in the worst case no further. */
const LONGEST_SKIP = 256;

/** The bytes that a call reads. Functions of lists charge for themselves. */
function bytesRead(name: string | undefined, values: unknown[]): number {
  if (name === 'startsWith' || name === 'endsWith') return Math.min(lengthOf(values[0]), lengthOf(values[1]));
  if (name === 'contains' || name === 'indexOf' || name === 'split' || name === 'replace') {
    const [text, part] = values.map(lengthOf);
    return text * Math.ceil(Math.max(1, Math.min(text, part)) / LONGEST_SKIP);
  }
  if (name === 'dyn' || name === 'type' || name === 'of') return 0;
  return values.reduce<number>((sum, value) => sum + lengthOf(value), 0);
}

/** Changes what a node does with its operands once cel-js has evaluated them. */
function correctHandle(node: ast.Node): void {
  const stock = node.handle;
  const name = ast.calleeOf(node);
  if (name) {
    const makesText = node.checkedType.name === 'string';
    node.handle = (values, a, b) => {
      const first = (values as unknown[])[0];
      if (makesText && typeof first === 'string') running().needs(weightOfText(first));
      running().spendBytes(bytesRead(name, values as unknown[]));
      return stock(values, a, b);
    };
  } else if (node.op === '+' || node.op === '-') {
    node.handle = (left, right, a, b) => {
      if (isTime(left) && isTime(right)) return addTimes(left, right, node.op === '+' ? 1n : -1n);
      if (node.op === '+' && Array.isArray(left) && Array.isArray(right)) {
        checkLength(left.length + right.length);
        running().spend(left.length + right.length);
        return left.concat(right);
      }
      running().allowText(lengthOf(left) + lengthOf(right));
      return stock(left, right, a, b);
    };
  } else if (node.op === '/' || node.op === '-_') {
    node.handle = (...operands) => {
      const result = stock(...operands);
      return typeof result === 'bigint' ? checkedInt(result) : result;
    };
  }
}

/** cel-js keeps a loop's last values in the tree, where they would keep the payload alive. */
function forgetting(evaluate: ast.Evaluate, inner: ast.Scope): ast.Evaluate {
  return (evaluator, node, scope) => {
    try {
      return evaluate(evaluator, node, scope);
    } finally {
      inner.iterValue = undefined;
      inner.accuValue = undefined;
    }
  };
}

function meter(step: ast.Node, loop: Loop): void {
  const evaluate = ast.evaluationOf(step);
  step.evaluate = (evaluator, node, scope) => {
    const element = scope.iterValue;
    if (element instanceof View) loop.enter(element.start, element.end);
    else loop.enter(0, 0);
    running().spend(loop.cost(loop.end - loop.start));
    try {
      return evaluate(evaluator, node, scope);
    } catch (error) {
      running().spend(STEPS_PER_FAILURE);
      throw error;
    }
  };
}

function evaluationOf(node: ast.Node, plan: Plan): ast.Evaluate {
  const [first, second] = ast.operandsOf(node);
  const operator = OPERATORS[node.op];
  if (operator) return (evaluator, _, scope) => operator(evaluator.run(first, scope), evaluator.run(second, scope));
  if (node.op === '.' || node.op === '.?') {
    const select = node.op === '.' ? member : optionalMember;
    return (evaluator, _, scope) => select(evaluator.run(first, scope), node.args[1]);
  }
  if (node.op === 'map') {
    return (evaluator, _, scope) =>
      mapOf(node.args.map(([key, value]) => [evaluator.run(key, scope), evaluator.run(value, scope)]));
  }
  if (ast.calleeOf(node) === 'has' && first.op === '.') {
    return (evaluator, _, scope) => hasMember(evaluator.run(first.args[0], scope), first.args[1]);
  }
  if (node.op === 'id' && plan.free.has(node)) {
    const variable = VARIABLES.get(node.args);
    if (variable) return () => variable.read(running());
    if (node.args === 'google') return asMaps(node);
  }
  const loop = ast.comprehensionOf(node);
  if (loop) meter(loop.step, plan.loops.get(node) as Loop);
  const inner = loop?.iterCtx ?? node.meta.macro?.bindCtx;
  if (inner) return forgetting(ast.evaluationOf(node), inner);
  if (!node.meta.macro) correctHandle(node);
  return ast.evaluationOf(node);
}

/** cel-js spells `google.protobuf.Timestamp` as plain objects, and every map here is a `Map`. */
function asMaps({ meta }: ast.Node): ast.Evaluate {
  const { protobuf } = (meta.alternate as ast.Node).args as { protobuf: object };
  const google = new Map([['protobuf', new Map(Object.entries(protobuf))]]);
  return () => google;
}

/** `shortcut` may give a closure for a node, which then stands in for everything below it. */
export function general({ root, plan, run }: Checked, shortcut: (node: ast.Node) => Run | undefined): Run {
  function install(node: ast.Node): void {
    const direct = shortcut(node);
    if (direct) {
      node.evaluate = weighing(() => direct(running()));
      return;
    }
    const operands = ast.operandsOf(node);
    // The field in `has` is never read, and the names that macros introduce have no type.
    for (const operand of ast.calleeOf(node) === 'has' ? ast.operandsOf(operands[0]) : operands) {
      if (operand.checkedType) install(operand);
    }
    const evaluate = evaluationOf(node, plan);
    const compute = (_: Frame, evaluator: ast.Evaluator, scope: ast.Scope): unknown => evaluate(evaluator, node, scope);
    const remembered = plan.remember(node, compute);
    const whole: ast.Evaluate =
      remembered === compute ? evaluate : (evaluator, _, scope) => remembered(running(), evaluator, scope);
    // A literal or a name makes nothing, and a loop's element is counted with its list.
    node.evaluate = operands.length > 0 ? weighing(whole) : whole;
  }
  install(root);
  return (frame) => {
    try {
      frame.held = 0;
      const result = runIn(frame, run);
      // `||`, `&&`, `all` and `exists` can outvote a failure, but not this one.
      frame.spend(0);
      return result;
    } catch (error) {
      frame.spend(0);
      if (error instanceof ExpressionError) throw error;
      if (!(error instanceof celJs().EvaluationError)) return fail('the expression cannot be evaluated');
      return fail(error.code === 'numeric_overflow' ? 'integer overflow' : summaryOf(error));
    }
  };
}
