export const RUNTIMES = ['workerd', 'node', 'bun', 'deno'] as const;

export type RuntimeName = (typeof RUNTIMES)[number];

export type ProcessRuntime = Exclude<RuntimeName, 'workerd'>;

/**
 * Left to itself, V8 collects a heap as small as Weir's in full twice a second under load. It does so again in every
 * pause, when no request is alive, and then throws away the optimised code that relied on the layout of their objects.
 */
const V8_FLAGS = ['--initial-old-space-size=128', '--no-memory-reducer'];

const PERMISSIONS = ['--allow-net', '--allow-env', '--allow-read', '--allow-write', '--allow-sys'];

/** What goes between the program's name and the file that it is to run. */
export const ARGUMENTS: Record<ProcessRuntime, readonly string[]> = {
  node: V8_FLAGS,
  bun: [],
  deno: ['run', `--v8-flags=${V8_FLAGS.join(',')}`, ...PERMISSIONS],
};
