/** Listing, setting, removing and importing tenants. */
import { readFileSync } from 'node:fs';
import type { Imported, ShownTenant, TenantPage } from '../../admin/answers.ts';
import { formatBytes } from '../../util/amounts.ts';
import { plural } from '../../util/text.ts';
import { asTyped } from '../files.ts';
import { adminOf, Refused, type RemoteOptions } from '../remote/admin.ts';
import { showTable } from '../table.ts';
import { CommandError, confirmed, say, sayJson, warn } from '../terminal.ts';
import { readTenants } from './file.ts';

interface Options extends RemoteOptions {
  readonly json?: boolean;
}

/** Each is a name and its text. */
type Pairs = readonly (readonly string[])[];

function pathOf(name: string): string {
  // A URL cannot hold these, and would lead to another call.
  if (/^\.{0,2}$/.test(name)) throw new CommandError(`"${name}" cannot be a tenant's name`);
  return `/tenants/${encodeURIComponent(name)}`;
}

function cellsOf({ name, keys, values, usage }: ShownTenant): string[] {
  const today = usage.find(({ day }) => day === new Date().toISOString().slice(0, 10));
  const { records = 0, bytes = 0 } = today ?? {};
  return [name, String(keys), records.toLocaleString('en'), formatBytes(bytes), values.join(', ') || '-'];
}

export async function list(flags: Options): Promise<void> {
  const admin = adminOf(flags);
  const tenants: ShownTenant[] = [];
  for (let after: string | null = ''; after !== null; ) {
    const page: TenantPage = await admin.get('/tenants', { limit: 1000, after });
    tenants.push(...page.tenants);
    after = page.next;
  }
  if (flags.json) sayJson({ tenants });
  else if (tenants.length === 0) say('There are no tenants');
  else showTable([['NAME', 'KEYS', 'RECORDS TODAY', 'SIZE TODAY', 'VALUES'], ...tenants.map(cellsOf)]);
}

export async function set(
  name: string,
  flags: Options & { readonly key?: string[]; readonly attribute?: Pairs; readonly value?: Pairs },
): Promise<void> {
  const { key = [], attribute = [], value = [] } = flags;
  if ([...attribute, ...value].some((pair) => pair.length < 2))
    throw new CommandError('write each --value and --attribute as NAME=TEXT');
  if ([...key, ...value.map(([, text]) => text)].filter((text) => text === '-').length > 1)
    throw new CommandError('only one key or value can be read from standard input');
  const secret = (text: string): string => (text === '-' ? readFileSync(0, 'utf8').trim() : text);
  const tenant = await adminOf(flags).send<ShownTenant>('PATCH', pathOf(name), {
    keys: flags.key?.map(secret),
    attributes: Object.fromEntries(attribute.map(([name, text]) => [name, text || null])),
    values: Object.fromEntries(value.map(([name, text]) => [name, secret(text) || null])),
  });
  if (flags.json) return sayJson(tenant);
  say(`${name} has ${plural(tenant.keys, 'key')} and ${plural(tenant.values.length, 'value')}`);
  if (tenant.keys === 0) warn('Without a key it can send nothing; give it one with --key', 'yellow');
}

export async function remove(name: string, flags: Options & { readonly yes?: boolean }): Promise<void> {
  const admin = adminOf(flags);
  const question = `Remove ${name} from ${admin.origin}, with its usage and all that is stored for it?`;
  if (!flags.yes && process.stdin.isTTY && !(await confirmed(question))) throw new CommandError('nothing was removed');
  const removed = await admin.send('DELETE', pathOf(name));
  if (flags.json) sayJson(removed);
  else say(`Removed ${name}`);
}

export async function importFile(file: string, flags: Options & { readonly dryRun?: boolean }): Promise<void> {
  const { rows, faults } = readTenants(asTyped(file));
  const body = { tenants: rows.map(({ tenant }) => tenant), dry_run: flags.dryRun === true || faults.length > 0 };
  const admin = adminOf(flags);
  const imported = await admin.send<Imported>('POST', '/tenants', body).catch((error) => {
    if (!(error instanceof Refused) || error.problems.length === 0) throw error;
    faults.push(...error.problems.map(({ line, message }) => ({ line: rows[line - 1].line, message })));
  });
  if (!imported || faults.length > 0) {
    faults.sort((a, b) => a.line - b.line);
    if (flags.json) sayJson({ problems: faults });
    else for (const { line, message } of faults) warn(`${file}:${line}: error: ${message}`, 'red');
    const bad = plural(new Set(faults.map(({ line }) => line)).size, 'bad row');
    throw new CommandError(`nothing was changed, because of ${bad}`);
  }
  const amounts = `${plural(rows.length, 'tenant')}: ${imported.created} new, ${imported.replaced} replaced`;
  if (flags.json) sayJson(imported);
  else say(flags.dryRun ? `Would import ${amounts}` : `Imported ${amounts}`);
}
