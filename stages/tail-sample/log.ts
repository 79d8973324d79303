/**
 * A partition's pages, as a log: they are added and deleted, and never changed.
 *
 * Rows are billed, so a new fact rides on whichever page is written next. When a segment is done with, its facts move on
 * in the same way, and in the end rest on pages without records until they lapse.
 */

import type { Held } from '../../src/component/backlog.ts';
import { MIB } from '../../src/component/budget.ts';
import type { Store } from '../../src/component/store.ts';
import { secondOf } from './facts.ts';
import type { Outlines } from './outlines.ts';
import { type Departure, type Fact, type Intake, type Page, readPage, type Written, writePage } from './pages.ts';
import { type Parcel, recordsOf } from './parcel.ts';
import { RUN_BYTES } from './runs.ts';

/**
 * As it is stored, and as protobuf. A segment is read whole when one of its groups is kept, so a larger one would save
 * rows and cost reading.
 */
const SEGMENT_BYTES = MIB / 2;
const SEGMENT_LENGTH = 4 * MIB;

const MAX_FACTS_IN_PAGE = 4096;

/** A page of facts that is smaller than this is written again with the next, so that such pages stay few. */
const SMALL_PAGE_BYTES = 16 * 1024;

/** More than memory can hold of them, so what is deleted beyond this has been forgotten already. */
const MAX_FACT_BYTES = 128 * MIB;

const BYTES_PER_PAGE = 256;

export interface Segment extends Written, Intake {
  /** Names it in memory. */
  readonly number: number;
  readonly runs: number;
  /** The weight of the records that it was written with. */
  readonly length: number;
  /** How many of its records it still holds. */
  records: number;
  /** A bit for each run that has left. */
  left: Uint8Array | undefined;
}

interface FactPage extends Written {
  /** The time of its newest fact. */
  readonly second: number;
}

/** What parcels count as against `max_bytes`: their protobuf, unless the records are so small that their keys take more. */
export const weightOf = (parcels: readonly Parcel[]): number =>
  parcels.reduce((sum, { length, runs }) => sum + Math.max(length, runs.count * RUN_BYTES), 0);

export const hasLeft = ({ left }: Segment, run: number): boolean =>
  left !== undefined && (left[run >> 3] & (1 << (run & 7))) !== 0;

/** One that is not yet written. `likely` are its parcels with records that would be kept if they were decided now. */
interface Open {
  readonly parcels: Parcel[];
  readonly likely: Set<Parcel>;
  bytes: number;
  length: number;
}

const emptySegment = (): Open => ({ parcels: [], likely: new Set(), bytes: 0, length: 0 });

export class Log {
  /** By number, oldest first. */
  readonly segments = new Map<number, Segment>();
  /** The number that the next segment will get. */
  next = 0;
  private readonly byRow = new Map<number, Segment>();
  private readonly factPages = new Set<FactPage>();
  private lastFactPage: FactPage | undefined;
  private open = emptySegment();
  private unwritten: Fact[] = [];
  /** Not written before `settle`, by when the records that have left are in the backlog. */
  private departures: Departure[] = [];
  /** Deleted once the facts that they held are written elsewhere. */
  private obsolete: Written[] = [];
  /** How many records each damaged page still held, by its first row. */
  private readonly lost = new Map<number, number>();
  private records = 0;
  private bytes = 0;
  private factBytes = 0;
  private bitmapBytes = 0;

  constructor(
    private readonly store: Store,
    private readonly outlines: Outlines,
  ) {}

  get oldest(): Segment | undefined {
    return this.segments.values().next().value;
  }

  get held(): Held {
    return { records: this.records, bytes: this.bytes, oldestAt: this.oldest?.came };
  }

  get memoryBytes(): number {
    return (this.segments.size + this.factPages.size) * BYTES_PER_PAGE + this.bitmapBytes;
  }

  /** The time of the newest fact that is on a page without records. */
  get restingUntil(): number | undefined {
    let newest: number | undefined;
    for (const { second } of this.factPages) newest = Math.max(newest ?? second, second);
    return newest;
  }

  /** Takes note of a page that is in the store. */
  adopt(written: Written, { facts, parcels, intake }: Page): Segment | undefined {
    if (!intake) {
      this.lastFactPage = { ...written, second: facts.reduce((newest, [, second]) => Math.max(newest, second), 0) };
      this.factPages.add(this.lastFactPage);
      this.factBytes += written.bytes;
      return undefined;
    }
    const runs = parcels.reduce((sum, parcel) => sum + parcel.runs.count, 0);
    const [records, length] = [recordsOf(parcels), weightOf(parcels)];
    const segment = { ...written, ...intake, number: this.next, runs, length, records, left: undefined };
    this.next = (this.next + 1) | 0;
    this.segments.set(segment.number, segment);
    this.byRow.set(written.rows[0], segment);
    this.records += records;
    this.bytes += length;
    return segment;
  }

