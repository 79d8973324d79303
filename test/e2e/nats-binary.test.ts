import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { findNatsServer } from '../../infra/nats/find-server.ts';
import { scratchDirectory } from '../support/serve.ts';

let folder: string;
let cache: string;
let env: { PATH: string };

beforeEach(() => {
  folder = scratchDirectory();
  cache = join(folder, 'cache');
  env = { PATH: join(folder, 'bin') };
  mkdirSync(env.PATH);
});

afterEach(() => rmSync(folder, { recursive: true }));

const program = (name, script) => writeFileSync(join(env.PATH, name), `#!/bin/sh\n${script}`, { mode: 0o755 });

it('takes the nats-server on PATH', async () => {
  program('nats-server', '');
  expect(await findNatsServer(cache, env)).toBe(join(env.PATH, 'nats-server'));
});

it("unpacks Debian's package for callers that race, on a system whose package lists are empty", async () => {
  program(
    'apt-get',
    'case "$*" in *Lists=*update) : > updated ;; *Lists=*download*) [ -f updated ] && : > a.deb ;; *) exit 100 ;; esac',
  );
  program('dpkg-deb', '/bin/mkdir -p files/usr/sbin && echo server > files/usr/sbin/nats-server');
  const found = await Promise.all([1, 2, 3].map(() => findNatsServer(cache, env)));
  expect(found.map((path) => readFileSync(path, 'utf8'))).toEqual(Array(3).fill('server\n'));
  expect(readdirSync(cache)).toEqual(['nats-server']);
});

it('names one command to run where there is no apt', async () => {
  await expect(findNatsServer(cache, env)).rejects.toThrow(/Install it with:\n\n {2}\w+ install \S*nats-server\S*\n$/);
});
