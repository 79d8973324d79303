import { expect, onTestFinished, test } from 'vitest';
import { topologyText } from '../support/client.ts';
import { projectWith } from '../support/project.ts';
import { read } from '../support/reference.ts';
import { serveWeir } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';

test("the manual's Hono app keeps its own routes, and takes telemetry through a batch under a path", async () => {
  const [, app] = /```ts\n(\/\/ worker.ts\nimport \{ Hono.*?)```/s.exec(read('docs/custom-components.md'));
  const topology = topologyText({
    stages: [{ name: 'batch', type: 'batch', spec: { timeout: '10ms' } }],
    sinks: [{ name: 'console', type: 'debug' }],
  });
  const weir = await serveWeir(undefined, { cwd: projectWith({ 'worker.ts': app, 'weir.yaml': topology }) });
  onTestFinished(weir.stop);
  expect(await (await weir.fetch('/')).text()).toBe('Hello');
  expect((await weir.post('logs', logs([log('mounted')]), { path: '/telemetry' })).status).toBe(200);
  expect((await weir.counts('main/console')).out).toBe(1);
});
