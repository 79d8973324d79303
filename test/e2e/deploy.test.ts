/** Nothing here contacts Cloudflare: wrangler only bundles, and for a whole deploy a script stands in for it. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Miniflare } from 'miniflare';
import { parse } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COMPATIBILITY } from '../../src/cli/local/workerd.ts';
import { fromPackage } from '../../src/cli/package-root.ts';
import { poster, topologyText } from '../support/client.ts';
import { projectWith, weirIn } from '../support/project.ts';
import { read } from '../support/reference.ts';
import { scratchDirectory } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';

test("wrangler's bundle of the checkout is under 1 MB gzipped, and delivers through a batch in workerd", {
  timeout: 90_000,
}, async () => {
  const out = scratchDirectory();
  const { code, stderr } = await weirIn(fromPackage(''), ['deploy', '--dry-run', '--', '--outdir', out]);
  expect(code, stderr).toBe(0);
  const others = readdirSync(out).filter((name) => !/^(worker\.js|README\.md)$|\.map$/.test(name));
  const upload = Buffer.concat(['worker.js', ...others].map((name) => readFileSync(join(out, name))));
  expect(gzipSync(upload).length).toBeLessThan(1_000_000);

  const config = parse(read('wrangler.toml'));
  const compatibility = {
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
  };
  expect(compatibility).toEqual(COMPATIBILITY);
  let printed = '';
  const miniflare = new Miniflare({
    ...compatibility,
    modulesRoot: out,
    modules: [
      { type: 'ESModule', path: join(out, 'worker.js') },
      ...others.map((name) => ({ type: 'Text', path: join(out, name) })),
    ],
    durableObjects: Object.fromEntries(
      config.durable_objects.bindings.map(({ name, class_name }) => [name, { className: class_name, useSQLite: true }]),
    ),
    cf: false,
    handleRuntimeStdio: (...streams) => {
      for (const stream of streams)
        stream.on('data', (text) => {
          printed += text;
        });
    },
  });
  onTestFinished(() => miniflare.dispose());
  const url = await miniflare.ready;
  const answer = await poster((path, init) => fetch(new URL(path, url), init))('logs', logs([log('from the bundle')]));
  expect(answer.status).toBe(200);
  await expect.poll(() => printed).toContain('from the bundle');
});

describe.concurrent('weir deploy', () => {
  const WRANGLER = `
    const [command] = process.argv.slice(2);
    const { SECRETS } = process.env;
    if (command === 'whoami') console.log(JSON.stringify({ loggedIn: SECRETS !== 'logged out' }));
    else if (command === 'deploy') console.log('ran', process.argv.slice(2).join(' '));
    else if (SECRETS) console.log(JSON.stringify(SECRETS.split(' ').map((name) => ({ name })), null, 2));
    else { console.error('Worker "weir" not found.'); process.exit(1); }`;
  const spec = { url: '${env:BACKEND_URL:-http://localhost:4319}', headers: { authorization: '${env:TOKEN}' } };
  const cwd = projectWith({
    'weir.yaml': topologyText({ sinks: [{ name: 'backend', type: 'otlp', spec }] }),
    '.dev.vars': 'TOKEN=only-local\nBACKEND_URL=https://local.example\n',
    'url.env': 'BACKEND_URL=https://secret.example\n',
    'ip.env': 'BACKEND_URL=https://172.32.0.1\n',
    'worker.env': 'BACKEND_URL=https://other.team.workers.dev\n',
    'large.env': `TOKEN=${'a'.repeat(6000)}\n`,
    'node_modules/wrangler/package.json': '{}',
    'node_modules/wrangler/bin/wrangler.js': WRANGLER,
  });

  test.for([
    ['nobody is logged in', 'logged out', [], 'not logged in to Cloudflare; run npx wrangler login'],
    ['a sink is on loopback', 'TOKEN', [], 'sink "backend" of stream "main" connects to localhost:4319'],
    ['a sink is at an IP address', 'TOKEN', ['--secrets-file', 'ip.env'], 'cannot fetch from an IP address'],
    ['a sink is on workers.dev', 'TOKEN', ['--secrets-file', 'worker.env'], 'add global_fetch_strictly_public'],
    ['a secret is too large', 'BACKEND_URL', ['--secrets-file', 'large.env'], 'TOKEN has 6000 bytes'],
    [
      'a new Worker lacks a secret',
      '',
      ['--secrets-file', 'url.env'],
      'lacks the secret TOKEN; run npx wrangler secret put TOKEN',
    ],
  ])('deploys nothing when %s', async ([, SECRETS, args, reason], { expect }) => {
    const result = await weirIn(cwd, ['deploy', ...args], { SECRETS });
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(reason) });
  });

  test('runs wrangler once the secrets are there, and passes options on', async ({ expect }) => {
    const { code, stdout } = await weirIn(cwd, ['deploy', '--', '--message', 'a; b'], { SECRETS: 'TOKEN BACKEND_URL' });
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/ran deploy --message a; b --var WEIR_DEPLOYED_AT:\d+\n/),
    ]);
  });

  test('on a dry run, names the secrets and shows no value', async ({ expect }) => {
    const { code, stdout, stderr } = await weirIn(cwd, ['deploy', '--dry-run', '--secrets-file', 'url.env'], {
      SECRETS: 'logged out',
    });
    expect([code, stdout]).toEqual([0, expect.stringMatching(/secret put TOKEN.*ran deploy --dry-run/s)]);
    expect(stdout + stderr).not.toMatch(/only-local|secret\.example/);
  });
});
