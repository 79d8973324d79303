export const RUNTIMES = ['workerd', 'node', 'bun', 'deno'] as const;

export type RuntimeName = (typeof RUNTIMES)[number];

export type ProcessRuntime = Exclude<RuntimeName, 'workerd'>;

/** Every waiting request survives a collection of the young heap, and helper threads spend more on that than they save. */
const ONE_SCAVENGER = '--no-parallel-scavenge';

const PERMISSIONS = ['--allow-net', '--allow-env', '--allow-read', '--allow-write', '--allow-sys'];

/** What goes between the program's name and the file that it is to run. */
export const ARGUMENTS: Record<ProcessRuntime, readonly string[]> = {
  node: [],
  bun: [],
  deno: ['run', `--v8-flags=${ONE_SCAVENGER}`, ...PERMISSIONS],
};
