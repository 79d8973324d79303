import { builtinModules } from 'node:module';
import { build } from 'esbuild';

/** Bundles a Worker's entry as wrangler would. `inputs` are the files that went into it. */
export async function bundleWorker(entry: string): Promise<{ script: string; inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    metafile: true,
    format: 'esm',
    target: 'es2024',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*', ...builtinModules],
    loader: { '.yaml': 'text', '.yml': 'text', '.jsonc': 'text' },
    logLevel: 'silent',
  });
  return { script: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}
