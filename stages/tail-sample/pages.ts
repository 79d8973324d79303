/**
 * How a partition's state is stored. A page holds facts, and may hold records, which makes it a segment.
 *
 * Its bytes are a bundle of parcels. They take one row, or several in a run when a single record is too large for one. A
 * row's label is the format, how many rows of the page follow, and the page's checksum and number of records. A row of
 * another format is left as it is.
 */

import { MAX_ROW_BYTES, rowsOf, type Store } from '../../src/component/store.ts';
import { withScratch } from '../../src/otlp/scratch.ts';
import { concat } from '../../src/otlp/writer.ts';
import { checksumOf } from '../../src/util/compress.ts';
import type { Link, Match } from './facts.ts';
import type { By } from './keys.ts';
import { endBundle, type Parcel, recordsOf, unbundle } from './parcel.ts';

const FORMAT = '4';

/** Runs with so many records have left a segment before the others. It is named by its first row. */
export type Departure = readonly [kind: 'left', second: number, row: number, runs: readonly number[], records: number];

export type Fact = Match | Link | Departure;

/** What the records of one segment have in common. Times are in milliseconds since the epoch. */
export interface Intake {
  /** No record came before this. */
  readonly came: number;
  /** When they were stored, and their wait began. */
  readonly stored: number;
  readonly by: By;
  readonly lineage: string;
}

export interface Page {
  readonly facts: readonly Fact[];
  readonly parcels: readonly Parcel[];
  /** Of a segment. */
  readonly intake?: Intake;
}

export interface Written {
  readonly rows: readonly number[];
  readonly bytes: number;
  readonly checksum: number;
}

/** A page's bytes are not those that were written. */
export class Damaged extends Error {}

export const writePage = (store: Store, { parcels, ...about }: Page): Written =>
  withScratch((out) => {
    for (const { bytes } of parcels) out.raw(bytes);
    const labels = parcels.map(({ label }) => label);
    return addRows(store, endBundle(about, labels, out), recordsOf(parcels));
  });

function addRows(store: Store, body: Uint8Array, records: number): Written {
  const checksum = checksumOf(body);
  const rows: number[] = [];
  try {
    for (let at = 0, following = Math.ceil(body.length / MAX_ROW_BYTES); following-- > 0; at += MAX_ROW_BYTES)
      rows.push(store.add(`${FORMAT} ${following} ${checksum} ${records}`, body.subarray(at, at + MAX_ROW_BYTES)));
  } catch (error) {
    for (const row of rows) store.delete(row);
    throw error;
  }
  return { rows, bytes: body.length, checksum };
}

export function readPage(store: Store, { rows, checksum }: Written): Page {
  const parts = rows.map((row) => store.read(row) as Uint8Array);
  const body = parts.length === 1 ? parts[0] : concat(parts);
  if (checksumOf(body) !== checksum) throw new Damaged('a stored row is damaged');
  const [about, parcels] = unbundle<Omit<Page, 'parcels'>>(body);
  return { ...about, parcels };
}

/** Oldest first, each with the number of records that it was written with. */
export function* pagesIn(store: Store): Generator<Written & { readonly records: number }> {
  let page = { rows: [] as number[], bytes: 0 };
  for (const { id, label, bytes } of rowsOf(store)) {
    const [format, following, checksum, records] = label.split(' ');
    if (format !== FORMAT) continue;
    page.rows.push(id);
    page.bytes += bytes;
    if (following !== '0') continue;
    yield { ...page, checksum: Number(checksum), records: Number(records) };
    page = { rows: [], bytes: 0 };
  }
}
