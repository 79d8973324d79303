import { expect, onTestFinished, test } from 'vitest';
import { LocalServer } from '../../src/cli/local/server.ts';
import { startBackend } from '../support/backend.ts';

/** A Worker that is as healthy as the server at that address. */
const workerAsking = (url) => ({
  script: `export class WeirObject {} export class WeirControl {} export default { fetch: () => fetch('${url}') };`,
  bindings: {},
});

test('while the previous Worker no longer starts either, a reload that mends it gets through', async () => {
  const [failing, healthy] = await Promise.all([startBackend(), startBackend()]);
  const server = new LocalServer(workerAsking(failing.url), () => {});
  onTestFinished(() => Promise.all([server.stop(), failing.close(), healthy.close()]));
  const { port } = await server.start('127.0.0.1', 0);
  failing.answer({ status: 500 });
  expect(await server.reload(workerAsking(failing.url))).toMatch(/does not load/);
  expect(await server.reload(workerAsking(healthy.url))).toBeUndefined();
  expect((await fetch(`http://127.0.0.1:${port}/healthz`)).status).toBe(200);
});
