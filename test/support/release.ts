/** The Worker of an earlier commit, bundled from this repository's history. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';

/** Every commit that counts as released, oldest first. */
export const RELEASES = ['b04ae83'];

/** Gives `use` a folder with the commit, built, and removes it afterwards. */
export async function inCommit<T>(commit: string, use: (root: string) => Promise<T>): Promise<T> {
  mkdirSync(fromPackage('.cache'), { recursive: true });
  // Inside the project, so that it finds the packages that are installed here.
  const cwd = mkdtempSync(fromPackage('.cache/commit-'));
  try {
    const input = execFileSync('git', ['archive', commit], { cwd: fromPackage(''), maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-x'], { cwd, input });
    const build = "await (await import('./src/cli/build.js')).build(`${process.cwd()}/`)";
    execFileSync(process.execPath, ['--input-type=module', '--eval', build], { cwd });
    return await use(cwd);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export const bundleOfCommit = (commit: string): Promise<string> =>
  inCommit(commit, async (root) => (await bundleWorker(`${root}/src/worker.ts`)).script);
