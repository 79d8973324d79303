/** Makes a checkout ready to run: installs what is missing, and builds. Plain JavaScript, because nothing is built yet. */
import './check-node.js';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Whether every package that the lock file asks for on this platform is there, at its version. */
function installed() {
  const { packages } = JSON.parse(readFileSync(`${root}package-lock.json`, 'utf8'));
  return Object.entries(packages).every(([path, { version, optional }]) => {
    const manifest = `${root}${path}/package.json`;
    return (
      path === '' ||
      optional ||
      (existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version)
    );
  });
}

function install() {
  console.error('Installing dependencies…');
  const { status } = spawnSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error', {
    cwd: root,
    shell: true,
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(1);
}

if (!installed()) install();
await (await import('./build.js')).build(root);
