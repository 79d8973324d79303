import { existsSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { DATABASE_FILE } from '../../adapters/process/disk.ts';
import type { RuntimeName } from '../runtimes.ts';
import { readCard } from './card.ts';

/** A warning when the folder has state that this runtime does not read. Node, Bun and Deno share theirs. */
export function otherState(state: string, runtime: RuntimeName): string[] {
  const readsSqlite = runtime === 'node' ? isBuiltin('node:sqlite') : runtime !== 'workerd';
  const unread = [
    runtime !== 'workerd' && existsSync(join(state, 'do')) && '--runtime workerd',
    !readsSqlite && existsSync(join(state, DATABASE_FILE)) && 'a process with SQLite',
  ];
  return unread
    .filter(Boolean)
    .map((whose) => `${state} has the state of ${whose}: its versions, tenants and stored data are not used here`);
}

/** A warning when another `weir serve` has the folder. workerd takes no lock on it, so the two would share their rows. */
export function otherUser(state: string): string[] {
  const { pid, url } = readCard(state) ?? {};
  if (!pid || pid === process.pid) return [];
  try {
    // Signal 0 only asks whether the process is there.
    process.kill(pid, 0);
  } catch {
    return [];
  }
  return [
    `${state} is in use by the weir serve at ${url}, and two on one folder can lose stored data; stop one, or give this one another --state`,
  ];
}
