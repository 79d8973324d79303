/**
 * A checked expression as JSON. The direct evaluator needs nothing else, so an isolate that is given the trees of its
 * expressions never evaluates cel-js.
 */
import { comprehensionOf, type Node, type Type } from './ast.ts';
import type { Plan } from './plan.ts';

export interface Tree {
  readonly op: Node['op'];
  /** As in the node, with trees in place of nodes, and `{ int }` in place of an int. */
  readonly args: unknown;
  readonly type?: Type;
  readonly isLoop?: boolean;
}

/** By the text of the expression. */
export type Trees = Map<string, Tree>;

let current: Trees | undefined;

/** What `work` compiles is taken from `trees`, or else added to them. zod can pass nothing to a field that compiles. */
export function withTrees<T>(trees: Trees | undefined, work: () => T): T {
  current = trees;
  try {
    return work();
  } finally {
    current = undefined;
  }
}

const mapOperands = <From, To>(args: unknown, change: (operand: From) => To): unknown =>
  Array.isArray(args)
    ? args.map((one) => mapOperands(one, change))
    : typeof args === 'object'
      ? change(args as From)
      : args;

function plainType({ kind, name, hasDynType, keyType, valueType }: Type): Type {
  return {
    kind,
    name,
    hasDynType,
    keyType: keyType && plainType(keyType),
    valueType: valueType && plainType(valueType),
  };
}

function treeOf(node: Node): Tree {
  const { op, args, checkedType } = node;
  const type = checkedType && plainType(checkedType);
  if (op === 'value') return { op, type, args: typeof args === 'bigint' ? { int: String(args) } : args };
  return { op, type, args: mapOperands(args, treeOf), isLoop: comprehensionOf(node) && true };
}

function nodeOf({ op, args, type, isLoop }: Tree): Node {
  const literal = typeof args === 'object' && op === 'value' ? BigInt((args as { int: string }).int) : args;
  const meta = isLoop ? { alternate: { args: {} } } : {};
  return { op, args: op === 'value' ? literal : mapOperands(args, nodeOf), checkedType: type, meta } as Node;
}

const fitsJson = ({ op, args }: Node): boolean =>
  op !== 'value' || ['string', 'boolean', 'bigint'].includes(typeof args) || Number.isFinite(args);

export function keepTree(source: string, root: Node, { nodes }: Plan): void {
  if (current && nodes.every(fitsJson)) current.set(source, treeOf(root));
}

/** Its nodes have types, and nothing that cel-js could evaluate. */
export function keptTree(source: string): Node | undefined {
  const tree = current?.get(source);
  return tree && nodeOf(tree);
}
