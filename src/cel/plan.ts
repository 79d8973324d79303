/**
 * What an expression's names refer to, and how often each part of it can change. A part that changes less often than
 * it is reached is worked out once and remembered: that is what keeps reading a resource for each of its records, or
 * an outer variable in an inner loop, linear.
 */
import { calleeOf, comprehensionOf, type Node, operandsOf } from './ast.ts';
import { Mistake } from './error.ts';
import { BYTES_PER_STEP, type Demands, type Frame, type Memo, STEPS_PER_BYTE } from './frame.ts';
import { LEVEL, VARIABLES } from './variables.ts';

const FRAMING_BYTES = 2;
const SHORT_ELEMENT = 16;

/** A loop's current element. These are plain numbers, so one object serves every evaluation. */
export class Loop {
  start = 0;
  end = 0;
  /** Differs from one element to the next. */
  turn = 0;
  /** The number of parts in its body. */
  weight = 0;
  /** While a loop over literals is being compiled once for each of them: the one whose turn it is. */
  literal: string | undefined = undefined;

  constructor(
    readonly level: number,
    readonly outer: Loop | undefined,
  ) {}

  /**
   * What a turn on an element of this many bytes costs: a quarter of what the element adds to the budget, up to the
   * size of a short attribute. A loop that visits elements again and again so runs out after a few passes' worth.
   */
  cost(bytes: number): number {
    return Math.ceil((this.weight * Math.min(bytes + FRAMING_BYTES, SHORT_ELEMENT) * STEPS_PER_BYTE) / 4);
  }

  enter(start: number, end: number): void {
    this.start = start;
    this.end = end;
    this.turn = (this.turn + 1) | 0;
  }
}

interface Local {
  /** One bit for each level that the value depends on. */
  readonly levels: number;
  /** Missing for a name made by `cel.bind`. */
  readonly loop?: Loop;
}

interface Facts {
  readonly level: number;
  /** The innermost loop around the node. */
  readonly within: Loop | undefined;
  /** It changes less often than it is reached. */
  steady: boolean;
}

const MAX_LEVEL = 30;
const MAX_HEIGHT = 500;
/** Loops over literals that multiply to more than this are granted no more. */
const MAX_REPEATS = 10_000;

export class Plan implements Demands {
  weight = 0;
  readonly literals = new Set<string>();
  readonly prepared = new Map<string, unknown>();
  /** Every node that is evaluated, after its operands. */
  readonly nodes: Node[] = [];
  /** The names that no loop or `cel.bind` introduces. */
  readonly free = new Set<Node>();
  /** For a comprehension, its own loop. For a name, the loop that introduces it. */
  readonly loops = new Map<Node, Loop>();
  private readonly facts = new Map<Node, Facts>();
  private memoCount = 0;
  private height = 0;

  constructor(root: Node) {
    this.visit(root, new Map(), undefined, 1);
    this.settle(root, LEVEL.record);
  }

  /** `times` is how often the node is repeated by loops over literal lists. */
  private visit(node: Node, locals: ReadonlyMap<string, Local>, within: Loop | undefined, times: number): number {
    if (++this.height > MAX_HEIGHT) throw new Mistake('the expression nests too deep', node.start);
    const operands = operandsOf(node);
    const isLoop = comprehensionOf(node) !== undefined;
    let levels = 1 << LEVEL.constant;
    this.weight += times;
    if (node.op === 'id') levels = this.resolve(node, locals.get(node.args));
    else if (node.op === 'value' && (typeof node.args === 'string' || node.args instanceof Uint8Array)) {
      if (typeof node.args === 'string') this.literals.add(node.args);
      this.weight += (times * node.args.length) / BYTES_PER_STEP;
    } else if (isLoop) {
      const [range, name, ...body] = operands;
      const loop = new Loop((within?.level ?? LEVEL.record) + 1, within);
      if (loop.level > MAX_LEVEL) throw new Mistake('loops nest too deep', node.start);
      this.loops.set(node, loop);
      const inner = new Map(locals).set(name.args as string, { levels: 1 << loop.level, loop });
      const before = this.weight;
      levels = this.visit(range, locals, within, times);
      const repeats = levels === 1 << LEVEL.constant ? Math.min(this.weight - before, MAX_REPEATS) : times;
      const outside = this.weight;
      for (const part of body) levels |= this.visit(part, inner, loop, repeats) & ~(1 << loop.level);
      loop.weight = (this.weight - outside) / repeats;
      for (const part of body) this.settle(part, loop.level);
    } else if (calleeOf(node) === 'bind' && node.meta.macro) {
      const [namespace, name, value, body] = operands;
      levels = this.visit(namespace, locals, within, times) | this.visit(value, locals, within, times);
      levels |= this.visit(body, new Map(locals).set(name.args as string, { levels }), within, times);
    } else {
      for (const operand of operands) levels |= this.visit(operand, locals, within, times);
    }
    const level = 31 - Math.clz32(levels);
    for (const operand of isLoop ? operands.slice(0, 1) : operands) this.settle(operand, level);
    this.facts.set(node, { level, within, steady: false });
    this.nodes.push(node);
    this.height--;
    return levels;
  }

  private resolve(node: Node & { op: 'id' }, local: Local | undefined): number {
    if (local?.loop) this.loops.set(node, local.loop);
    if (!local) this.free.add(node);
    return local?.levels ?? 1 << (VARIABLES.get(node.args)?.level ?? LEVEL.constant);
  }

  private settle(node: Node, pace: number): void {
    const facts = this.facts.get(node);
    if (facts) facts.steady = facts.level < pace && node.op !== 'value';
  }

  /** The string that a node is known to be at load. */
  literalOf(node: Node | undefined): string | undefined {
    if (node?.op === 'id') return this.loops.get(node)?.literal;
    return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
  }

  /** `compute`, made to run only when its result can have changed, if the node is steady. */
  remember<T, A = void, B = void>(node: Node, compute: (frame: Frame, a: A, b: B) => T): typeof compute {
    const { level, within, steady } = this.facts.get(node) as Facts;
    if (!steady) return compute;
    if (level === LEVEL.constant) {
      let constant: T | undefined;
      return (frame, a, b) => {
        if (constant !== undefined) return constant;
        constant = compute(frame, a, b);
        if (typeof constant === 'string') this.literals.add(constant);
        return constant;
      };
    }
    const slot = this.memoCount++;
    const keyOf = keyAt(level, within);
    return (frame, a, b) => {
      frame.memos ??= [];
      const key = keyOf(frame);
      let memo = frame.memos[slot];
      if (memo === undefined || memo.key !== key) {
        memo = attempt(key, frame, () => compute(frame, a, b));
        frame.memos[slot] = memo;
      }
      if (memo.failed) throw memo.value;
      frame.end = memo.end;
      return memo.value as T;
    };
  }
}

function attempt(key: unknown, frame: Frame, compute: () => unknown): Memo {
  try {
    return { key, value: compute(), end: frame.end, failed: false };
  } catch (error) {
    return { key, value: error, end: 0, failed: true };
  }
}

/** Gives something that changes whenever a value of this level, or of a lower one, can. */
function keyAt(level: number, within: Loop | undefined): (frame: Frame) => unknown {
  if (level === LEVEL.event) return () => undefined;
  if (level === LEVEL.resource) return (frame) => frame.cursor.resource;
  if (level === LEVEL.scope) return (frame) => frame.cursor.scope;
  if (level === LEVEL.metric) return (frame) => frame.cursor.metric;
  if (level === LEVEL.record) return (frame) => frame.cursor.start;
  return within?.level === level ? () => within.turn : keyAt(level, within?.outer);
}
