/** What the working directory says about the Worker: its entry, components, topology, variables and bindings. */
import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { messageOf } from '../component/outcome.ts';
import type { Components } from '../component/registry.ts';
import { builtIn } from '../create-worker.ts';
import { parse } from '../topology/document.ts';
import type { TopologyFile } from '../topology/file.ts';
import { unknown } from '../topology/wording.ts';
import { asTyped, parseVariables, readText } from './files.ts';
import type { WorkerdOptions } from './local/workerd.ts';
import { fromPackage } from './package-root.ts';
import { CommandError } from './terminal.ts';

export const DEV_VARS = '.dev.vars';

export const NO_PROJECT = 'there is no wrangler.toml for Weir here; make a project with weir init';

/** In the order in which wrangler looks for them. */
export const WRANGLER_FILES = ['wrangler.json', 'wrangler.jsonc', 'wrangler.toml'];
const TOPOLOGY_FILES = ['weir.yaml', 'weir.yml', 'weir.json', 'weir.jsonc'];

interface WranglerConfig {
  main?: string;
  compatibility_flags?: string[];
  vars?: Record<string, unknown>;
  durable_objects?: { bindings?: { name: string }[] };
  r2_buckets?: { binding: string }[];
  services?: { binding: string }[];
  vpc_services?: { binding: string }[];
  ratelimits?: { name: string; simple: { limit: number; period: 10 | 60 } }[];
  env?: Record<string, WranglerConfig>;
}

export interface Project extends Required<Pick<WorkerdOptions, 'r2Buckets' | 'ratelimits' | 'services'>> {
  /** Missing in a folder that has no wrangler configuration for Weir. */
  readonly wrangler: WranglerConfig | undefined;
  readonly worker: string;
  readonly components: Components;
  /** The topology that the project's own Worker is deployed with. */
  readonly bundled: TopologyFile | undefined;
  /** The files that the project's own Worker is made of. */
  readonly inputs: readonly string[];
  /** What a deployed Worker would also have: wrangler's `vars`, and `.dev.vars` in place of its secrets. */
  readonly vars: Record<string, unknown>;
  /** `vars`, with the process environment on top. */
  readonly env: Record<string, unknown>;
  readonly bindings: readonly string[];
}

export interface ProjectOptions {
  /** In place of wrangler's `main`. */
  readonly worker?: string;
  /** One of wrangler's environments. */
  readonly env?: string;
}

function parseWrangler(file: string): WranglerConfig {
  const text = readText(file);
  try {
    if (file.endsWith('.toml')) return parseToml(text) as WranglerConfig;
    const { value, errors } = parse(text);
    if (errors.length > 0) throw new Error(`line ${errors[0].line}: ${errors[0].message}`);
    return value ?? {};
  } catch (error) {
    throw new CommandError(`cannot read ${file}: ${messageOf(error).split('\n')[0]}`);
  }
}

/** Another Worker's configuration, in a folder where Weir is merely run, is none of Weir's business. */
function readWrangler(environment: string | undefined): WranglerConfig | undefined {
  const file = WRANGLER_FILES.find((name) => existsSync(name));
  if (!file) return undefined;
  const top = parseWrangler(file);
  // An environment inherits the entry and the flags, and neither variables nor bindings.
  const config = environment === undefined ? top : top.env?.[environment];
  if (!config) throw new CommandError(unknown('environment', String(environment), Object.keys(top.env ?? {})));
  const isWeir = config.durable_objects?.bindings?.some(({ name }) => name === 'WEIR_OBJECTS');
  return isWeir ? { main: top.main, compatibility_flags: top.compatibility_flags, ...config } : undefined;
}

async function readWorker(
  main: string | undefined,
): Promise<Pick<Project, 'worker' | 'components' | 'bundled' | 'inputs'>> {
  const worker = main ? resolve(main) : fromPackage('dist/worker.js');
  if (!main || worker === fromPackage('src/worker.ts'))
    return { worker, components: builtIn, bundled: undefined, inputs: [] };
  const { components, bundled, inputs } = await (await import('./own-worker.ts')).readOwnWorker(worker);
  const value = JSON.stringify(parse(bundled.text).value);
  const file = inputs.find((input) => {
    if (!/\.(ya?ml|jsonc?)$/.test(input)) return false;
    const text = readText(input);
    return text === bundled.text.replace(/^\uFEFF/, '') || (value && JSON.stringify(parse(text).value) === value);
  });
  const own = file ? { file, text: readText(file) } : { file: `the topology in ${main}`, text: bundled.text };
  return { worker, components, bundled: own, inputs };
}

export async function openProject(options: ProjectOptions = {}): Promise<Project> {
  const wrangler = readWrangler(options.env);
  const vars = { ...wrangler?.vars, ...(existsSync(DEV_VARS) ? parseVariables(readText(DEV_VARS)) : {}) };
  const r2Buckets = (wrangler?.r2_buckets ?? []).map(({ binding }) => binding);
  const ratelimits = Object.fromEntries((wrangler?.ratelimits ?? []).map(({ name, simple }) => [name, { simple }]));
  const services = [...(wrangler?.services ?? []), ...(wrangler?.vpc_services ?? [])].map(({ binding }) => binding);
  return {
    ...(await readWorker(options.worker ?? wrangler?.main)),
    wrangler,
    vars,
    env: { ...vars, ...process.env },
    r2Buckets,
    ratelimits,
    services,
    bindings: [...r2Buckets, ...Object.keys(ratelimits), ...services],
  };
}

const fileAt = (file: string): TopologyFile => ({ file, text: readText(file) });

/** What a deploy would put in force. */
export const bundledTopology = (project: Project): TopologyFile =>
  project.bundled ?? fileAt(relative('.', fromPackage('infra/default.yaml')));

/** The file that was named, else the project's own. */
export function findTopology(named: string | undefined, project: Project): TopologyFile | undefined {
  if (named !== undefined) return fileAt(asTyped(named));
  const usual = TOPOLOGY_FILES.find((name) => existsSync(name));
  // Weir's own Worker, given by another entry, bundles the default, which a file in this folder outranks.
  const isDefault = project.bundled && resolve(project.bundled.file) === fromPackage('infra/default.yaml');
  return usual && (!project.bundled || isDefault) ? fileAt(usual) : project.bundled;
}

/** For commands to which Weir's default topology would be a surprise, outside Weir's own checkout. */
export function readTopology(named: string | undefined, project: Project): TopologyFile {
  const found = findTopology(named, project) ?? (project.wrangler && bundledTopology(project));
  if (!found) throw new CommandError('there is no weir.yaml here; name a topology file, or make one with weir init');
  return found;
}
