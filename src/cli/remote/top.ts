/** Watches for a while, and prints what makes the bytes. */
import type { Top, Volume } from '../../admin/answers.ts';
import { formatBytes } from '../../util/amounts.ts';
import { shorten } from '../../util/text.ts';
import { showTable } from '../table.ts';
import { CommandError, say, sayJson, warn } from '../terminal.ts';
import { adminOf, type RemoteOptions } from './admin.ts';
import { polling } from './polling.ts';

export interface TopOptions extends RemoteOptions {
  readonly by?: string;
  readonly for?: number;
  readonly count: number;
  readonly json?: boolean;
}

const DEFAULT_MS = 10_000;
const MAX_VALUE = 80;

function show({ by, rows: all, total, seconds, approximate }: Top, most: number): void {
  const rows = all.slice(0, most);
  const cells = (value: string, { records, bytes }: Volume): string[] => [
    shorten(value, MAX_VALUE),
    records.toLocaleString('en'),
    formatBytes(bytes),
    `${((100 * bytes) / total.bytes).toFixed(1)}%`,
  ];
  showTable([
    [by?.toUpperCase() ?? 'ATTRIBUTE', 'RECORDS', 'SIZE', 'SHARE'],
    ...rows.map((row) => cells(row.value, row)),
    cells(`(all, in ${Math.round(seconds)} s)`, total),
  ]);
  if (approximate) warn('There were too many values to count them all, so the figures may be too low.', 'yellow');
}

export async function top(node: string | undefined, flags: TopOptions): Promise<void> {
  const admin = adminOf(flags);
  const { by, count, for: ms = DEFAULT_MS } = flags;
  let answer = await admin.get<Top>('/top', { node, by });
  const where = answer.node ?? 'the sources';
  warn(`Counting what leaves ${where} for ${ms / 1000} s.`, 'dim');
  const until = Date.now() + ms;
  await polling(async () => {
    answer = await admin.get<Top>('/top', { node, by });
    if (answer.problem) throw new CommandError(answer.problem);
    return Date.now() < until;
  });
  if (flags.json) sayJson({ ...answer, rows: answer.rows.slice(0, count) });
  else if (answer.total.records === 0) say(`No record left ${where}`);
  else show(answer, count);
}
