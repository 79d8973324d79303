/** What the tree of an expression shows before any data has come. */
import { SIGNALS, type Signal } from '../otlp/schema.ts';
import type { Node } from './ast.ts';
import { didYouMean } from './near-miss.ts';
import type { Plan } from './plan.ts';
import { isCredential } from './request.ts';

const isVariable = (node: Node, name: string, { free }: Plan): boolean => free.has(node) && node.args === name;

const isHeaders = (node: Node, plan: Plan): boolean =>
  (node.op === '.' || node.op === '.?') && node.args[1] === 'headers' && isVariable(node.args[0], 'request', plan);

const textsIn = (nodes: readonly Node[]): string[] =>
  nodes.flatMap((node) => (node.op === 'value' && typeof node.args === 'string' ? node.args : []));

/** The names that a node looks up in `request.headers`. */
function headersNamed(node: Node, plan: Plan): string[] {
  if (node.op === '.' || node.op === '.?') return isHeaders(node.args[0], plan) ? [node.args[1]] : [];
  if (node.op === '[]' || node.op === '[?]') return isHeaders(node.args[0], plan) ? textsIn([node.args[1]]) : [];
  return node.op === 'in' && isHeaders(node.args[1], plan) ? textsIn([node.args[0]]) : [];
}

/** What a node compares `signal` with. */
function comparedWithSignal(node: Node, plan: Plan): Node[] | undefined {
  if (node.op !== '==' && node.op !== '!=' && node.op !== 'in') return undefined;
  const [left, right] = node.args;
  if (node.op === 'in') return isVariable(left, 'signal', plan) && right.op === 'list' ? right.args : undefined;
  if (isVariable(left, 'signal', plan)) return [right];
  return isVariable(right, 'signal', plan) ? [left] : undefined;
}

function doubtOfHeader(name: string): string | string[] {
  const lower = name.toLowerCase();
  if (isCredential(lower)) {
    return `request.headers never has '${name}', because Weir hides headers that may hold a credential; to tell callers apart, give the source keys and read request.key`;
  }
  return name === lower
    ? []
    : `request.headers never has '${name}', because its names are in lower case; write '${lower}'`;
}

function doubtOfSignal(name: string): string | string[] {
  if (SIGNALS.some((signal) => signal === name)) return [];
  return `signal is never '${name}'; ${didYouMean(name, SIGNALS) ?? `it is one of ${SIGNALS.join(', ')}`}`;
}

/** A sentence for each part that is valid and can never find what it looks for. */
export const doubtsOf = (plan: Plan): string[] =>
  plan.nodes.flatMap((node) => [
    ...headersNamed(node, plan).flatMap(doubtOfHeader),
    ...textsIn(comparedWithSignal(node, plan) ?? []).flatMap(doubtOfSignal),
  ]);

/** The result of a test for every record of a signal. Nothing where it may depend on the data. */
export function verdictOf(node: Node, plan: Plan, signal: Signal): boolean | undefined {
  if (node.op === 'value') return typeof node.args === 'boolean' ? node.args : undefined;
  if (node.op === '!_') {
    const inner = verdictOf(node.args, plan, signal);
    return inner === undefined ? undefined : !inner;
  }
  if (node.op === '&&' || node.op === '||') {
    const decisive = node.op === '||';
    const sides = node.args.map((side) => verdictOf(side, plan, signal));
    if (sides.includes(decisive)) return decisive;
    return sides.includes(undefined) ? undefined : !decisive;
  }
  const others = comparedWithSignal(node, plan);
  const names = textsIn(others ?? []);
  return names.length === others?.length ? names.includes(signal) !== (node.op === '!=') : undefined;
}
