/** Runs a TypeScript file of the checkout, which Node 20 cannot do itself: node infra/run-script.js FILE [ARGS] */
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

await import('../src/cli/setup.js');
const { build } = await import('esbuild');

const [entry] = process.argv.splice(2, 1);
const built = new URL(`../.cache/script-${process.pid}.js`, import.meta.url);
process.once('exit', () => rmSync(built, { force: true }));
await build({
  entryPoints: [entry],
  outfile: fileURLToPath(built),
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  external: ['cloudflare:*'],
});
await import(built.href);
