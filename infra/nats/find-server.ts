/** Finds `nats-server`: on PATH, or else Debian's package, unpacked into .cache/ without root. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { fromPackage } from '../../src/cli/package-root.ts';

const run = promisify(execFile);
const NAME = process.platform === 'win32' ? 'nats-server.exe' : 'nats-server';

const INSTALL: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'brew install nats-server',
  win32: 'choco install nats-server',
};

export async function findNatsServer(cache = fromPackage('.cache'), env = process.env): Promise<string> {
  const cached = join(cache, NAME);
  const places = [...(env.PATH ?? '').split(delimiter).map((folder) => join(folder, NAME)), cached];
  const found = places.find((path) => existsSync(path));
  if (found) return found;
  await mkdir(cache, { recursive: true });
  // Each caller works in a folder of its own and ends with an atomic rename, so callers can race.
  const work = await mkdtemp(join(cache, 'nats-server-'));
  try {
    await rename(await unpack(work, env), cached);
    return cached;
  } catch (cause) {
    const command = INSTALL[process.platform] ?? 'go install github.com/nats-io/nats-server/v2@latest';
    const message = `nats-server is not on PATH, and apt could not fetch it. Install it with:\n\n  ${command}\n`;
    throw new Error(message, { cause });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

async function unpack(work: string, env: NodeJS.ProcessEnv): Promise<string> {
  const options = { cwd: work, env, timeout: 120_000 };
  const download = (...settings: string[]) => run('apt-get', [...settings, 'download', 'nats-server'], options);
  await download().catch(async () => {
    // The system's package lists are empty or stale, and only root may renew them.
    await mkdir(join(work, 'lists/partial'), { recursive: true });
    const own = ['-o', `Dir::State::Lists=${work}/lists`, '-o', `Dir::Cache=${work}`];
    // One unreachable repository fails the update, and need not be the one that has the package.
    await run('apt-get', [...own, 'update'], options).catch(() => {});
    await download(...own);
  });
  const [deb] = (await readdir(work)).filter((name) => name.endsWith('.deb'));
  await run('dpkg-deb', ['--extract', deb, 'files'], options);
  const binary = join(work, 'files/usr/sbin', NAME);
  return existsSync(binary) ? binary : join(work, 'files/usr/bin', NAME);
}
