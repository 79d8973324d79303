import type { Node } from '../ast.ts';
import type { Run } from '../frame.ts';
import type { Plan } from '../plan.ts';

export type Test = Run<boolean>;

/** Compiles a node of type bool. It is handed to the shapes that have one inside them. */
export type TestOf = (node: Node, plan: Plan) => Test | undefined;

export const not = (test: Test | undefined): Test | undefined => test && ((frame) => !test(frame));
