import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startBackend } from '../../../test/support/backend.ts';
import { startRig } from '../../../test/support/rig.ts';
import { deployAndWait, originsIn } from './in-force.ts';

const reportOf = (...targets) => `{"type":"wrangler-session"}\n${JSON.stringify({ type: 'deploy', targets })}\n`;
const topology = (name) => ({ sinks: [{ name, type: 'debug' }] });
const QUICK = { pollMs: 20, totalMs: 20_000, elsewhereMs: 0, spreadMs: 0 };

test('asks only at addresses where the Worker has every path', () => {
  const report = reportOf(
    'https://weir.shop.workers.dev',
    'a.example (custom domain - zone name: example) [enabled]',
    'b.example/* (zone id: 1)',
    'c.example (custom domain) [disabled]',
    'd.example/v1/*',
    '*.example/*',
    'schedule: * * * * *',
  );
  expect(originsIn(report)).toEqual(['https://weir.shop.workers.dev', 'https://a.example', 'https://b.example']);
});

test('is not satisfied by the old Worker, and returns when the new file is in force', async () => {
  const rig = await startRig(topology('old'), { edges: 1 });
  onTestFinished(rig.stop);
  let env;
  const upload = (args, { WRANGLER_OUTPUT_FILE_PATH }) => {
    env = Object.fromEntries([args[1].split(':')]);
    writeFileSync(WRANGLER_OUTPUT_FILE_PATH, reportOf(rig.url));
  };
  await expect(deployAndWait('weir.yaml', upload, { ...QUICK, totalMs: 0 })).rejects.toThrow(
    `weir.yaml is not known to be in force: ${rig.url}/healthz does not confirm it`,
  );

  const waiting = deployAndWait('weir.yaml', upload, QUICK);
  await rig.restart({ topology: topology('new'), env, except: { control: { topology: topology('old'), env: {} } } });
  await waiting;
  expect((await (await rig.admin('/topology')).json()).streams[0].sinks[0].name).toBe('new');
});

test('does not wait for a Worker that has no address', async () => {
  await deployAndWait('weir.yaml', () => {}, QUICK);
});

test('nor for an app that does not mount /healthz', async () => {
  const app = await startBackend({ status: 404 });
  onTestFinished(app.close);
  await deployAndWait('weir.yaml', (_, env) => writeFileSync(env.WRANGLER_OUTPUT_FILE_PATH, reportOf(app.url)), QUICK);
  expect(app.requests).toHaveLength(1);
});
