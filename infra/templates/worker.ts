import { createWorker } from 'weir';
import topology from './weir.yaml';

export { WeirControl, WeirObject } from 'weir';
export default createWorker({ topology });