  /** Takes note of a damaged page, which the next `settle` deletes. */
  discard(written: Written, records: number): void {
    this.lost.set(written.rows[0], records);
    this.obsolete.push(written);
  }

  /** How many records have been lost with damaged pages since this was last asked. */
  takeLost(): number {
    let sum = 0;
    for (const records of this.lost.values()) sum += records;
    this.lost.clear();
    return sum;
  }

  read(segment: Segment): Page {
    return readPage(this.store, segment);
  }

  /** It is stored with the next page. */
  append(fact: Fact): void {
    if (this.unwritten.push(fact) < MAX_FACTS_IN_PAGE) return;
    this.write({ facts: this.unwritten, parcels: [] });
    this.unwritten = [];
  }

  depart(segment: Segment, runs: readonly number[], records: number): void {
    if (runs.length === 0) return;
    const departure: Departure = ['left', secondOf(segment.stored), segment.rows[0], runs, records];
    this.departures.push(departure);
    this.departed(departure);
  }

  /** A run leaves once, so a departure whose first run has left is a copy. */
  departed([, , row, runs, records]: Departure): void {
    const lost = this.lost.get(row);
    if (lost) this.lost.set(row, Math.max(0, lost - records));
    const segment = this.byRow.get(row);
    if (!segment || hasLeft(segment, runs[0])) return;
    if (!segment.left) {
      segment.left = new Uint8Array(Math.ceil(segment.runs / 8));
      this.bitmapBytes += segment.left.length + BYTES_PER_PAGE;
    }
    for (const run of runs) segment.left[run >> 3] |= 1 << (run & 7);
    segment.records -= records;
    this.records -= records;
  }

  /** `page` is its page, or its outline. */
  retire(segment: Segment, page: Page): void {
    this.segments.delete(segment.number);
    this.byRow.delete(segment.rows[0]);
    this.outlines.delete(segment.number);
    this.records -= segment.records;
    this.bytes -= segment.length;
    if (segment.left) this.bitmapBytes -= segment.left.length + BYTES_PER_PAGE;
    this.obsolete.push(segment);
    for (const fact of page.facts) this.append(fact);
  }

  /** Adds the parcel to segment `next`, which is written when it is full or ended. */
  hold(parcel: Parcel, likely: boolean, intake: Intake): void {
    const { open } = this;
    open.parcels.push(parcel);
    if (likely) open.likely.add(parcel);
    open.bytes += parcel.bytes.length;
    open.length += parcel.length;
    if (open.bytes >= SEGMENT_BYTES || open.length >= SEGMENT_LENGTH) this.endSegment(intake);
  }

  endSegment(intake: Intake): void {
    const { parcels, likely } = this.open;
    if (parcels.length === 0) return;
    const page = { facts: this.unwritten, parcels, intake };
    this.open = emptySegment();
    this.outlines.add(this.next, page, likely);
    this.write(page);
    this.unwritten = [];
  }

  /** Stores the facts that are not yet stored, and deletes what is no longer needed. Facts before `second` have lapsed. */
  settle(second: number): void {
    const matters = (fact: Fact): boolean => (fact[0] === 'left' ? this.byRow.has(fact[2]) : fact[1] >= second);
    let facts = [...this.unwritten, ...this.departures].filter(matters);
    this.unwritten = [];
    this.departures = [];
    const last = this.lastFactPage;
    if (facts.length > 0 && last && last.bytes < SMALL_PAGE_BYTES) {
      facts = [...readPage(this.store, last).facts.filter(matters), ...facts];
      this.drop(last);
    }
    if (facts.length > 0) this.write({ facts, parcels: [] });
    for (const page of this.factPages) {
      if (page.second >= second && this.factBytes <= MAX_FACT_BYTES) break;
      this.drop(page);
    }
    for (const { rows } of this.obsolete) for (const row of rows) this.store.delete(row);
    this.obsolete = [];
  }

  private write(page: Page): void {
    this.adopt(writePage(this.store, page), page);
  }

  private drop(page: FactPage): void {
    this.factPages.delete(page);
    this.factBytes -= page.bytes;
    if (this.lastFactPage === page) this.lastFactPage = undefined;
    this.obsolete.push(page);
  }
}
