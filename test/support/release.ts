/** The Worker of an earlier commit, bundled from this repository's history. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';

/** Every commit that counts as released, oldest first. */
export const RELEASES = ['b04ae83'];

export async function bundleOfCommit(commit: string): Promise<string> {
  mkdirSync(fromPackage('.cache'), { recursive: true });
  // Inside the project, so that it finds the packages that are installed here.
  const cwd = mkdtempSync(fromPackage('.cache/commit-'));
  try {
    const input = execFileSync('git', ['archive', commit], { cwd: fromPackage(''), maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-x'], { cwd, input });
    const build = "await (await import('./src/cli/build.js')).build(`${process.cwd()}/`)";
    execFileSync(process.execPath, ['--input-type=module', '--eval', build], { cwd });
    return (await bundleWorker(`${cwd}/src/worker.ts`)).script;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
