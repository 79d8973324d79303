/** From text to a tree that cel-js has parsed and type-checked, or to an error that says what to change. */
import { TypeError as CelTypeError, ParseError } from '@marcbachmann/cel-js';
import { type Check, calleeOf, type Node, OWN, operandsOf, type Type } from './ast.ts';
import { declareFunction, declareVariable, environment, fieldsOf } from './environment.ts';
import { ExpressionError, Mistake } from './error.ts';
import { FUNCTION_NAMES, STOCK_FUNCTIONS } from './library.ts';
import { respellLiterals } from './literals.ts';
import { nearMiss } from './near-miss.ts';
import { Plan } from './plan.ts';
import { compileRegex } from './regex.ts';
import { patternKey } from './strings.ts';
import { DURATION, parseDuration, parseTimestamp, TIMESTAMP } from './time.ts';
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
    const variables = new Set(plan.free.filter((name) => isVariable(name, place)).map((name) => name.args));
    for (const node of plan.nodes) prepare(node, plan, text);
    const { error } = run.check();
    if (error) throw error;
    return { root, plan, variables, run };
  } catch (error) {
    throw asMistake(error, text).in(text);
  }
}

const suggest = (word: string, known: Iterable<string>): string | undefined => {
  const meant = nearMiss(word, known);
  return meant && `did you mean '${meant}'?`;
};

/** False for the names that cel-js brings, such as `int` and `optional`. */
function isVariable({ args: name, start }: Node & { op: 'id' }, { variables, advise }: Place): boolean {
  const variable = VARIABLES.get(name);
  const available = `the variables here are ${variables.join(', ')}`;
  if (!variable) {
    if (environment().hasVariable(name)) return false;
    throw new Mistake(`unknown variable '${name}'`, start, suggest(name, variables) ?? available);
  }
  if (!variables.includes(name)) throw new Mistake(`'${name}' is not available`, start, advise?.(name) ?? available);
  declareVariable(name, variable);
  return true;
}

function prepare(node: Node, plan: Plan, text: string): void {
  if (node.op === 'call' || node.op === 'rcall') prepareCall(node, plan);
  else if (node.op === 'value' && typeof node.args === 'bigint') {
    const negated = /-\s*$/.test(text.slice(0, node.start));
    if (node.args - (negated ? 1n : 0n) >= 2n ** 63n) throw new Mistake('the integer is too large', node.start);
  }
  const stricter = CHECKS[node.op];
  if (stricter) node.meta.check = stricter(node.meta.check);
}

