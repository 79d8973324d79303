/**
 * A deploy while the control plane still runs the first release, which takes no file from a Worker. The Worker reads
 * the history, and stores its file there as that release would have. `Deploys` finds it there later.
 */
import type { Control } from './control-plane.ts';
import type { OwnDeploy } from './deploys.ts';
import type { Version, VersionInfo } from './history.ts';

/** Each version is a call of its own. */
const READ_VERSIONS = 12;
const READ_DEPLOYS = 4;
const MAX_ATTEMPTS = 3;

/** Tells whether `own` is now the latest deploy. In doubt it changes nothing, and the control plane's restart decides. */
export async function deployToRelease(control: Control, own: OwnDeploy): Promise<boolean> {
  const isDeploy = ({ origin }: VersionInfo): boolean => origin === 'deploy';
  const isOwn = (version: Version | null): boolean => version?.digest === own.digest;
  const read = ({ version }: VersionInfo): Promise<Version | null> => control('version', version);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const versions = await control('versions');
    const [last, ...earlier] = versions.filter(isDeploy).slice(0, READ_DEPLOYS);
    if (!last) return false;
    if (isOwn(await read(last))) return true;
    if (own.time > 0 && own.time < last.created_at) return false;
    if (own.time === 0 && (await Promise.all(earlier.map(read))).some(isOwn)) return false;
    // The release stores no version for the deploy of a file that was in force by a push, so that may be the last deploy.
    const pushes = versions.slice(0, Math.min(versions.indexOf(last), READ_VERSIONS));
    if ((await Promise.all(pushes.map(read))).findIndex(isOwn) > 0) return false;
    if (await control('put', own.topology, 'deploy', versions[0].version)) return true;
  }
  return false;
}
