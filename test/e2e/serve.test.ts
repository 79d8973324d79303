/** `weir serve`, as a process. */
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { startBackend } from '../support/backend.ts';
import { topologyText } from '../support/client.ts';
import { writeFiles } from '../support/project.ts';
import { scratchDirectory, serveWeir, spawnProgram, spawnWeir } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';

let backend;
let weir;

beforeAll(async () => {
  backend = await startBackend();
});
afterAll(() => backend.close());
afterEach(async () => {
  await weir?.stop();
  weir = undefined;
  backend.reset();
});

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 50 });
const sinks = (path = '') => [{ name: 'out', type: 'otlp', spec: { url: backend.url + path } }];
const slowBatch = (path?) => ({
  spec: { delivery_timeout: '10m' },
  stages: [{ name: 'batch', type: 'batch', spec: { timeout: '5m' } }],
  sinks: sinks(path),
});

/** Resolves once the request is waiting in the batch. */
async function waitingCaller() {
  const answer = weir.post('logs', logs([log('held')]));
  await eventually(async () => expect((await weir.counts('main/')).in).toBe(1));
  return { answer };
}

const processes = () =>
  execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent]) => [Number(pid), Number(parent)]);
const descendants = (of) => processes().flatMap(([pid, parent]) => (parent === of ? [pid, ...descendants(pid)] : []));

test('with no topology, the request that it prints comes out on the console', async () => {
  weir = await serveWeir(undefined);
  const [, body] = await weir.until(/curl \S+\/v1\/logs .* -d '(.*)'/);
  await weir.fetch('/v1/logs', { method: 'POST', body, headers: { 'content-type': 'application/json' } });
  await eventually(() => expect(weir.output()).toContain('INFO Hello from curl'));
});

test.each([
  ['Ctrl-C, which signals the whole process group,', (child) => process.kill(-child.pid, 'SIGINT')],
  ['SIGTERM', (child) => child.kill('SIGTERM')],
])('%s delivers the open batch, answers its caller, exits 0 and leaves nothing running', async (_, signal) => {
  weir = await serveWeir(slowBatch());
  const { answer } = await waitingCaller();
  const started = descendants(weir.child.pid);
  signal(weir.child);
  expect([(await answer).status, (await weir.exited).code, backend.records('logs').length]).toEqual([200, 0, 1]);
  await eventually(() => expect(processes().filter(([pid]) => started.includes(pid))).toEqual([]));
});

test('when it is killed, workerd goes too', async () => {
  weir = await serveWeir({ sinks: sinks() });
  const started = descendants(weir.child.pid);
  expect(started.length).toBeGreaterThan(1);
  weir.child.kill('SIGKILL');
  await eventually(() => expect(processes().filter(([pid]) => started.includes(pid))).toEqual([]));
});

test('a changed file is reloaded: the open batch finishes under the old one, and a bad one changes nothing', async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, '.dev.vars'), '\uFEFFPREFIX="/new"\r\n');
  weir = await serveWeir(slowBatch('/old'), { cwd });
  const { answer } = await waitingCaller();
  weir.write({ sinks: sinks('${env:PREFIX}') });
  await weir.until(/Reloaded/);
  weir.write({ sinks: [] });
  await weir.until(/needs at least one entry\n.*Not reloaded/s);
  expect([(await answer).status, (await weir.post('logs', logs([log('next')]))).status]).toEqual([200, 200]);
  expect(backend.requests.map(({ path }) => path)).toEqual(['/old/v1/logs', '/new/v1/logs']);
});

test('says what a saved file has replaced and how to get it back, and when a push stays in force', async () => {
  const cwd = scratchDirectory();
  weir = await serveWeir({ sinks: sinks() }, { cwd });
  await weir.admin('/streams/main', { method: 'PATCH', body: '{ "active": false }' });
  writeFileSync(join(cwd, '.dev.vars'), 'OTHER=1');
  await weir.until(/Version 2 \(stream main turned off\) stays in force, and not \S+, until that file changes/);
  weir.write(`${topologyText({ sinks: sinks() })}\n# A comment.\n`);
  await weir.until(/has replaced version 2 \(stream main turned off\):.*\n {2}-[^\n]*active.*weir rollback 2\./s);
});

test('a second one on the same state folder says so, and names the way out', async () => {
  weir = await serveWeir({ sinks: sinks() });
  await weir.until(/Admin token/);
  const second = spawnWeir(['serve', '--port', '0'], { cwd: weir.cwd });
  onTestFinished(() => second.child.kill() && second.exited);
  const [, url] = await second.until(/\.weir is in use by the weir serve at (\S+), .* --state/);
  expect(url).toBe(weir.url);
  expect(weir.output()).not.toContain('is in use');
});

test('a file that is saved while Weir starts is reloaded', async () => {
  const cwd = writeFiles(scratchDirectory(), { 'weir.yaml': topologyText({ sinks: sinks() }) });
  const starting = spawnWeir(['serve', '--port', '0'], { cwd });
  onTestFinished(() => void starting.child.kill());
  await starting.until(/open to anyone/);
  writeFiles(cwd, { 'weir.yaml': topologyText({ sinks: sinks('/new') }) });
  await starting.until(/Reloaded weir.yaml/);
});

test('an invalid topology exits 1 before listening, with its problems', async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, 'bad.yml'), 'sources:\n  - { name: in, type: otpl }\n');
  expect(await spawnWeir(['serve', 'bad.yml', '--port', '0'], { cwd }).exited).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(
      'bad.yml:2:17: error: sources[0].type: unknown source type "otpl"; did you mean "otlp"?',
    ),
  });
});

test('a runtime that is not installed exits 1, and says so', async () => {
  const args = [fromPackage('dist/cli.js'), 'serve', '--port', '0', '--runtime', 'bun'];
  expect(await spawnProgram(process.execPath, args, { env: { PATH: scratchDirectory() } }).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('bun is not on the PATH'),
  });
});

test('a port that is taken exits 1, and wrong usage 2', async () => {
  const [taken, wrong] = [new URL(backend.url).port, 'many'].map((port) => spawnWeir(['serve', '--port', port]).exited);
  expect(await taken).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });
  expect((await wrong).code).toBe(2);
});
