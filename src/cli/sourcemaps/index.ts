/** `weir sourcemaps`: uploading, listing and removing. */
import { Buffer } from 'node:buffer';
import type { ShownRelease, Uploaded } from '../../admin/sourcemaps.ts';
import type { AssetFile, Piece } from '../../component/assets.ts';
import { formatAge, formatBytes } from '../../util/amounts.ts';
import { plural } from '../../util/text.ts';
import { asTyped } from '../files.ts';
import { adminOf, queryOf, type RemoteOptions } from '../remote/admin.ts';
import { showTable } from '../table.ts';
import { CommandError, confirmed, say, sayJson, warn } from '../terminal.ts';
import type { Packed } from './blocks.ts';
import { type Indexed, indexFolder } from './folder.ts';

interface Options extends RemoteOptions {
  readonly json?: boolean;
  readonly yes?: boolean;
  readonly service?: string;
  readonly release?: string;
  readonly keepDays?: number;
}

/** A part is a row, which is read whole for any block in it. */
const PART_BYTES = 256 * 1024;

/** Has `store` keep the blocks, many to a part, and gives where each is. */
export async function storeParts(
  maps: readonly Indexed[],
  store: (part: Uint8Array) => Promise<string>,
): Promise<AssetFile[]> {
  const pieces = new Map<Packed, Piece>();
  const blocks = maps.flatMap((map) => map.blocks);
  for (let first = 0, end = 0; first < blocks.length; first = end) {
    for (let bytes = 0; end < blocks.length && bytes < PART_BYTES; end++) bytes += blocks[end].bytes.length;
    const together = blocks.slice(first, end);
    const part = await store(Buffer.concat(together.map(({ bytes }) => bytes)));
    let start = 0;
    for (const block of together) {
      pieces.set(block, [part, start, block.bytes.length, block.place]);
      start += block.bytes.length;
    }
  }
  return maps.map(({ path, blocks: own }) => ({ path, pieces: own.map((block) => pieces.get(block) as Piece) }));
}

const titleOf = ({ service, release }: Pick<Options, 'service' | 'release'>): string => `${service} ${release}`;

const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export async function upload(directory: string, flags: Options): Promise<void> {
  const admin = adminOf(flags);
  const maps = indexFolder(asTyped(directory));
  const files = await storeParts(
    maps,
    async (part) => (await admin.send<{ part: string }>('POST', '/sourcemaps/parts', part)).part,
  );
  const { service, release, keepDays: keep_days } = flags;
  const stored = await admin.send<Uploaded>('POST', '/sourcemaps', { service, release, keep_days, files });
  if (flags.json) return sayJson({ ...stored, paths: files.map(({ path }) => path) });
  for (const { path } of files) say(`  ${path}`, 'dim');
  const all = stored.files > files.length ? `, which now has ${stored.files}` : '';
  say(`Stored ${plural(files.length, 'source map')} for ${titleOf(stored)}${all}, until ${dayOf(stored.expires_at)}`);
  for (const gone of stored.evicted) warn(`The source maps of ${titleOf(gone)} were removed to make room`, 'yellow');
}

export async function list(flags: Options): Promise<void> {
  const query = { service: flags.service, release: flags.release };
  const { releases } = await adminOf(flags).get<{ releases: ShownRelease[] }>('/sourcemaps', query);
  if (flags.json) return sayJson({ releases });
  if (releases.length === 0) return say(`No ${flags.service || flags.release ? 'such ' : ''}source maps are stored`);
  showTable([
    ['SERVICE', 'RELEASE', 'MAPS', 'SIZE', 'AGE', 'KEPT UNTIL'],
    ...releases.map(({ service, release, files, bytes, uploaded_at, expires_at }) => [
      service,
      release,
      files.toLocaleString('en'),
      formatBytes(bytes),
      formatAge(uploaded_at, Date.now()),
      dayOf(expires_at),
    ]),
  ]);
  for (const path of releases[0].paths ?? []) say(`  ${path}`, 'dim');
}

export async function remove(flags: Options): Promise<void> {
  const admin = adminOf(flags);
  const question = `Remove the source maps of ${titleOf(flags)} from ${admin.origin}?`;
  if (!flags.yes && process.stdin.isTTY && !(await confirmed(question))) throw new CommandError('nothing was removed');
  const { service, release } = flags;
  const removed = await admin.send<ShownRelease>('DELETE', `/sourcemaps${queryOf({ service, release })}`);
  if (flags.json) sayJson(removed);
  else say(`Removed ${plural(removed.files, 'source map')} of ${titleOf(removed)}`);
}
