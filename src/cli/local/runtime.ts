import { fork } from 'node:child_process';
import { fromPackage } from '../package-root.ts';
import type { RuntimeMessage } from './runtime-main.ts';
import type { WorkerdOptions } from './workerd.ts';

export interface Runtime {
  readonly port: number;
  /** Resolves when workerd is gone, whether it was stopped or died. */
  readonly ended: Promise<void>;
  stop(): Promise<void>;
}

/** Starts workerd in a process group of its own. */
export function startRuntime(options: WorkerdOptions): Promise<Runtime> {
  const child = fork(fromPackage('dist/runtime.js'), {
    detached: true,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    execArgv: [],
  });
  const ended = new Promise<void>((resolve) => child.once('exit', () => resolve())).then(() => {
    try {
      // If the child was killed, workerd is still in its group.
      process.kill(-(child.pid as number), 'SIGKILL');
    } catch {
      // The group is empty, as it should be.
    }
  });
  const stop = (): Promise<void> => {
    if (child.connected) child.disconnect();
    return ended;
  };
  child.send(options);
  return new Promise((resolve, reject) => {
    let started = false;
    child.on('error', reject);
    child.on('message', (message: RuntimeMessage) => {
      if ('port' in message) {
        started = true;
        resolve({ port: message.port, ended, stop });
      } else if ('error' in message) stop().then(() => reject(new Error(message.error)));
      else if (started) stop();
    });
    ended.then(() => setImmediate(() => reject(new Error('workerd ended while it was starting'))));
  });
}
