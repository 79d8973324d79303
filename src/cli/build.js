import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import esbuild from 'esbuild';
import { bundleConsole } from '../console/bundle.js';
import { compileWasm } from '../otlp/wasm/build.js';
import { stampSources } from '../topology/stamp.js';

/** Builds the package into `dist/`. Each file is replaced in one step, so a Weir that is running is not disturbed. */
export async function build(root) {
  // First, because the sources import them.
  write(await bundleConsole(root));
  write(await compileWasm(root));
  write(stampSources(root));
  const { outputFiles } = await esbuild.build({
    absWorkingDir: root,
    // Built together, so that a project's code, which imports `index`, shares its modules with the command line.
    entryPoints: {
      cli: 'src/cli/main.ts',
      runtime: 'src/cli/local/runtime-main.ts',
      index: 'src/index.ts',
      worker: 'src/worker.ts',
      portable: 'src/portable.ts',
      process: 'src/process.ts',
    },
    loader: { '.yaml': 'text' },
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    write: false,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    packages: 'external',
    // Whoever runs or bundles the package chooses the file behind `#packages`.
    external: ['cloudflare:*', '#packages'],
  });
  write(outputFiles);
}

function write(files) {
  for (const { path, contents } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
}
