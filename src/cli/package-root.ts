import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findRoot(directory: string): string {
  return existsSync(join(directory, 'package.json')) ? directory : findRoot(dirname(directory));
}

const ROOT = findRoot(dirname(fileURLToPath(import.meta.url)));

/** A file of Weir's own, whether this code runs from the checkout, from `dist/` or from an installed package. */
export const fromPackage = (path: string): string => join(ROOT, path);

export const ownManifest = (): { version: string; dependencies: Record<string, string> } =>
  JSON.parse(readFileSync(fromPackage('package.json'), 'utf8'));
