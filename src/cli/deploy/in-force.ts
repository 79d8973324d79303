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
  /** For an address that does not lead to Weir's `/healthz`. A new host name takes a moment to. */
  readonly elsewhereMs: number;
  /** From one isolate to all of them. */
  readonly spreadMs: number;
}

/** A control plane may keep its old code for five minutes, and in rare cases only its restart takes the file. */
const PATIENCE: Patience = { pollMs: 1000, totalMs: 360_000, elsewhereMs: 30_000, spreadMs: 5000 };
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

interface Obstacle {
  readonly text: string;
  /** Something else answers: an app that mounts only some of Weir's paths, or a login page. */
  readonly elsewhere?: boolean;
}

/** Gives what stands in the way, or nothing. The old Worker is healthy too, but does not send the header. */
async function obstacle(origin: string, time: number): Promise<Obstacle | undefined> {
  try {
    const init = { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
    const response = await fetch(`${origin}/healthz?deploy=${time}`, init);
    await response.body?.cancel();
    if (response.headers.get('weir-deploy') === String(time)) return undefined;
    const text = `${origin}/healthz ${response.ok ? 'does not confirm it' : `answers ${response.status}`}`;
    return { text, elsewhere: response.status >= 300 && response.status < 500 };
  } catch {
    return { text: `${origin} cannot be reached` };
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
  for (const start = Date.now(); ; await wait(patience.pollMs)) {
    const obstacles = await Promise.all(origins.map((origin) => obstacle(origin, time)));
    if (obstacles.includes(undefined)) break;
    const why = obstacles.map((found) => found?.text).join('; ');
    if (obstacles.every((found) => found?.elsewhere) && Date.now() - start >= patience.elsewhereMs)
      return warn(`The Worker cannot be asked: ${why}. ${file} takes effect with its first request.`);
    if (Date.now() - start >= patience.totalMs)
      throw new CommandError(
        `the Worker is deployed, but ${file} is not known to be in force: ${why}. Read its log with npx wrangler tail`,
      );
  }
  await wait(patience.spreadMs);
  say('The deploy is in force');
}
