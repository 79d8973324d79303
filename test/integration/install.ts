/** Vitest's global set-up: installs the servers from conda-forge into `.cache/`, once. */
import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromPackage } from '../../src/cli/package-root.ts';

const PACKAGES = { minio: 'minio-server=2025.01.20.14.49.07', opensearch: 'opensearch=3.5.0' };

export const prefixOf = (name: keyof typeof PACKAGES) => fromPackage(`.cache/integration/${name}`);

export default function install() {
  for (const [name, pinned] of Object.entries(PACKAGES)) {
    const prefix = prefixOf(name);
    const stamp = join(prefix, `installed-${pinned}`);
    if (existsSync(stamp)) continue;
    console.log(`Installing ${pinned} from conda-forge into ${prefix}`);
    const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    const { error, status } = spawnSync('micromamba', ['create', ...options, pinned], { stdio: 'inherit' });
    if (error?.code === 'ENOENT') {
      throw new Error(
        'The integration tests install MinIO and OpenSearch with micromamba, which is not on the PATH. ' +
          'See https://mamba.readthedocs.io for how to get it; `npm test` does not need it.',
      );
    }
    if (status !== 0) throw new Error(`micromamba could not install ${pinned}`, { cause: error });
    writeFileSync(stamp, '');
  }
}
