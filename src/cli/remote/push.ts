import { basename } from 'node:path';
import type { Changed } from '../../admin/answers.ts';
import type { TopologyFile } from '../../topology/file.ts';
import { diffOf, showDiff } from '../diff.ts';
import { openProject, readTopology } from '../project.ts';
import { CommandError, confirmed, fail, say, sayJson, showProblems } from '../terminal.ts';
import { type Admin, adminOf, queryOf, Refused, type RemoteOptions } from './admin.ts';

export interface PushOptions extends RemoteOptions {
  readonly dryRun?: boolean;
  readonly strict?: boolean;
  readonly ifVersion?: number;
  readonly yes?: boolean;
  readonly json?: boolean;
}

/** The running Weir checks the file, because only it knows its own secrets, bindings and components. */
async function replace(
  admin: Admin,
  { file, text }: TopologyFile,
  flags: PushOptions,
  stored?: number,
): Promise<object> {
  const tell = flags.json ? () => {} : say;
  const upload = (method: string, path: string, headers = {}): Promise<Changed> =>
    admin.send(method, path + queryOf({ file: basename(file) }), text, {
      'content-type': 'application/yaml',
      ...headers,
    });
  const current = await admin.call('/topology', { headers: { accept: 'application/yaml' } });
  const before = Number(/\d+/.exec(current.headers.get('etag') ?? '')?.[0]);
  const diff = diffOf(await current.text(), text);
  if (flags.ifVersion !== undefined && flags.ifVersion !== before)
    throw new Refused(412, `version ${before} is in force, and not ${flags.ifVersion}`);
  const { problems } = await upload('POST', '/check');
  if (flags.strict && problems.length > 0) throw new Refused(422, 'the topology has warnings', problems);
  const result = { pushed: false, version: before, diff, problems };
  if (!flags.json) showProblems(problems.map((problem) => ({ ...problem, file })));
  if (diff.length === 0) {
    tell(`${file} is already in force, as version ${before}`);
    return result;
  }
  if (!flags.json) showDiff([`--- version ${before}`, `+++ ${file}`, ...diff]);
  if (flags.dryRun) {
    tell(`Nothing was pushed; version ${before} stays in force`);
    return result;
  }
  const asks = !flags.yes && !flags.json && process.stdin.isTTY;
  if (asks && !(await confirmed(`Put it in force on ${admin.origin}?`))) throw new CommandError('nothing was pushed');
  // What was shown is what changes: a push by somebody else in between gets this one refused.
  const unchanged = { 'if-match': `"${before}"` };
  const { version } = await (stored === undefined
    ? upload('PUT', '/topology', unchanged)
    : admin.send<Changed>('POST', '/rollback', { version: stored }, unchanged));
  tell(`Version ${version} is in force`);
  return { ...result, pushed: true, version };
}

export async function push(named: string | undefined, flags: PushOptions): Promise<void> {
  const admin = adminOf(flags);
  await putInForce(admin, readTopology(named, await openProject()), flags);
}

/** `stored` is the number of the version that has this text, to go back to it. */
export async function putInForce(
  admin: Admin,
  source: TopologyFile,
  flags: PushOptions,
  stored?: number,
): Promise<void> {
  try {
    const result = await replace(admin, source, flags, stored);
    if (flags.json) sayJson(result);
  } catch (error) {
    if (!(error instanceof Refused) || error.status === 0 || error.status >= 500) throw error;
    const problems = error.problems.map((problem) => ({ ...problem, file: source.file }));
    if (flags.json) {
      sayJson({ pushed: false, message: error.message, problems });
      return fail();
    }
    showProblems(problems);
    throw new CommandError(`nothing was pushed: ${error.message}`);
  }
}
