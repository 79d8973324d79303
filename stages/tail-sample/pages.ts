/**
 * How a partition's state is stored. A page holds facts, and may hold records, which makes it a segment.
 *
 * Its bytes are a bundle of parcels. They take one row, or several in a run when a single record is too large for one. A
 * row's label is the format, and how many rows of the page follow. A row of another format is left as it is.
 */

import { MAX_ROW_BYTES, rowsOf, type Store } from '../../src/component/store.ts';
import { concat } from '../../src/otlp/writer.ts';
import type { Link, Match } from './facts.ts';
import type { By } from './keys.ts';
import { bundle, type Parcel, unbundle } from './parcel.ts';

const FORMAT = '2';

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
}

export function writePage(store: Store, { parcels, ...about }: Page): Written {
  const body = bundle(about, parcels);
  const rows: number[] = [];
  try {
    for (let at = 0, following = Math.ceil(body.length / MAX_ROW_BYTES); following-- > 0; at += MAX_ROW_BYTES)
      rows.push(store.add(`${FORMAT} ${following}`, body.subarray(at, at + MAX_ROW_BYTES)));
  } catch (error) {
    for (const row of rows) store.delete(row);
    throw error;
  }
  return { rows, bytes: body.length };
}

export function readPage(store: Store, { rows }: Written): Page {
  const parts = rows.map((row) => store.read(row) as Uint8Array);
  const [about, parcels] = unbundle<Omit<Page, 'parcels'>>(parts.length === 1 ? parts[0] : concat(parts));
  return { ...about, parcels };
}

/** Oldest first. */
export function* pagesIn(store: Store): Generator<Written> {
  let page = { rows: [] as number[], bytes: 0 };
  for (const { id, label, bytes } of rowsOf(store)) {
    const [format, following] = label.split(' ');
    if (format !== FORMAT) continue;
    page.rows.push(id);
    page.bytes += bytes;
    if (following !== '0') continue;
    yield page;
    page = { rows: [], bytes: 0 };
  }
}
