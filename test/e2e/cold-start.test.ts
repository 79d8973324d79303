/** What a cold isolate must be able to do without. Each of these would cost it milliseconds. */
import { expect, onTestFinished, test } from 'vitest';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';
import { recordsOf, startBackend } from '../support/backend.ts';
import { startRig } from '../support/rig.ts';
import { log, logs, plainValue } from '../support/telemetry.ts';

const NEEDED = /^(zod|hono\/utils\/url|#packages|node:|cloudflare:)/;

/** Every other package fails when it is evaluated, and so does a built-in module that is asked for later. */
const { script } = await bundleWorker(fromPackage('src/worker.ts'), {
  banner: { js: 'process.getBuiltinModule = (name) => { throw new Error(`${name} was evaluated`); };' },
  plugins: [
    {
      name: 'unneeded',
      setup(build) {
        build.onResolve({ filter: /^[^./]/ }, ({ path }) =>
          NEEDED.test(path) ? undefined : { path, namespace: 'no' },
        );
        build.onLoad({ filter: /./, namespace: 'no' }, ({ path }) => ({
          contents: `module.exports = {}; throw new Error('${path} was evaluated');`,
        }));
      },
    },
  ],
});

const TOPOLOGY = `
sources:
  - { name: in, type: otlp, spec: { keys: [{ name: app, key: "\${env:KEY}" }] } }
streams:
  - name: main
    source: in
    stages:
      - { name: quiet, type: drop, when: { logs: "record.severity_number < 9 && attributes.get_attr('keep') != 'yes'" } }
    sinks:
      - { name: out, type: otlp, spec: { url: "\${env:BACKEND}" } }
`;

test('start-up evaluates no built-in module but node:buffer', () => {
  expect(new Set(Array.from(script.matchAll(/^import .*?"(.+)";$/gm), ([, name]) => name))).toEqual(
    new Set(['node:buffer']),
  );
});

test('once one isolate has read a plain topology, the others need no library but zod, also after a restart', async () => {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const env = { KEY: 'the-key', BACKEND: backend.url };
  const except = { edge1: { script }, control: { script } };
  const weir = await startRig(TOPOLOGY, { env, except, cold: true });
  onTestFinished(weir.stop);
  const records = logs([log('debug', {}, { severity_number: 5 }), log('info', {}, { severity_number: 9 })]);
  const send = async () =>
    (await weir.edges[1].post('logs', records, { headers: { authorization: 'Bearer the-key' } })).status;

  expect(await send()).toBe(503);
  expect((await weir.edges[0].fetch('/healthz')).status).toBe(200);
  await expect.poll(send, { timeout: 20_000 }).toBe(200);
  expect(weir.output()).toContain('yaml was evaluated');

  await weir.restart();
  expect(await send()).toBe(200);
  const delivered = backend.accepted().flatMap(recordsOf);
  expect(delivered.map(({ record }) => plainValue(record.body))).toEqual(['info', 'info']);
});
