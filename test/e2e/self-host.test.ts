/** What `weir bundle` writes, run by workerd with nothing of Weir's in front. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import workerd from 'workerd';
import { COMPATIBILITY } from '../../src/cli/local/workerd.ts';
import { startBackend } from '../support/backend.ts';
import { topologyText } from '../support/client.ts';
import { projectWith, weirIn } from '../support/project.ts';
import { read } from '../support/reference.ts';
import { log, logs, plainAttributes } from '../support/telemetry.ts';
import { ADMIN_TOKEN, clientOf } from '../support/weir.ts';

const topology = (timeout) =>
  topologyText({
    stages: [
      {
        name: 'who',
        type: 'transform',
        spec: { steps: [{ set: 'attributes.from', value: 'request.ip + request.country' }] },
      },
      { name: 'batch', type: 'batch', spec: { timeout } },
    ],
    sinks: [{ name: 'backend', type: 'otlp', spec: { url: '${env:BACKEND_URL}' } }],
  });

const cwd = projectWith({ 'weir.yaml': topology('10ms') });

beforeAll(async () => {
  expect(await weirIn(cwd, ['bundle', 'out'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('BACKEND_URL'),
  });
});

async function start(state: string, env = {}) {
  const backend = await startBackend();
  mkdirSync(join(cwd, state), { recursive: true });
  const args = [
    'serve',
    'out/workerd.capnp',
    `--directory-path=state=${state}`,
    '--socket-addr=http=127.0.0.1:0',
    '--control-fd=3',
  ];
  const child = spawn(workerd.default ?? workerd, args, {
    cwd,
    env: { BACKEND_URL: backend.url, WEIR_ADMIN_TOKEN: ADMIN_TOKEN, ...env },
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
  });
  const exited = once(child, 'exit');
  onTestFinished(() => Promise.all([child.kill('SIGKILL'), backend.close()]));
  const [listening] = await once(child.stdio[3], 'data');
  return { ...clientOf(`http://127.0.0.1:${JSON.parse(listening).port}`), backend, child, exited };
}

test("the configuration has the Worker's compatibility settings", () => {
  const config = read('infra/self-host/workerd.capnp');
  for (const [name, value] of Object.entries(COMPATIBILITY))
    expect(JSON.parse(new RegExp(`${name} = (.*),`).exec(config)[1])).toEqual(value);
});

test.for([
  ['the peer, whatever the headers claim', {}, '127.0.0.1'],
  ['what a trusted proxy says', { WEIR_TRUSTED_PROXIES: '127.0.0.0/8' }, '203.0.113.5'],
])("the client's address is %s", async ([, env, expected]) => {
  const weir = await start(`state-${expected}`, env);
  const headers = {
    'cf-connecting-ip': '192.0.2.1',
    'x-forwarded-for': '192.0.2.2, 203.0.113.5',
    'mf-cf-blob': '{"country":"NL","clientIp":"192.0.2.3:1"}',
  };
  expect((await weir.post('logs', logs([log('one')]), { headers })).status).toBe(200);
  expect(weir.backend.records('logs').map(({ record }) => plainAttributes(record.attributes).from)).toEqual([expected]);
});

test('on SIGTERM an open batch is delivered and answered, and a pushed topology outlives the restart', async () => {
  const weir = await start('state');
  expect((await weir.admin('/topology', { method: 'PUT', body: topology('1500ms') })).status).toBe(200);
  const answer = weir.post('logs', logs([log('held')]));
  await expect.poll(async () => (await weir.counts('main/who')).out).toBe(1);
  weir.child.kill('SIGTERM');
  expect((await answer).status).toBe(200);
  expect(weir.backend.records('logs')).toHaveLength(1);
  expect(await weir.exited).toEqual([0, null]);

  const again = await start('state');
  expect((await again.admin('/topology')).headers.get('etag')).toBe('"2"');
});
