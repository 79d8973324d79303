import { randomBytes } from 'node:crypto';
import { watchFile } from 'node:fs';
import { basename, resolve } from 'node:path';
import { Lane } from '../pipeline/order.ts';
import { messageOf } from '../pipeline/outcome.ts';
import type { Topology } from '../pipeline/topology.ts';
import { bundleWorker } from './local/bundle.ts';
import { LocalServer } from './local/server.ts';
import type { WorkerdOptions } from './local/workerd.ts';
import { fromPackage } from './package-root.ts';
import { DEV_VARS, loadFile, readProject, topologyFile, WRANGLER_FILES } from './project.ts';
import { CommandError, say, showProblems, warn } from './terminal.ts';

export interface ServeOptions {
  readonly host: string;
  readonly port: number;
  readonly state: string;
  readonly worker?: string;
}

interface Prepared {
  readonly topology: Topology;
  readonly options: WorkerdOptions;
  /** The project's own source files. */
  readonly inputs: readonly string[];
}

const POLL_MS = 200;

async function prepare(file: string, { state, worker }: ServeOptions, madeToken: string): Promise<Prepared> {
  const project = readProject();
  const { env, vars, r2Buckets, ratelimits } = project;
  const { topology, problems, variables, text } = await loadFile(file, project, [
    ...r2Buckets,
    ...Object.keys(ratelimits),
  ]);
  showProblems(problems);
  if (!topology) throw new CommandError(`${file} has errors`);
  const { script, inputs } = await bundleWorker(worker ?? project.worker).catch((error) => {
    throw new CommandError(`the Worker does not build: ${messageOf(error)}`);
  });
  // Of the process environment, the Worker gets only what it refers to.
  const names = [...Object.keys(vars), ...variables.keys(), 'WEIR_METRICS_TOKEN'].filter(
    (name) => env[name] !== undefined,
  );
  const bindings = {
    ...Object.fromEntries(names.map((name) => [name, env[name]])),
    WEIR_ADMIN_TOKEN: env.WEIR_ADMIN_TOKEN || madeToken,
    WEIR_TOPOLOGY: { text, file: basename(file) },
  };
  const own = inputs.filter((input) => !input.includes('node_modules') && !resolve(input).startsWith(fromPackage('')));
  return {
    topology,
    options: { script, bindings, stateDirectory: resolve(state), r2Buckets, ratelimits },
    inputs: own,
  };
}

function welcome(url: string, file: string, { topology, options }: Prepared, madeToken: string): void {
  const token = options.bindings.WEIR_ADMIN_TOKEN === madeToken ? madeToken : 'the value of WEIR_ADMIN_TOKEN';
  say(`Weir is listening on ${url} with ${file}`);
  say(`Console: ${url}/admin`);
  say(`Admin token: ${token}`);
  const open = topology.sources.flatMap(({ type, spec }) =>
    type.kind === 'push' && type.listens(spec).open ? type.listens(spec).paths : [],
  );
  const path = open.find((each) => each.endsWith('/v1/logs'));
  if (!path) return;
  const record = { severityNumber: 9, severityText: 'INFO', body: { stringValue: 'Hello from curl' } };
  const body = JSON.stringify({ resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] });
  say();
  say('Send it a log record:');
  say(`  curl ${url}${topology.mask(path)} -H 'content-type: application/json' -d '${body}'`);
  say();
}

export async function serve(named: string | undefined, flags: ServeOptions): Promise<void> {
  const file = topologyFile(named);
  const madeToken = randomBytes(24).toString('base64url');
  let running = await prepare(file, flags, madeToken);
  const server = new LocalServer(running.options, warn);

  // A terminal and npm both pass Ctrl-C on, so a repeat is no wish to stop sooner.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => server.stop().then(() => process.exit(0)));
  }

  const { port } = await server.start(flags.host, flags.port).catch((error) => {
    const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new CommandError(
      taken ? `port ${flags.port} is in use; choose another with --port` : `Weir did not start: ${messageOf(error)}`,
    );
  });

  async function reload(): Promise<void> {
    try {
      const next = await prepare(file, flags, madeToken);
      watch(next.inputs);
      if (JSON.stringify(next.options) === JSON.stringify(running.options)) return;
      const failure = await server.reload(next.options);
      if (failure !== undefined) throw new Error(failure);
      running = next;
      say(`Reloaded ${file}`);
    } catch (error) {
      warn(`Not reloaded, and the previous topology stays in force: ${messageOf(error)}`);
    }
  }

  // Polled, because editors replace a file rather than write to it, and a watch on the old one would go deaf.
  const reloads = new Lane();
  const watched = new Set<string>();
  function watch(paths: readonly string[]): void {
    for (const path of paths.filter((each) => !watched.has(each))) {
      watched.add(path);
      watchFile(path, { interval: POLL_MS }, (now, before) => {
        if (now.ino !== 0 || before.ino !== 0) reloads.run(reload);
      });
    }
  }
  watch([file, DEV_VARS, ...WRANGLER_FILES, ...running.inputs]);
  welcome(`http://${flags.host.includes(':') ? `[${flags.host}]` : flags.host}:${port}`, file, running, madeToken);
}
