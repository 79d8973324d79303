/** Reads tenants from CSV or JSON, each with its line. What they hold is judged by the Weir that they are sent to. */
import { parse } from '../../topology/document.ts';
import { isObject } from '../../topology/problem.ts';
import { readText } from '../files.ts';
import { CommandError } from '../terminal.ts';
import { readCsv } from './csv.ts';
import type { Rows } from './rows.ts';

/** A list of tenants, by itself or as the field `tenants`, or an object of them by name. */
function readJson(text: string, file: string): Rows {
  const { value, errors, locate } = parse(text, Number.POSITIVE_INFINITY);
  // The parser's own words may quote a secret.
  if (errors.length > 0) throw new CommandError(`${file}:${errors[0].line}:${errors[0].column}: this is not JSON`);
  const base = isObject(value) && Object.keys(value).join() === 'tenants' ? ['tenants'] : [];
  const all = base.length > 0 ? (value as { tenants: unknown }).tenants : value;
  const rows = Object.entries(all ?? {}).map(([at, tenant]) => ({
    line: locate([...base, at]).line,
    tenant: Array.isArray(all) || !isObject(tenant) ? tenant : { name: at, ...tenant },
  }));
  return { rows, faults: [] };
}

export function readTenants(file: string): Rows {
  const text = readText(file);
  const read = /^\s*[[{]/.test(text) ? readJson(text, file) : readCsv(text, file);
  if (read.rows.length + read.faults.length === 0) throw new CommandError(`${file} holds no tenant`);
  return read;
}
