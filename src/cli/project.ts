/** What the working directory says about the Worker: its entry, topology, variables and bindings. */
import { existsSync, readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseToml } from 'smol-toml';
import { builtIn } from '../create-worker.ts';
import { messageOf } from '../pipeline/outcome.ts';
import { parse } from '../topology/document.ts';
import { type Loaded, load } from '../topology/load.ts';
import type { WorkerdOptions } from './local/workerd.ts';
import { fromPackage } from './package-root.ts';
import { CommandError } from './terminal.ts';

export const DEV_VARS = '.dev.vars';
export const WRANGLER_FILES = ['wrangler.toml', 'wrangler.jsonc', 'wrangler.json'];
const TOPOLOGY_FILES = ['weir.yaml', 'weir.yml', 'weir.json', 'weir.jsonc'];

interface WranglerConfig {
  main?: string;
  vars?: Record<string, unknown>;
  durable_objects?: { bindings?: { name: string }[] };
  r2_buckets?: { binding: string }[];
  ratelimits?: { name: string; simple: { limit: number; period: 10 | 60 } }[];
}

export interface Project extends Required<Pick<WorkerdOptions, 'r2Buckets' | 'ratelimits'>> {
  readonly worker: string;
  /** What a deployed Worker would also have: wrangler's `vars`, and `.dev.vars` in place of its secrets. */
  readonly vars: Record<string, unknown>;
  /** `vars`, with the process environment on top. */
  readonly env: Record<string, unknown>;
}

/** As editors and PowerShell save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function readText(file: string): string {
  try {
    const bytes = readFileSync(file);
    const encoding =
      bytes[0] === 0xff && bytes[1] === 0xfe
        ? 'utf-16le'
        : bytes[0] === 0xfe && bytes[1] === 0xff
          ? 'utf-16be'
          : 'utf-8';
    return new TextDecoder(encoding).decode(bytes);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new CommandError(`cannot read ${file}: ${code === 'ENOENT' ? 'there is no such file' : messageOf(error)}`);
  }
}

/** Another Worker's configuration, in a folder where Weir is merely run, is none of Weir's business. */
function readWrangler(): WranglerConfig {
  const file = WRANGLER_FILES.find((name) => existsSync(name));
  if (!file) return {};
  let config: WranglerConfig | undefined;
  try {
    config = (file.endsWith('.toml') ? parseToml(readText(file)) : parse(readText(file)).value) as
      | WranglerConfig
      | undefined;
  } catch (error) {
    throw new CommandError(`cannot read ${file}: ${messageOf(error).split('\n')[0]}`);
  }
  return config?.durable_objects?.bindings?.some(({ name }) => name === 'WEIR_OBJECTS') ? config : {};
}

export function readProject(): Project {
  const config = readWrangler();
  const vars = { ...config.vars, ...(existsSync(DEV_VARS) ? parseEnv(readText(DEV_VARS).replace(/\r\n/g, '\n')) : {}) };
  return {
    worker: config.main ? resolve(config.main) : fromPackage('src/worker.ts'),
    vars,
    env: { ...vars, ...process.env },
    r2Buckets: (config.r2_buckets ?? []).map(({ binding }) => binding),
    ratelimits: Object.fromEntries((config.ratelimits ?? []).map(({ name, simple }) => [name, { simple }])),
  };
}

export const DEFAULT_TOPOLOGY = fromPackage('infra/default.yaml');

/** The file that was named, else the project's own, else the default. `npm start` runs in the package's folder, so a name is also tried where npm was run. */
export function topologyFile(named: string | undefined): string {
  if (named === undefined) return TOPOLOGY_FILES.find((name) => existsSync(name)) ?? relative('.', DEFAULT_TOPOLOGY);
  const whereTyped = resolve(process.env.INIT_CWD ?? '.', named);
  return !existsSync(named) && existsSync(whereTyped) ? whereTyped : named;
}

export async function loadFile(
  file: string,
  project: Project,
  bindings?: readonly string[],
): Promise<Loaded & { text: string }> {
  const text = readText(file);
  return { text, ...(await load(text, { file, env: project.env, components: builtIn, bindings })) };
}
