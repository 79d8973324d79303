/** `weir serve --runtime node` on Node 20. */
import { afterAll, expect, test } from 'vitest';
import { topologyText } from '../support/client.ts';
import { weirIn, writeFiles } from '../support/project.ts';
import { scratchDirectory, serveWeir } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';

const sinks = [{ name: 'out', type: 'debug' }];
const weir = await serveWeir({ sinks });
afterAll(weir.stop);

const NO_SQLITE = /no built-in SQLite; use Node 22.13/;

test('zstd gets a 415 that says so', async () => {
  expect(await weir.post('logs', logs([log('a')]), { headers: { 'content-encoding': 'zstd' } })).toMatchObject({
    status: 415,
    message: expect.stringContaining('has no zstd'),
  });
});

test('the playground says that it would lose digits of a long number', async () => {
  const body = '{"payload":{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":1700000000123456789}]}]}]}}';
  const answer = await weir.admin('/playground', { method: 'POST', body });
  expect([answer.status, (await answer.json()).message]).toEqual([415, expect.stringContaining('"timeUnixNano"')]);
});

test('a push is refused, and the rest of the admin API answers', async () => {
  expect(await weirIn(weir.cwd, ['send'])).toMatchObject({ code: 0 });
  const pushed = await weir.admin('/topology', { method: 'PUT', body: topologyText({ sinks }) });
  expect([pushed.status, (await pushed.json()).message]).toEqual([409, expect.stringMatching(NO_SQLITE)]);
  for (const path of ['/stats', '/metrics', '/graph', '/versions/1', '/stored', '/tenants', '/sourcemaps'])
    expect([path, (await weir.admin(path)).status]).toEqual([path, 200]);
});

test('a node that stores is a load error, at the start and in a saved file, which then changes nothing', async () => {
  const storing = { sinks: [{ ...sinks[0], buffer: true }] };
  const cwd = writeFiles(scratchDirectory(), { 'weir.yaml': topologyText(storing) });
  expect(await weirIn(cwd, ['serve', '--port', '0'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(NO_SQLITE),
  });
  weir.write(storing);
  await Promise.all([weir.until(NO_SQLITE), weir.until(/Not reloaded/)]);
  expect((await weir.post('logs', logs([log('a')]))).status).toBe(200);
});
