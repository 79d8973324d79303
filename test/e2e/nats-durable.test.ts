import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { freePort } from '../support/nats-server.ts';
import { PATIENTLY } from '../support/nats-topology.ts';
import { scratchDirectory } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';
import { clientOf } from '../support/weir.ts';

it('npm run start:durable carries a record through JetStream to a backend, and Ctrl-C ends it all', async () => {
  const [state, natsPort] = [scratchDirectory(), await freePort()];
  const args = ['infra/run-script.js', 'infra/nats/start-durable.ts', '--port', '0', '--state', state];
  const env = { ...process.env, NATS_PORT: String(natsPort), BACKEND_URL: '' };
  const child = spawn(process.execPath, args, { cwd: fromPackage(''), env, detached: true });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
    rmSync(state, { recursive: true, maxRetries: 10 });
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }

  await expect.poll(() => output, { timeout: 50_000 }).toMatch(/listening on \S+ with \S+durable.yaml/);
  const weir = clientOf(/listening on (\S+)/.exec(output)[1]);
  expect(await weir.post('logs', logs([log('all the way')]))).toMatchObject({ status: 200 });
  await expect.poll(() => output, PATIENTLY).toContain('all the way');

  process.kill(-child.pid, 'SIGINT');
  expect(await exited).toEqual([0, null]);
  const refused = () => {
    const socket = connect(natsPort, '127.0.0.1');
    return once(socket, 'connect').then(() => void socket.destroy(), Boolean);
  };
  await vi.waitUntil(refused, PATIENTLY);
}, 90_000);
