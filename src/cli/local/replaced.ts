/** Starting or reloading is a deploy. This says when that has undone a change made through the API, or left one in force. */
import type { Version, VersionInfo } from '../../runtime/history.ts';
import { plural } from '../../util/text.ts';
import { diffOf } from '../diff.ts';
import type { Admin } from '../remote/admin.ts';

const MAX_NAMED = 5;
const MAX_DIFF_LINES = 40;

const titleOf = ({ version, origin }: VersionInfo): string => `${version} (${origin})`;

/** Lines for the terminal. `text` is the file's, and `since` when its deploy began. */
export async function whatBecameOfPushes(admin: Admin, file: string, text: string, since: number): Promise<string[]> {
  const diffFrom = async ({ version }: VersionInfo): Promise<string[]> =>
    diffOf((await admin.get<Version>(`/versions/${version}`)).text, text, 1);
  const [latest, ...earlier] = (await admin.get<{ versions: VersionInfo[] }>('/versions')).versions;

  if (latest.origin !== 'deploy') {
    if ((await diffFrom(latest)).length === 0) return [];
    return [`Version ${titleOf(latest)} stays in force, and not ${file}, until that file changes`];
  }
  const lastDeploy = earlier.findIndex(({ origin }) => origin === 'deploy');
  const pushes = lastDeploy < 0 ? earlier : earlier.slice(0, lastDeploy);
  if (latest.created_at < since || pushes.length === 0) return [];
  const diff = await diffFrom(pushes[0]);
  const named = pushes.slice(0, MAX_NAMED).map(titleOf).join(', ') + (pushes.length > MAX_NAMED ? ', …' : '');
  const more = diff.length - MAX_DIFF_LINES;
  return [
    `${file} is now version ${latest.version}, and has replaced ${pushes.length > 1 ? 'versions' : 'version'} ${named}:`,
    ...diff.slice(0, MAX_DIFF_LINES).map((line) => `  ${line}`),
    ...(more > 0 ? [`  and ${plural(more, 'more line')}`] : []),
    `To get it back: weir rollback ${pushes[0].version}. To keep such a change, make it in ${file} too`,
  ];
}
