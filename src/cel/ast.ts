/**
 * The syntax tree of cel-js, with the members that its typings leave out. Weir corrects, meters and speeds up single
 * nodes through them, which is why the version of cel-js is pinned.
 */

export interface Type {
  readonly kind: 'primitive' | 'message' | 'list' | 'map' | 'optional' | 'dyn' | 'param';
  readonly name: string;
  readonly keyType?: Type;
  readonly valueType?: Type;
  readonly hasDynType: boolean;
}

/** The variables that loops and `cel.bind` have brought into scope. */
export interface Scope {
  iterValue: unknown;
  accuValue: unknown;
}

export interface Checker {
  check(node: Node, scope: Scope): Type;
  getType(name: string): Type;
}

export interface Evaluator {
  run(node: Node, scope: Scope): unknown;
}

export type Check = (checker: Checker, node: Node, scope: Scope) => Type;
export type Evaluate = (evaluator: Evaluator, node: Node, scope: Scope) => unknown;

interface Macro {
  typeCheck(checker: Checker, macro: Macro, scope: Scope): Type;
  evaluate(evaluator: Evaluator, macro: Macro, scope: Scope): unknown;
  readonly bindCtx?: Scope;
}

/** What `all`, `exists`, `exists_one`, `map` and `filter` expand to. */
export interface Comprehension {
  readonly step: Node;
  readonly iterCtx: Scope;
}

interface Internals {
  readonly pos: number;
  readonly start: number;
  readonly end: number;
  /** Set by the type check. */
  readonly checkedType: Type;
  readonly meta: { check: Check; evaluate: Evaluate; alternate?: Node; macro?: Macro };
  evaluate: Evaluate;
  /** Set by the type check: applies a call to the list of its arguments, or an operator to its operands. */
  handle(...operands: unknown[]): unknown;
}

export type Ordering = '<' | '<=' | '>' | '>=';
type Binary = Ordering | '==' | '!=' | 'in' | '+' | '-' | '*' | '/' | '%' | '&&' | '||' | '[]' | '[?]';

export type Node = Internals &
  (
    | { readonly op: 'value'; readonly args: unknown }
    | { readonly op: 'id'; readonly args: string }
    | { readonly op: '.' | '.?'; readonly args: [Node, string] }
    | { readonly op: 'call'; readonly args: [string, Node[]] }
    | { readonly op: 'rcall'; readonly args: [string, Node, Node[]] }
    | { readonly op: 'list' | '?:' | Binary; readonly args: Node[] }
    | { readonly op: 'map'; readonly args: [Node, Node][] }
    | { readonly op: '!_' | '-_'; readonly args: Node }
  );

/** In the order written. A method's receiver comes first. */
export function operandsOf(node: Node): Node[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case 'call':
      return node.args[1];
    case 'rcall':
      return [node.args[1], ...node.args[2]];
    case 'map':
      return node.args.flat();
    case '!_':
    case '-_':
      return [node.args];
    default:
      return node.args;
  }
}

/** Marks a call as Weir's own, since a function of cel-js cannot be registered again under its name. */
export const OWN = 'weir_';

/** The name of the function or macro that a node calls, as the user wrote it. */
export function calleeOf(node: Node): string | undefined {
  if (node.op !== 'call' && node.op !== 'rcall') return undefined;
  return node.args[0].startsWith(OWN) ? node.args[0].slice(OWN.length) : node.args[0];
}

export const comprehensionOf = (node: Node): Comprehension | undefined =>
  node.op === 'rcall' ? (node.meta.alternate?.args as Comprehension | undefined) : undefined;

/** How cel-js would evaluate the node, for wrapping. */
export function evaluationOf({ meta: { alternate, macro, evaluate } }: Node): Evaluate {
  if (alternate) return (evaluator, _, scope) => evaluator.run(alternate, scope);
  return macro ? (evaluator, _, scope) => macro.evaluate(evaluator, macro, scope) : evaluate;
}
