/** The topology's history, and going back in it. */
import type { Version, VersionInfo } from '../../runtime/history.ts';
import { showTable } from '../table.ts';
import { CommandError, sayJson } from '../terminal.ts';
import { type Admin, adminOf, type RemoteOptions } from './admin.ts';
import { type PushOptions, putInForce } from './push.ts';

/** The newest first, which is the one in force. */
async function versionsOf(admin: Admin): Promise<VersionInfo[]> {
  return (await admin.get<{ versions: VersionInfo[] }>('/versions')).versions.sort((a, b) => b.version - a.version);
}

export async function list(flags: RemoteOptions & { readonly json?: boolean }): Promise<void> {
  const versions = await versionsOf(adminOf(flags));
  if (flags.json) return sayJson({ versions });
  showTable([
    ['VERSION', 'CREATED', 'ORIGIN', 'FILE'],
    ...versions.map(({ version, created_at, origin, file }, i) => [
      i === 0 ? `${version} (in force)` : String(version),
      `${new Date(created_at).toISOString().slice(0, 19)}Z`,
      origin,
      file,
    ]),
  ]);
}

export async function rollback(asked: number | undefined, flags: PushOptions): Promise<void> {
  const admin = adminOf(flags);
  const [latest, previous] = await versionsOf(admin);
  const version = asked ?? previous?.version;
  if (version === undefined) throw new CommandError(`version ${latest.version} is the only one`);
  const { text } = await admin.get<Version>(`/versions/${version}`);
  // Which version is the one before depends on the one in force.
  const ifVersion = flags.ifVersion ?? (asked === undefined ? latest.version : undefined);
  await putInForce(admin, { file: `version ${version}`, text }, { ...flags, ifVersion }, version);
}
