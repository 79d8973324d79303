/** From text to a tree that cel-js has parsed and type-checked, or to an error that says what to change. */
import { celJs } from '../util/libraries.ts';
import { calleeOf, type Node, OWN, operandsOf } from './ast.ts';
import { declareFunction, declareVariable, environment } from './environment.ts';
import { ExpressionError, Mistake } from './error.ts';
import { functionNames, STOCK_FUNCTIONS } from './library.ts';
import { respellLiterals } from './literals.ts';
import { didYouMean } from './near-miss.ts';
import { Plan } from './plan.ts';
import { compileRegex } from './regex.ts';
import { patternKey } from './strings.ts';
import { parseDuration, parseTimestamp } from './time.ts';
import { compileLayout } from './time-layout.ts';
import { adviseOn, TYPE_RULES } from './type-rules.ts';
import { VARIABLES } from './variables.ts';

/** The variables that an expression may use where it stands. */
export interface Place {
  readonly variables: readonly string[];
  /** What to do about a variable that exists only elsewhere. */
  readonly advise?: (variable: string) => string | undefined;
}

export interface Checked {
  readonly root: Node;
  readonly plan: Plan;
  readonly variables: ReadonlySet<string>;
  /** Evaluates the tree with cel-js. */
  readonly run: () => unknown;
}

export function check(source: string, place: Place): Checked {
  if (source.trim() === '') throw new ExpressionError('the expression is empty');
  const text = respellLiterals(source);
  try {
    const run = environment().parse(text);
    const root = run.ast as unknown as Node;
    const plan = new Plan(root);
    const variables = new Set(
      [...plan.free].filter((name) => isVariable(name, place)).map((name) => name.args as string),
    );
    const negated = new Set(plan.nodes.filter((node) => node.op === '-_').flatMap(operandsOf));
    for (const node of plan.nodes) prepare(node, plan, negated.has(node));
    const { error } = run.check();
    if (error) throw error;
    return { root, plan, variables, run };
  } catch (error) {
    throw asMistake(error, text).in(text);
  }
}

/** False for the names that cel-js brings, such as `int` and `optional`. */
function isVariable({ args, start }: Node, { variables, advise }: Place): boolean {
  const name = args as string;
  const variable = VARIABLES.get(name);
  const available = `the variables here are ${variables.join(', ')}`;
  if (!variable) {
    if (environment().hasVariable(name)) return false;
    const holder = variables.find((one) => VARIABLES.get(one)?.locate && VARIABLES.get(one)?.message?.byName.has(name));
    const advice = holder ? `did you mean '${holder}.${name}'?` : didYouMean(name, variables);
    throw new Mistake(`unknown variable '${name}'`, start, advice ?? available);
  }
  if (!variables.includes(name)) throw new Mistake(`'${name}' is not available`, start, advise?.(name) ?? available);
  declareVariable(name, variable);
  return true;
}

function prepare(node: Node, plan: Plan, negated: boolean): void {
  if (node.op === 'call' || node.op === 'rcall') prepareCall(node, plan);
  else if (node.op === 'value' && typeof node.args === 'bigint') {
    if (node.args - (negated ? 1n : 0n) >= 2n ** 63n) throw new Mistake('the integer is too large', node.start);
  }
  const stricter = TYPE_RULES[node.op];
  if (stricter) node.meta.check = stricter(node.meta.check);
}

function prepareCall(node: Node & { op: 'call' | 'rcall' }, plan: Plan): void {
  const [name] = node.args;
  const [first, second] = operandsOf(node);
  if (!functionNames().has(name)) {
    const at = node.op === 'rcall' ? first.end + 1 : node.start;
    throw new Mistake(`unknown function '${name}'`, at, didYouMean(name, functionNames()));
  }
  if (!STOCK_FUNCTIONS.has(name)) node.args[0] = declareFunction(name);
  if (name === 'has' && node.meta.macro) {
    if (first.op !== '.')
      throw new Mistake('has() takes a field', first.start, "for a key, write 'key' in a map or has_attr('key')");
    // The macro of cel-js does not look at field names.
    node.meta.macro.typeCheck = (checker, _, scope) => checker.check(first, scope) && checker.getType('bool');
  }
  if (name === 'timestamp') tryLiteral(first, parseTimestamp);
  if (name === 'duration') tryLiteral(first, parseDuration);
  if (name === 'parse_time') tryLiteral(second, compileLayout);
  preparePattern(node, plan);
}

/** Compiles the pattern of a call, where it is a literal. */
export function preparePattern(node: Node, plan: Plan): void {
  const name = calleeOf(node);
  if (name !== 'matches' && name !== 'replace_pattern' && name !== 'extract') return;
  const [, pattern, replacement] = operandsOf(node);
  const regex = tryLiteral(pattern, compileRegex);
  if (!regex) return;
  plan.prepared.set(patternKey(pattern.args as string), regex);
  if (name === 'extract' && regex.unknownGroupIn('$1'))
    throw new Mistake('the pattern has no group', pattern.start, 'put parentheses around the part to extract');
  const group = tryLiteral(replacement, (text) => regex.unknownGroupIn(text));
  if (group) throw new Mistake(`the pattern has no group ${group}`, replacement.start, 'write $$ for a dollar sign');
}

function tryLiteral<T>(node: Node | undefined, read: (text: string) => T): T | undefined {
  if (node?.op !== 'value' || typeof node.args !== 'string') return undefined;
  try {
    return read(node.args);
  } catch (error) {
    throw new Mistake('bad argument', node.start, (error as Error).message);
  }
}

const SYNTAX_ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^=/, 'write == to compare'],
  [/^(and\b|&)/i, 'write &&'],
  [/^(or\b|\|)/i, 'write ||'],
  [/^not\b/i, 'write !(…)'],
  [/^[\u2018\u2019\u201c\u201d]/, 'use straight quotes'],
  [/^\\[dDsSwWbBpP.()[\]+*/-]/, "write a pattern as a raw string, like r'\\d+'"],
];

/** The words of cel-js, as they read in the middle of a line. */
export const summaryOf = ({ summary }: { summary: string }): string =>
  summary.replace(OWN, '').replace(/^[A-Z]/, (letter) => letter.toLowerCase());

function asMistake(error: unknown, text: string): Mistake {
  if (error instanceof Mistake) return error;
  if (error instanceof RangeError) return new Mistake('the expression nests too deep', 0);
  const { ParseError, TypeError: CelTypeError } = celJs();
  if (!(error instanceof ParseError || error instanceof CelTypeError)) throw error;
  const at = error.range?.start ?? 0;
  if (error instanceof ParseError) {
    const advice = SYNTAX_ADVICE.find(([form]) => form.test(text.slice(at)))?.[1];
    const what = at >= text.trimEnd().length ? 'the expression ends too early' : summaryOf(error);
    return new Mistake('syntax error', at, advice ?? what);
  }
  const node = error.node as unknown as Node | undefined;
  const types = (node ? operandsOf(node) : []).map((operand) => operand.checkedType).filter(Boolean);
  if (node?.op === '?:' && types[0]?.name === 'bool')
    return new Mistake(summaryOf(error), at, 'to let them differ, put one in dyn()');
  return new Mistake(summaryOf(error), at, adviseOn(node && calleeOf(node) ? types.slice(0, 1) : types));
}
