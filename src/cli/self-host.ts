/** `weir bundle`: the Worker in one file, beside a configuration that runs it in plain workerd. */
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { titleOf } from '../topology/topology.ts';
import { either } from '../topology/wording.ts';
import { readText } from './files.ts';
import { bundleWorker } from './local/bundle.ts';
import { fromPackage } from './package-root.ts';
import { bundledTopology, NO_PROJECT, openProject } from './project.ts';
import { CommandError, say } from './terminal.ts';
import { loadAllowingUnset, topologyOf } from './topology.ts';

const MARKER = /^( *)# The topology's variables.*\n/m;

export async function bundle(directory: string): Promise<void> {
  const project = await openProject();
  if (!project.wrangler) throw new CommandError(NO_PROJECT);
  const source = bundledTopology(project);
  const loaded = await loadAllowingUnset(source, { ...project, env: {}, bindings: undefined });
  const { sources, streams } = topologyOf(loaded, source.file);
  const bound = [...sources, ...streams.flatMap(({ nodes }) => nodes)].find(({ traits }) => traits.bindings?.length);
  if (bound)
    throw new CommandError(
      `${titleOf(bound)} uses a binding, which only Cloudflare provides; configure it without one`,
    );
  if (existsSync(join(directory, 'worker.js')) && !existsSync(join(directory, 'workerd.capnp')))
    throw new CommandError(`${directory} has a worker.js that weir bundle did not write; name another folder`);

  // Such a name needs no escaping, and no topology can refer to another.
  const names = new Set([
    ...loaded.variables.keys(),
    ...Object.keys(project.vars).filter((name) => /^(?!WEIR_)\w+$/.test(name)),
  ]);
  const config = readText(fromPackage('infra/self-host/workerd.capnp')).replace(
    MARKER,
    (line, indent) =>
      line + [...names].map((name) => `${indent}(name = "${name}", fromEnvironment = "${name}"),\n`).join(''),
  );
  const { script } = await bundleWorker(project.worker, { minify: true });
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, 'worker.js'), script);
  writeFileSync(join(directory, 'workerd.capnp'), config);
  copyFileSync(fromPackage('infra/self-host/weir.service'), join(directory, 'weir.service'));
  say(`Wrote worker.js, workerd.capnp and weir.service to ${directory}`);
  if (loaded.unset.length > 0) say(`workerd's environment must set ${either(loaded.unset, 'and')}`);
}
