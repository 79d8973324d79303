import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import esbuild from 'esbuild';

const CREDIT = '/*! Includes Preact (MIT), CodeMirror and Lezer (MIT) and jsdiff (BSD-3-Clause). */';

/** Gives `dist/console.js` and its types. The module holds the files gzipped, because every cold start scans it. */
export async function bundleConsole(root) {
  const folder = join(root, 'src/console');
  const { outputFiles } = await esbuild.build({
    absWorkingDir: folder,
    entryPoints: ['main.tsx', 'console.css'],
    entryNames: 'console',
    outdir: '.',
    allowOverwrite: true,
    bundle: true,
    minify: true,
    write: false,
    format: 'esm',
    target: 'es2023',
    banner: { js: CREDIT },
  });
  const files = Object.fromEntries([
    ...outputFiles.map(({ path, text }) => [basename(path), text]),
    ...['index.html', 'icon.svg'].map((name) => [name, readFileSync(join(folder, name), 'utf8')]),
  ]);
  const packed = gzipSync(JSON.stringify(files)).toString('base64');
  return [
    { path: join(root, 'dist/console.js'), contents: `${CREDIT}\nexport const packed = '${packed}';\n` },
    { path: join(root, 'dist/console.d.ts'), contents: 'export const packed: string;\n' },
  ];
}
