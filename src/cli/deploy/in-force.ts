/** The wait of `weir deploy`: wrangler is done when the Worker is uploaded, which is before its file is in force. */
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { wait } from '../../util/wait.ts';
import { CommandError, say, warn } from '../terminal.ts';

/** The variable that a deploy adds to the Worker. */
export const DEPLOYED_AT = 'WEIR_DEPLOYED_AT';

/** Runs `wrangler deploy` with these arguments and variables added. */
export type Upload = (args: readonly string[], env: Readonly<Record<string, string>>) => void;

export interface Patience {
  readonly pollMs: number;
  readonly totalMs: number;
  /** From one isolate to all of them. */
  readonly spreadMs: number;
}

/** A control plane may keep its old code for five minutes, and in rare cases only its restart takes the file. */
const PATIENCE: Patience = { pollMs: 1000, totalMs: 360_000, spreadMs: 5000 };
const TIMEOUT_MS = 10_000;

/** A name on workers.dev, a custom domain, or a route for every path of one host. */
const WHOLE_HOST = /^(https?:\/\/)?([\w.-]+(?::\d+)?)(?:\/\*)?(?: \(.*\))?(?: \[enabled.*\]| \[previews.*\])?$/;

/** Wrangler reports a line of JSON for each thing that it did. */
export function originsIn(report: string): string[] {
  const entries = report.split('\n').flatMap((line) => (line.trim() ? [JSON.parse(line)] : []));
  const targets: string[] = entries.findLast(({ type }) => type === 'deploy')?.targets ?? [];
  return targets.flatMap((target) => {
    const [, scheme = 'https://', host] = WHOLE_HOST.exec(target) ?? [];
    return host ? [scheme + host] : [];
  });
}

/** Gives what stands in the way, or nothing. The old Worker is healthy too, but does not send the header. */
async function obstacle(origin: string, time: number): Promise<string | undefined> {
  try {
    const init = { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
    const response = await fetch(`${origin}/healthz?deploy=${time}`, init);
    await response.body?.cancel();
    if (response.headers.get('weir-deploy') === String(time)) return undefined;
    return `${origin}/healthz ${response.ok ? 'does not confirm it' : `answers ${response.status}`}`;
  } catch {
    return `${origin} cannot be reached`;
  }
}

/** Gives the deploy its time, which orders it among others, and resolves when its file is in force everywhere. */
export async function deployAndWait(file: string, upload: Upload, patience = PATIENCE): Promise<void> {
  const time = Date.now();
  const directory = mkdtempSync(join(tmpdir(), 'weir-deploy-'));
  // A pipeline that asks wrangler for its report still gets it.
  const report = process.env.WRANGLER_OUTPUT_FILE_PATH || join(directory, 'report.json');
  let origins: string[];
  try {
    upload(['--var', `${DEPLOYED_AT}:${time}`], { WRANGLER_OUTPUT_FILE_PATH: report });
    origins = existsSync(report) ? originsIn(readFileSync(report, 'utf8')) : [];
  } finally {
    rmSync(directory, { recursive: true });
  }
  if (origins.length === 0) {
    warn(`The Worker has no host name of its own to ask. ${file} takes effect with its first request.`);
    return;
  }
  say(`Waiting for ${file} to take effect`);
  for (const end = Date.now() + patience.totalMs; ; await wait(patience.pollMs)) {
    const obstacles = await Promise.all(origins.map((origin) => obstacle(origin, time)));
    if (obstacles.includes(undefined)) break;
    if (Date.now() >= end)
      throw new CommandError(
        `the Worker is deployed, but ${file} is not known to be in force: ${obstacles.join('; ')}. Read its log with npx wrangler tail`,
      );
  }
  await wait(patience.spreadMs);
  say('The deploy is in force');
}
