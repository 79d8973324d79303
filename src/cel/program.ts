import type { Type } from './ast.ts';
import { type Checked, check, type Place, preparePattern } from './check.ts';
import { direct } from './direct/index.ts';
import { ExpressionError } from './error.ts';
import type { Run } from './frame.ts';
import { general } from './general.ts';
import { Plan } from './plan.ts';
import type { Wanted } from './results.ts';
import { DURATION, TIMESTAMP } from './time.ts';
import { keepTree, keptTree } from './trees.ts';

/** A compiled expression. */
export interface Program<T> {
  readonly source: string;
  readonly variables: ReadonlySet<string>;
  readonly type: string;
  readonly plan: Plan;
  /** Throws nothing but `ExpressionError`. */
  readonly run: Run<T>;
}

function nameOf({ kind, name }: Type): string {
  if (name === TIMESTAMP || name === DURATION) return name === TIMESTAMP ? 'timestamp' : 'duration';
  return kind === 'primitive' || kind === 'message' ? name : kind;
}

interface Evaluable extends Omit<Checked, 'run'> {
  readonly evaluate: Run;
}

function fromText(source: string, place: Place): Evaluable {
  const checked = check(source, place);
  const { root, plan } = checked;
  const evaluate = direct(root, plan);
  if (evaluate) keepTree(source, root, plan);
  return { ...checked, evaluate: evaluate ?? general(checked, (node) => direct(node, plan)) };
}

/** The tree may have been checked for another place. */
function fromTree(source: string, place: Place): Evaluable | undefined {
  const root = keptTree(source);
  if (!root) return undefined;
  const plan = new Plan(root);
  const names = Array.from(plan.free, ({ args }) => args as string);
  if (!names.every((name) => place.variables.includes(name))) return undefined;
  for (const node of plan.nodes) preparePattern(node, plan);
  const evaluate = direct(root, plan);
  return evaluate && { root, plan, variables: new Set(names), evaluate };
}

export function compile<T>(source: string, place: Place, wanted: Wanted<T>): Program<T> {
  const { root, plan, variables, evaluate } = fromTree(source, place) ?? fromText(source, place);
  const type = root.checkedType;
  if (!wanted.accepts(type)) {
    const advice = type.name === 'AnyValue' ? ': read one of its fields, such as string_value' : '';
    throw new ExpressionError(`the result must be ${wanted.noun}, and it is ${type.name}${advice}`);
  }
  const run: Run<T> =
    type.name === wanted.exact ? (evaluate as Run<T>) : (frame) => wanted.convert(evaluate(frame), frame, type);
  return { source, variables, type: nameOf(type), plan, run };
}
