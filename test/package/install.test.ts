/** Installs Weir as a user does, from a tarball and from a git URL, and goes from an empty folder to a deploy. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { brokenLinks } from '../support/markdown.ts';
import { OWN_STAGE, writeFiles } from '../support/project.ts';
import { PAGES } from '../support/reference.ts';
import { scratchDirectory } from '../support/serve.ts';

const scratch = scratchDirectory();
const repository = join(scratch, 'repository');
const BIN = 'node_modules/.bin/weir';

/** Without what `npm run` says about the checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|INIT_CWD$|NODE_ENV$)/.test(name),
  ),
);

const run = (cwd, program, ...args) =>
  promisify(execFile)(program, args, { cwd, env }).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );

/** A repository of the checkout as it is, changes that are not committed included. */
beforeAll(async () => {
  const files = (
    await run(fromPackage(''), 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')
  ).split('\0');
  for (const file of files)
    if (file && existsSync(fromPackage(file))) cpSync(fromPackage(file), join(repository, file));
  await run(repository, 'git', 'init', '--quiet');
  await run(repository, 'git', 'add', '--all');
  await run(
    repository,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--quiet',
    '-m',
    'Test',
  );
});

afterAll(() => rmSync(scratch, { recursive: true }));

async function tarball() {
  await run(repository, 'npm', 'pack', '--pack-destination', scratch);
  return join(
    scratch,
    readdirSync(scratch).find((name) => name.endsWith('.tgz')),
  );
}

test.for([
  ['tarball', tarball],
  ['git URL', () => `git+${pathToFileURL(repository)}`],
])('installed from a %s, Weir goes from an empty folder to a deploy', async ([way, make]) => {
  const spec = await make();
  const cwd = join(scratch, way);
  mkdirSync(cwd);
  const weir = (...args) => run(cwd, join(cwd, BIN), ...args);

  const startedAt = Date.now();
  await run(cwd, 'npm', 'install', '--prefix', '.', '--no-audit', '--no-fund', spec);
  await weir('init');
  writeFiles(cwd, OWN_STAGE);
  const server = spawn(join(cwd, BIN), ['serve', '--port', '0'], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void server.kill());
  let screen = '';
  server.stdout.on('data', (text) => {
    screen += text;
  });
  await expect.poll(() => screen, { timeout: 60_000 }).toContain('listening on');
  await weir('send');
  await expect.poll(() => screen).toContain('LISTED 24 PRODUCTS!');
  console.log(
    `From an empty folder to the first record, with a ${way}: ${Math.round((Date.now() - startedAt) / 1000)} s`,
  );
  expect((await fetch(`${/listening on (\S+)/.exec(screen)[1]}/admin/`)).status).toBe(200);
  server.kill();
  expect(await once(server, 'exit')).toEqual([0, null]);

  expect(await weir('validate', '--strict')).toContain('weir.yaml is valid');
  expect(await weir('test')).toContain('2 passed');
  expect(await weir('deploy', '--dry-run')).toMatch(/secret put INGEST_KEY.*Total Upload/s);
  expect(await weir('bundle', 'out')).toContain('workerd.capnp');
  await weir('bundle', 'one', '--target', 'node');
  expect(await run(cwd, process.execPath, 'one/weir.mjs', '--help')).toContain('--no-state');
  writeFiles(cwd, {
    'edge.ts': "import { createHandler } from 'weir/portable';\nexport default createHandler({ topology: '' });\n",
  });
  await run(cwd, fromPackage('node_modules/.bin/tsc'), '-p', '.', '--skipLibCheck', 'false');

  const shipped = readdirSync(join(cwd, 'node_modules/weir'), { recursive: true }).filter(
    (name) => !name.startsWith('node_modules'),
  );
  expect(shipped).toContain('LICENSE');
  expect(shipped).toContain(join('infra', 'prometheus', 'alerts.yaml'));
  expect(shipped).toContain(join('infra', 'opensearch', 'template.json'));
  expect(shipped.filter((name) => /^(test|stages)\b|\.test\.ts$|^src.*\.ts$/.test(name))).toEqual([]);
  expect(PAGES.flatMap((page) => brokenLinks(join(cwd, 'node_modules/weir', page)))).toEqual([]);
});

test('a project made by a global install installs, and bundles', async () => {
  const prefix = join(scratch, 'global');
  const cwd = join(scratch, 'edge');
  await run(scratch, 'npm', 'install', '--global', '--prefix', prefix, '--no-audit', '--no-fund', await tarball());
  const weir = join(prefix, 'bin/weir');
  await run(scratch, weir, 'init', 'edge');
  await expect(run(cwd, weir, 'deploy', '--dry-run')).rejects.toThrow('run npm install');
  await run(cwd, 'npm', 'install', '--no-audit', '--no-fund');
  expect(await run(cwd, 'npm', 'run', 'deploy', '--', '--dry-run')).toContain('Total Upload');
});
