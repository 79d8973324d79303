import type { Type } from './ast.ts';
import { check, type Place } from './check.ts';
import { direct } from './direct/index.ts';
import { ExpressionError } from './error.ts';
import type { Run } from './frame.ts';
import { general } from './general.ts';
import type { Plan } from './plan.ts';
import type { Wanted } from './results.ts';
import { DURATION, TIMESTAMP } from './time.ts';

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

export function compile<T>(source: string, place: Place, wanted: Wanted<T>): Program<T> {
  const checked = check(source, place);
  const { root, plan, variables } = checked;
  const type = root.checkedType;
  if (!wanted.accepts(type)) {
    const advice = type.name === 'AnyValue' ? ': read one of its fields, such as string_value' : '';
    throw new ExpressionError(`the result must be ${wanted.noun}, and it is ${type.name}${advice}`);
  }
  const evaluate = direct(root, plan) ?? general(checked, (node) => direct(node, plan));
  const run: Run<T> =
    type.name === wanted.exact ? (evaluate as Run<T>) : (frame) => wanted.convert(evaluate(frame), frame, type);
  return { source, variables, type: nameOf(type), plan, run };
}
