import topology from '../infra/default.yaml';
import { createWorker } from './index.ts';

export { WeirControl, WeirObject } from './index.ts';
export default createWorker({ topology });