function prepareCall(node: Node & { op: 'call' | 'rcall' }, plan: Plan): void {
  const [name] = node.args;
  const [first, second] = operandsOf(node);
  if (!FUNCTION_NAMES.has(name)) {
    const at = node.op === 'rcall' ? first.end + 1 : node.start;
    throw new Mistake(`unknown function '${name}'`, at, suggest(name, FUNCTION_NAMES));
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
  if (name === 'matches' || name === 'replace_pattern') {
    tryLiteral(second, (pattern) => plan.prepared.set(patternKey(pattern), compileRegex(pattern)));
  }
}

function tryLiteral(node: Node | undefined, read: (text: string) => unknown): void {
  if (node?.op !== 'value' || typeof node.args !== 'string') return;
  try {
    read(node.args);
  } catch (error) {
    throw new Mistake('invalid argument', node.start, (error as Error).message);
  }
}

const isOpen = ({ kind }: Type): boolean => kind === 'dyn' || kind === 'param';
const isNumber = ({ name }: Type): boolean => name === 'int' || name === 'uint' || name === 'double';
const ORDERED = new Set(['int', 'uint', 'double', 'string', 'bytes', 'bool', TIMESTAMP, DURATION, 'dyn']);

/** Whether values of the two types can be equal. Numbers of different types can, so `record.flags == 1` is allowed. */
function alike(a: Type | undefined, b: Type | undefined): boolean {
  if (!a || !b || a === b || isOpen(a) || isOpen(b) || (isNumber(a) && isNumber(b))) return true;
  return (
    a.kind === b.kind && a.valueType !== undefined && alike(a.keyType, b.keyType) && alike(a.valueType, b.valueType)
  );
}

function adviseOn(types: readonly Type[]): string | undefined {
  const names = types.map((type) => type.name);
  if (names.includes('AnyValue')) return 'read one of its fields, such as string_value or int_value';
  if (names.includes('list<KeyValue>'))
    return "attributes are a list; use get_attr('key'), attr('key') or has_attr('key')";
  if (names.includes('null')) return 'an unset field reads as its default; test it with has()';
  if (names.includes('bytes') && names.includes('string')) return 'for an id, compare its hex()';
  if (types.length === 2 && types.every(isNumber)) return 'convert one side with int(), uint() or double()';
  return names.includes('string') && types.some(isNumber) ? 'convert one side with string() or int()' : undefined;
}

const relation = (allows: (left: Type, right: Type) => boolean) => (): Check => (checker, node, scope) => {
  const types = operandsOf(node).map((operand) => checker.check(operand, scope));
  if (allows(types[0], types[1])) return checker.getType('bool');
  throw new Mistake(`no such overload: ${types[0].name} ${node.op} ${types[1].name}`, node.start, adviseOn(types));
};

const equality = relation(alike);
const ordering = relation((a, b) => alike(a, b) && ORDERED.has(a.name) && ORDERED.has(b.name));

/** cel-js lets any name through after `.?`, and has no suggestion for a wrong one. */
const selection =
  (stock: Check): Check =>
  (checker, node, scope) => {
    const [holder, name] = node.args as [Node, string];
    const outer = checker.check(holder, scope);
    const type = outer.kind === 'optional' ? (outer.valueType as Type) : outer;
    const fields = fieldsOf(type.name);
    if (fields ? Object.hasOwn(fields, name) : type.kind === 'map' || isOpen(type)) return stock(checker, node, scope);
    const known = Object.keys(fields ?? {});
    const advice = fields ? (suggest(name, known) ?? `it has ${known.join(', ')}`) : adviseOn([type]);
    throw new Mistake(`${type.name} has no field '${name}'`, node.pos, advice);
  };

const indexing =
  (stock: Check): Check =>
  (checker, node, scope) => {
    const [holder, key] = operandsOf(node).map((operand) => checker.check(operand, scope));
    if (holder.kind === 'list' && key.name === 'uint') return holder.valueType as Type;
    if (holder.kind !== 'message' && alike(holder.keyType, key)) return stock(checker, node, scope);
    throw new Mistake(`${holder.name} cannot be indexed by ${key.name}`, node.start);
  };

/** cel-js gives `['a'] + [dyn(1)]` the type of its left side, and then trusts that type. */
const addition =
  (stock: Check): Check =>
  (checker, node, scope) => {
    const type = stock(checker, node, scope);
    const [left, right] = operandsOf(node).map((operand) => operand.checkedType);
    if (type.kind !== 'list') return type;
    return left.hasDynType || right.hasDynType
      ? checker.getType('list')
      : isOpen(left.valueType as Type)
        ? right
        : left;
  };

const CHECKS: Partial<Record<Node['op'], (stock: Check) => Check>> = {
  '==': equality,
  '!=': equality,
  '<': ordering,
  '<=': ordering,
  '>': ordering,
  '>=': ordering,
  in: relation((a, b) => isOpen(b) || ((b.kind === 'list' || b.kind === 'map') && alike(a, b.keyType ?? b.valueType))),
  '.': selection,
  '.?': selection,
  '[]': indexing,
  '+': addition,
};

const SYNTAX_ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^=/, 'write == to compare'],
  [/^(and\b|&)/i, 'write &&'],
  [/^(or\b|\|)/i, 'write ||'],
  [/^not\b/i, 'write !(…)'],
  [/^[‘’“”]/, 'use straight quotes'],
  [/^\\[dDsSwWbBpP.()[\]+*/-]/, "write a pattern as a raw string, like r'\\d+'"],
];

/** The words of cel-js, as they read in the middle of a line. */
export const summaryOf = ({ summary }: { summary: string }): string =>
  summary.replace(OWN, '').replace(/^[A-Z]/, (letter) => letter.toLowerCase());

function asMistake(error: unknown, text: string): Mistake {
  if (error instanceof Mistake) return error;
  if (error instanceof RangeError) return new Mistake('the expression nests too deep', 0);
  if (!(error instanceof ParseError || error instanceof CelTypeError)) throw error;
  const at = error.range?.start ?? 0;
  if (error instanceof ParseError) {
    const advice = SYNTAX_ADVICE.find(([form]) => form.test(text.slice(at)))?.[1];
    const what = at >= text.trimEnd().length ? 'the expression ends too early' : summaryOf(error);
    return new Mistake('syntax error', at, advice ?? what);
  }
  const node = error.node as unknown as Node | undefined;
  const types = (node ? operandsOf(node) : []).map((operand) => operand.checkedType).filter(Boolean);
  return new Mistake(summaryOf(error), at, adviseOn(node && calleeOf(node) ? types.slice(0, 1) : types));
}
