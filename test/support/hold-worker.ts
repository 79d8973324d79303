/** The product's Worker, with the stage type `hold`. */
import { stages } from '../../stages/index.ts';
import hold from './hold-stage.ts';

Object.assign(stages, { hold: async () => ({ default: hold }) });

export { default, WeirControl, WeirObject } from '../../src/worker.ts';
