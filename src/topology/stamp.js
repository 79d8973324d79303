import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Gives `dist/stamp.js` and its types: a hash of the sources, by which a reading knows the code that made it. */
export function stampSources(root) {
  const sources = readdirSync(join(root, 'src'), { recursive: true }).filter((name) => /(?<!\.test)\.ts$/.test(name));
  const hash = createHash('sha256').update(readFileSync(join(root, 'package.json')));
  for (const name of sources.sort()) hash.update(readFileSync(join(root, 'src', name)));
  return [
    { path: join(root, 'dist/stamp.js'), contents: `export const stamp = '${hash.digest('hex').slice(0, 24)}';\n` },
    { path: join(root, 'dist/stamp.d.ts'), contents: 'export const stamp: string;\n' },
  ];
}
