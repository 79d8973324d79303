import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { NO_BINDINGS } from '../adapters/process/host.ts';
import { messageOf } from '../component/outcome.ts';
import type { EndpointSpec } from '../endpoint/spec.ts';
import { load } from '../topology/load.ts';
import type { Topology } from '../topology/topology.ts';
import { Queue } from '../util/queue.ts';
import { bundleWorker } from './local/bundle.ts';
import { removeCard, writeCard } from './local/card.ts';
import { otherState, otherUser } from './local/other-state.ts';
import { ProcessServer } from './local/process.ts';
import { bundleProgram } from './local/program.ts';
import { whatBecameOfPushes } from './local/replaced.ts';
import { LocalServer } from './local/server.ts';
import { watcher } from './local/watcher.ts';
import type { WorkerdOptions } from './local/workerd.ts';
import { bundledTopology, DEV_VARS, findTopology, openProject, WRANGLER_FILES } from './project.ts';
import { adminOf } from './remote/admin.ts';
import type { RuntimeName } from './runtimes.ts';
import { CommandError, say, showProblems, warn } from './terminal.ts';

export interface ServeOptions {
  readonly host: string;
  readonly port: number;
  readonly state: string;
  readonly runtime: RuntimeName;
  readonly worker?: string;
}

interface Prepared {
  readonly file: string;
  readonly text: string;
  readonly topology: Topology;
  readonly options: WorkerdOptions;
  /** The topology's file, and the project's own sources. */
  readonly inputs: readonly string[];
  /** Just before the first of them was read. */
  readonly readAt: number;
}

async function prepare(
  named: string | undefined,
  { state, runtime, worker }: ServeOptions,
  madeToken: string,
): Promise<Prepared> {
  const readAt = Date.now();
  const project = await openProject({ worker });
  const { env, r2Buckets, ratelimits, services } = project;
  const { file, text } = findTopology(named, project) ?? bundledTopology(project);
  const lacks = runtime === 'workerd' ? undefined : { bindings: NO_BINDINGS };
  const { topology, problems } = await load(text, { file, ...project, lacks });
  showProblems(problems);
  if (!topology) throw new CommandError(`${file} has errors`);
  const script = lacks ? await bundleProgram(project.worker) : (await bundleWorker(project.worker)).script;
  const bindings = {
    // All of it, because a pushed topology may refer to any variable. One named like a binding gives way.
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !project.bindings.includes(name))),
    WEIR_ADMIN_TOKEN: env.WEIR_ADMIN_TOKEN || madeToken,
    WEIR_TOPOLOGY: { text, file: basename(file) },
  };
  const options = {
    script,
    bindings,
    stateDirectory: resolve(state),
    ...(!lacks && { r2Buckets, ratelimits, services }),
  };
  return { file, text, topology, options, inputs: [file, ...project.inputs], readAt };
}

/** Where each OTLP source listens, and a key that it takes. */
function otlpSources({ sources }: Topology): { prefix: string; key: string | undefined }[] {
  return sources.flatMap(({ typeName, spec }) => {
    const { path, keys } = spec as EndpointSpec;
    return typeName === 'otlp' ? [{ prefix: path, key: keys?.[0].key }] : [];
  });
}

function welcome(url: string, { file, topology, options }: Prepared, madeToken: string): void {
  const token = options.bindings.WEIR_ADMIN_TOKEN === madeToken ? madeToken : 'the value of WEIR_ADMIN_TOKEN';
  say(`Weir is listening on ${url} with ${file}`);
  say(`Console: ${url}/admin`);
  say(`Admin token: ${token}`);
  for (const name of options.services ?? [])
    say(`Binding ${name}: a sink that sends via it connects to its own URL from here`);
  const sources = otlpSources(topology);
  const open = sources.find(({ key }) => key === undefined);
  if (!open && sources.length > 0) say('Send it sample data from this folder with: weir send');
  if (!open) return;
  const record = { severityNumber: 9, severityText: 'INFO', body: { stringValue: 'Hello from curl' } };
  const body = JSON.stringify({ resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] });
  say();
  say('Send it a log record:');
  say(`  curl ${url}${topology.mask(open.prefix)}/v1/logs -H 'content-type: application/json' -d '${body}'`);
  say();
}

export async function serve(named: string | undefined, flags: ServeOptions): Promise<void> {
  const madeToken = randomBytes(24).toString('base64url');
  let running = await prepare(named, flags, madeToken);
  mkdirSync(flags.state, { recursive: true });
  const { runtime } = flags;
  for (const line of otherUser(flags.state)) warn(line, 'yellow');
  const server =
    runtime === 'workerd' ? new LocalServer(running.options, warn) : new ProcessServer(runtime, running.options, warn);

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

  const url = `http://${flags.host.includes(':') ? `[${flags.host}]` : flags.host}:${port}`;
  function leaveCard(): void {
    const [{ prefix, key } = { prefix: '', key: undefined }] = otlpSources(running.topology);
    writeCard(flags.state, {
      url,
      pid: process.pid,
      token: String(running.options.bindings.WEIR_ADMIN_TOKEN),
      otlp: { url: url + prefix, key },
    });
  }
  leaveCard();
  process.once('exit', () => removeCard(flags.state, url));

  async function ofPushes({ file, text, readAt }: Prepared): Promise<string[]> {
    try {
      return await whatBecameOfPushes(adminOf({ state: flags.state }), file, text, readAt);
    } catch (error) {
      return [`Whether ${file} has replaced a pushed version is not known: ${messageOf(error)}`];
    }
  }

  async function reload(): Promise<void> {
    try {
      const next = await prepare(named, flags, madeToken);
      watch(next.inputs, next.readAt);
      if (JSON.stringify(next.options) === JSON.stringify(running.options)) return;
      const failure = await server.reload(next.options);
      if (failure !== undefined) throw new Error(failure);
      running = next;
      leaveCard();
      const notes = await ofPushes(next);
      say(`Reloaded ${next.file}`);
      for (const line of notes) warn(line, 'yellow');
    } catch (error) {
      warn(`Not reloaded, and the previous topology stays in force: ${messageOf(error)}`);
    }
  }

  const notes = [...otherState(flags.state, runtime), ...(await ofPushes(running))];
  const reloads = new Queue();
  const watch = watcher(() => reloads.run(reload));
  watch([DEV_VARS, ...WRANGLER_FILES, ...running.inputs], running.readAt);
  welcome(url, running, madeToken);
  for (const line of notes) warn(line, 'yellow');
}
