/** What the nodes that store hold, and retrying or purging it. */
import type { Affected, Stored } from '../../admin/answers.ts';
import { idOf } from '../../topology/topology.ts';
import { either } from '../../topology/wording.ts';
import { formatAge, formatBytes, formatRecords } from '../../util/amounts.ts';
import { showTable } from '../table.ts';
import { CommandError, confirmed, say, sayJson } from '../terminal.ts';
import { type Admin, adminOf, type RemoteOptions } from './admin.ts';

export interface StoredOptions extends RemoteOptions {
  readonly json?: boolean;
  readonly yes?: boolean;
  readonly tenant?: string;
}

const HEADINGS = ['NODE', 'TENANT', 'RECORDS', 'SIZE', 'OLDEST', 'SET ASIDE', 'LAST ERROR'];

const cellsOf = ({ node, tenant, records, bytes, oldest_at, set_aside, last_error }: Stored): string[] => [
  node,
  tenant ?? '-',
  records.toLocaleString('en'),
  formatBytes(bytes),
  oldest_at === null ? '-' : formatAge(oldest_at, Date.now()),
  set_aside.toLocaleString('en'),
  last_error ?? '-',
];

function show(stored: readonly Stored[]): void {
  const rows = [HEADINGS, ...stored.map(cellsOf)];
  showTable(stored.some(({ tenant }) => tenant !== null) ? rows : rows.map((cells) => cells.toSpliced(1, 1)));
}

const storedIn = async (admin: Admin, tenant: string | undefined): Promise<Stored[]> =>
  (await admin.get<{ stored: Stored[] }>('/stored', { tenant })).stored;

export async function list(flags: StoredOptions): Promise<void> {
  const stored = await storedIn(adminOf(flags), flags.tenant);
  if (flags.json) sayJson({ stored });
  else if (stored.length === 0) say('Nothing is stored');
  else show(stored);
}

export async function retry(named: string, flags: StoredOptions): Promise<void> {
  const asked = { node: named, tenant: flags.tenant };
  const { node, records } = await adminOf(flags).send<Affected>('POST', '/stored/retry', asked);
  if (flags.json) sayJson({ node, records });
  else say(records > 0 ? `Trying ${formatRecords(records)} of ${node} again` : `${node} holds nothing`);
}

/** Gives the id of the node that the question named, so that no other is purged. */
async function askAbout(admin: Admin, named: string, tenant: string | undefined): Promise<string> {
  if (!process.stdin.isTTY)
    throw new CommandError('nothing was purged: there is no terminal to ask in; add --yes to purge without a question');
  const found = (await storedIn(admin, tenant)).filter(
    ({ node }) => node === named || node.endsWith(`/${idOf('', named)}`),
  );
  if (found.length === 0)
    throw new CommandError(`nothing was purged: no node "${named}" holds anything; weir stored lists those that do`);
  const nodes = [...new Set(found.map(({ node }) => node))];
  if (nodes.length > 1) throw new CommandError(`several nodes are named "${named}"; use ${either(nodes)}`);
  const [node] = nodes;
  const held = formatRecords(found.reduce((sum, { records, set_aside }) => sum + records + set_aside, 0));
  const [amount, them] = tenant ? [`${held} of ${tenant}`, "all of that tenant's"] : [held, 'all that it holds'];
  if (await confirmed(`${node} on ${admin.origin} holds ${amount}. Delete ${them}, for good?`)) return node;
  throw new CommandError('nothing was purged');
}

export async function purge(named: string, flags: StoredOptions): Promise<void> {
  const admin = adminOf(flags);
  const asked = { node: flags.yes ? named : await askAbout(admin, named, flags.tenant), tenant: flags.tenant };
  const { node, records } = await admin.send<Affected>('POST', '/stored/purge', asked);
  if (flags.json) sayJson({ node, records });
  else say(records > 0 ? `Purged ${formatRecords(records)} from ${node}` : `${node} holds nothing`);
}
