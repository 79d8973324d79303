export { WeirControl } from './cloudflare/control.ts';
export { WeirObject } from './cloudflare/object.ts';
export { createWorker, type Worker, type WorkerOptions } from './create-worker.ts';
