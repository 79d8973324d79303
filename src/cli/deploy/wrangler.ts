import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fromPackage } from '../package-root.ts';
import { CommandError, warn } from '../terminal.ts';

/** Wrangler looks for an update while it prints its banner. */
const OFFLINE = { WRANGLER_SEND_METRICS: 'false', WRANGLER_SEND_ERROR_REPORTS: 'false', WRANGLER_HIDE_BANNER: 'true' };

/** The project's own wrangler, and else the one that came with Weir. */
function program(): string {
  const paths = [resolve('.'), fromPackage('')];
  return join(dirname(createRequire(import.meta.url).resolve('wrangler/package.json', { paths })), 'bin/wrangler.js');
}

const ask = (...args: string[]): { status: number | null; stdout: string; stderr: string } =>
  spawnSync(process.execPath, [program(), ...args], {
    env: { ...process.env, ...OFFLINE, NO_COLOR: '1' },
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
  });

/** The names of the secrets that the deployed Worker has. `scope` chooses the environment. */
export function deployedSecrets(scope: readonly string[]): string[] {
  if (/"loggedIn":\s*false/.test(ask('whoami', '--json').stdout))
    throw new CommandError('you are not logged in to Cloudflare; run npx wrangler login, or set CLOUDFLARE_API_TOKEN');
  const { status, stdout, stderr } = ask('secret', 'list', '--format', 'json', ...scope);
  if (status === 0) return [...stdout.matchAll(/"name":\s*"([^"]+)"/g)].map(([, name]) => name);
  if (/Worker ".*".* not found/.test(stderr)) return [];
  for (const line of stderr.trim().split('\n')) warn(line);
  throw new CommandError("wrangler could not list the Worker's secrets, so nothing was deployed");
}

export function runDeploy(
  args: readonly string[],
  dryRun: boolean,
  variables: Readonly<Record<string, string>> = {},
): void {
  const { status } = spawnSync(process.execPath, [program(), 'deploy', ...(dryRun ? ['--dry-run'] : []), ...args], {
    env: { ...process.env, ...(dryRun && OFFLINE), ...variables },
    stdio: 'inherit',
  });
  if (status !== 0) throw new CommandError('wrangler failed; its reason is above');
}
