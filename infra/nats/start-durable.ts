/** `weir serve` with the durable example, a nats-server for it and, without BACKEND_URL, a second Weir as its backend. */
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { fromPackage } from '../../src/cli/package-root.ts';
import { messageOf } from '../../src/component/outcome.ts';
import { findNatsServer } from './find-server.ts';

const CLI = fromPackage('dist/cli.js');

/**
 * Gives the first group of `ready` once the program has said it, and with `echo` shows what it says afterwards. It
 * has a process group of its own, so that after Ctrl-C it is still there for Weir's last batch.
 */
function start(command: string, args: string[], ready: RegExp, echo: boolean): Promise<string> {
  const child = spawn(command, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  process.once('exit', () => child.kill());
  return new Promise((resolve, reject) => {
    let said = '';
    const listen = (chunk: Buffer): void => {
      said += chunk;
      const found = ready.exec(said)?.[1];
      if (!found) return;
      for (const stream of [child.stdout, child.stderr]) {
        stream.off('data', listen);
        if (echo) stream.pipe(process.stdout, { end: false });
      }
      resolve(found);
    };
    child.stdout.on('data', listen);
    child.stderr.on('data', listen);
    child.on('error', reject).on('close', () => reject(new Error(`${command} did not start:\n${said}`)));
  });
}

async function startServers(state: string): Promise<void> {
  const { NATS_PORT = '4222', BACKEND_URL } = process.env;
  const files = ['--config', fromPackage('infra/nats/nats-server.conf'), '--store_dir', join(state, 'nats')];
  const listening = /client connections on (\S+)\n.*Server is ready/s;
  process.env.NATS_URL = `nats://${await start(await findNatsServer(), [...files, '--port', NATS_PORT], listening, false)}`;
  console.log(`NATS is at ${process.env.NATS_URL}`);
  if (BACKEND_URL) return;
  const backend = [CLI, 'serve', fromPackage('infra/default.yaml'), '--port', '0', '--state', join(state, 'backend')];
  process.env.BACKEND_URL = await start(process.execPath, backend, /listening on (\S+) .*curl .*\n\n/s, true);
  console.log('The backend is a second Weir, which prints what it gets');
}

const { state } = parseArgs({ options: { state: { type: 'string', default: '.weir' } }, strict: false }).values;
const interrupted = (): never => process.exit(1);
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

for (const signal of SIGNALS) process.on(signal, interrupted);
await startServers(String(state)).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
process.argv.splice(2, 0, 'serve', fromPackage('infra/examples/durable.yaml'));
await import(pathToFileURL(CLI).href);
for (const signal of SIGNALS) process.off(signal, interrupted);
