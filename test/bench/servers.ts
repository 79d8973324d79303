/** The servers that are compared. Each listens on loopback and sends to the benchmark's backend. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { Child } from '../../src/cli/local/process.ts';
import { bundleProgram } from '../../src/cli/local/program.ts';
import { startWorkerd } from '../../src/cli/local/workerd.ts';
import { fromPackage } from '../../src/cli/package-root.ts';
import { installed, runtimeOf } from '../runtimes/install.ts';
import { topologyText } from '../support/client.ts';
import { freePort } from '../support/nats-server.ts';
import { bundleOfCommit } from '../support/release.ts';
import { scratchDirectory } from '../support/serve.ts';
import { ADMIN_TOKEN, clientOf } from '../support/weir.ts';
import { workerdChildren } from './process.ts';

export interface Server {
  readonly port: number;
  readonly pid: number;
  /** Resolves when the work that goes on after the answers has ended. */
  readonly settled?: () => Promise<void>;
  stop(): Promise<unknown>;
}

const scripts = new Map<string, Promise<{ script: string }>>();

export function scriptOf(entry: string) {
  if (!scripts.has(entry)) scripts.set(entry, bundleWorker(fromPackage(entry)));
  return scripts.get(entry).then(({ script }) => script);
}

export async function inWorkerd(script: string, bindings, options = {}): Promise<Server> {
  const before = workerdChildren();
  const { port, miniflare } = await startWorkerd({ script, bindings, ...options }, (stdout, stderr) => {
    stdout.resume();
    stderr.resume();
  });
  return { port, pid: workerdChildren().find((pid) => !before.includes(pid)), stop: () => miniflare.dispose() };
}

export const weirBindings = (topology) => ({ WEIR_TOPOLOGY: { text: topologyText(topology), file: 'bench.json' } });

export const weir = async (topology, entry = 'src/worker.ts', options = {}) =>
  inWorkerd(await scriptOf(entry), weirBindings(topology), options);

export async function weirOn(runtime: string, topology, entry = 'src/worker.ts'): Promise<Server> {
  const script = await bundleProgram(fromPackage(entry));
  const child = new Child(runtimeOf(runtime), script, 'inherit', installed(runtime));
  const stateDirectory = scratchDirectory();
  const port = await child.run(
    { script, bindings: weirBindings(topology), stateDirectory },
    { host: '127.0.0.1', port: 0 },
  );
  const stop = () => child.stop().then(() => rmSync(stateDirectory, { recursive: true }));
  return { port, pid: child.process.pid, stop };
}

const GZIP = /\bzlib\d*\(\)\.gzipSync\(\w+, \{ level: 1 \}\)/;

/** Its sinks compress only their first body, and send that one again in place of each later one that they have made. */
export async function weirWithoutCompression(topology) {
  const script = await scriptOf('src/worker.ts');
  if (!GZIP.test(script)) throw new Error("the sinks' call of gzip is not found in the bundle");
  return inWorkerd(script.replace(GZIP, '(globalThis.firstGzipped ??= $&)'), weirBindings(topology));
}

/** Resolves when no node holds anything. */
export async function drained({ admin }, pollMs: number) {
  while ((await (await admin('/stats')).json()).stored.length > 0) await sleep(pollMs);
}

/** A turn of this server includes the delivery of what it has stored. */
export async function storingWeir(topology): Promise<Server> {
  const bindings = { ...weirBindings(topology), WEIR_ADMIN_TOKEN: ADMIN_TOKEN };
  const server = await inWorkerd(await scriptOf('src/worker.ts'), bindings);
  return { ...server, settled: () => sleep(50).then(() => drained(clientOf(`http://127.0.0.1:${server.port}`), 50)) };
}

/** Somebody watches for as long as it runs. Stopping fails if the watch was not whole, which would have cost less. */
export async function watchedWeir(topology, path: string): Promise<Server> {
  const bindings = { ...weirBindings(topology), WEIR_ADMIN_TOKEN: ADMIN_TOKEN };
  const server = await inWorkerd(await scriptOf('src/worker.ts'), bindings);
  const { admin } = clientOf(`http://127.0.0.1:${server.port}`);
  const poll = async () => {
    const { message, problem } = await (await admin(path)).json();
    if (message ?? problem) throw new Error(message ?? problem);
  };
  await poll();
  let running = true;
  const polling = (async () => {
    while (running) await sleep(1000).then(poll);
  })();
  return {
    ...server,
    async stop() {
      running = false;
      await polling.finally(server.stop);
    },
  };
}

export async function weirOfCommit(commit: string, topology) {
  if (!scripts.has(commit))
    scripts.set(
      commit,
      bundleOfCommit(commit).then((script) => ({ script })),
    );
  return inWorkerd((await scripts.get(commit)).script, weirBindings(topology));
}

export const baseline = async (job: string, backend: string) =>
  inWorkerd(await scriptOf('test/bench/baseline-worker.ts'), { JOB: job, BACKEND: backend });

/** Like Weir it answers after delivery: with no queue, or with one whose callers wait for their batch. */
export async function collector(binary: string, backend: string, batch?: string): Promise<Server> {
  const port = await freePort();
  const pipeline = { receivers: ['otlp'], processors: ['filter'], exporters: ['otlphttp'] };
  const drop = ['attributes["customer"] != "A"'];
  const queue = {
    wait_for_result: true,
    sizer: 'items',
    queue_size: 1e6,
    batch: { flush_timeout: batch, min_size: 8192 },
  };
  const config = {
    receivers: { otlp: { protocols: { http: { endpoint: `127.0.0.1:${port}` } } } },
    processors: { filter: { logs: { log_record: drop }, traces: { span: drop }, metrics: { datapoint: drop } } },
    exporters: {
      otlphttp: {
        endpoint: backend,
        compression: 'none',
        retry_on_failure: { enabled: false },
        sending_queue: batch ? queue : { enabled: false },
      },
    },
    service: {
      telemetry: { metrics: { level: 'none' }, logs: { level: 'error' } },
      pipelines: { logs: pipeline, traces: pipeline, metrics: pipeline },
    },
  };
  const folder = scratchDirectory();
  writeFileSync(join(folder, 'collector.yaml'), JSON.stringify(config));
  const child = spawn(binary, ['--config', `file:${join(folder, 'collector.yaml')}`], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  await once(child, 'spawn');
  const closed = once(child, 'close').then(() => rmSync(folder, { recursive: true }));
  while (!(await fetch(`http://127.0.0.1:${port}`).catch(() => false))) {
    if (child.exitCode !== null) throw new Error('the Collector did not start');
    await sleep(50);
  }
  return { port, pid: child.pid, stop: () => child.kill() && closed };
}
