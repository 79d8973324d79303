/** Vitest's global set-up: bundles the Worker once for all test files. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { build } from '../../src/cli/build.js';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';

export default async function setup() {
  await build(fromPackage(''));
  mkdirSync(fromPackage('.cache'), { recursive: true });
  const directory = mkdtempSync(fromPackage('.cache/bundle-'));
  process.env.WEIR_TEST_BUNDLE = `${directory}/worker.js`;
  writeFileSync(process.env.WEIR_TEST_BUNDLE, (await bundleWorker(fromPackage('src/worker.ts'))).script);
  return () => rmSync(directory, { recursive: true });
}
