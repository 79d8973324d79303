/**
 * The state of one object, in rows. A row is a run of entries: a series, a delta or some observations that were added
 * to one, a sender as it now is, or the head. So reading the rows in their order gives the state, whatever the topology has
 * become. Now and then the whole state is written, and the rows before it are deleted. A row of another format is left as
 * it is.
 */
import { MIB } from '../../src/component/budget.ts';
import { rowsOf, type Store } from '../../src/component/store.ts';
import type { Histogram } from '../../src/otlp/points/histogram.ts';
import { KEY_WORDS } from '../../src/otlp/points/key-table.ts';
import { ObservationReader } from '../../src/otlp/points/observations.ts';
import { Packer, Unpacker } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { type Sender, Senders } from './senders.ts';
import { KINDS, packMetric, packOrigin, unpackMetric, unpackOrigin, unpackValue } from './series.ts';
import { type Series, SeriesTable } from './table.ts';

const FORMAT = 'series 2';

/** A row takes no more entries once it is this large. The largest entry still fits then. */
const FULL_BYTES = 1.5 * MIB;

/** Of the observations in one entry. */
export const MAX_RUN_BYTES = 64 * 1024;

/** The changes that are kept before the whole state is written again, beyond twice its own size. */
const MAX_CHANGE_BYTES = 16 * MIB;
const MAX_ROWS = 4096;

/** Times are in milliseconds since the epoch. */
export interface Head {
  /** The interval that is open, or else the last one. */
  start: number;
  end: number;
  open: boolean;
  /** When the first and the last data of the open interval came. */
  firstAt: number;
  lastAt: number;
  /** `Backlog.lineage()` of what the series hold. */
  lineage: string;
  /** What decided which series and senders come to this object. */
  sharding: string;
}

export interface State {
  readonly head: Head;
  table: SeriesTable;
  senders: Senders;
}

const ENTRY = { head: 0, series: 1, delta: 2, sender: 3, observations: 4 };
const HAS = { overflow: 1, total: 2, carry: 4 };

const encoder = new TextEncoder();
const decoder = new TextDecoder();

function packHead(packer: Packer, { head, senders }: State): void {
  const { start, end, open, firstAt, lastAt, lineage, sharding } = head;
  for (const number of [ENTRY.head, start, end, Number(open), firstAt, lastAt]) packer.number(number);
  packer.bytes(encoder.encode(lineage)).bytes(encoder.encode(sharding)).number(senders.since);
}

const unpackHead = (from: Unpacker): Head => ({
  start: from.number(),
  end: from.number(),
  open: from.number() === 1,
  firstAt: from.number(),
  lastAt: from.number(),
  lineage: decoder.decode(from.bytes()),
  sharding: decoder.decode(from.bytes()),
});

/** Series are stored in the order of their numbers, and without what the open interval has given them. */
function packSeries(packer: Packer, { all }: SeriesTable, series: Series): void {
  const { overflow, total, carry } = series;
  packer.number(ENTRY.series).words(all.keys, KEY_WORDS * series.number);
  packer.shared(series.metric, packMetric).shared(series.origin, packOrigin);
  packer.bytes(series.attributes).number(series.startedAt).number(series.seenAt);
  packer.number((overflow ? HAS.overflow : 0) | (total ? HAS.total : 0) | (carry ? HAS.carry : 0));
  total?.pack(packer);
  if (carry) packer.counts(carry);
}

function unpackSeries(from: Unpacker, table: SeriesTable): void {
  const key = from.words(new Int32Array(KEY_WORDS));
  const metric = from.shared(unpackMetric);
  const description = { metric, origin: from.shared(unpackOrigin), attributes: from.bytes() };
  const startedAt = from.number();
  const seenAt = from.number();
  const has = from.number();
  const total = has & HAS.total ? unpackValue(from, metric.kind) : undefined;
  const carry = has & HAS.carry ? from.counts() : undefined;
  table.resume(table.insert(key, description, (has & HAS.overflow) !== 0), { total, startedAt, carry, seenAt });
}

function packDelta(packer: Packer, { number }: Series, delta: Value): void {
  delta.pack(packer.number(ENTRY.delta).number(number));
}

function unpackDelta(from: Unpacker, table: SeriesTable): void {
  const series = table.all.values[from.number()];
  table.add(series, unpackValue(from, series.metric.kind));
}

function unpackObservations(from: Unpacker, { all }: SeriesTable): void {
  for (const one = new ObservationReader(from.bytes()); one.next(); )
    (all.values[one.number].pending as Histogram).observe(one.value, one.weight);
}

function packSender(packer: Packer, { key, startedAt, time, seenAt, kind, value }: Sender): void {
  packer.number(ENTRY.sender).key(key).number(startedAt).int64(time).number(seenAt).number(KINDS.indexOf(kind));
  value.pack(packer);
}

function unpackSender(from: Unpacker): Sender {
  const key = from.key();
  const startedAt = from.number();
  const time = from.uint64();
  const seenAt = from.number();
  const kind = KINDS[from.number()];
  return { key, startedAt, time, kind, value: unpackValue(from, kind), seenAt };
}

/** Entries on their way into rows. `full` is given each row that can take no more. */
class Entries {
  private packer: Packer;

  constructor(
    expectedBytes: number,
    private readonly full: (row: Uint8Array) => void,
  ) {
    this.packer = new Packer(Math.min(256 + expectedBytes, FULL_BYTES));
  }

  /** What to pack one more entry with. */
  next(): Packer {
    if (this.packer.out.length >= FULL_BYTES) {
      this.full(this.packer.out.finish());
      this.packer = new Packer(FULL_BYTES);
    }
    return this.packer;
  }

  end(state: State): void {
    packHead(this.next(), state);
    this.full(this.packer.out.finish());
  }
}

keepShapes(new Entries(0, () => {}));

export class Journal {
  private rows: number[] = [];
  private bytes = 0;
  /** What the whole state took when it was last written, and the last changes. */
  private wholeBytes = 0;
  private changeBytes = 0;
  /** How many of the table's series it has been told of. */
  private series = 0;
  /** The changes that are not stored yet. */
  private changes: Entries | undefined;
  private filled: Uint8Array[] = [];

  constructor(private readonly store: Store) {}

  /** Forgets the changes that are not stored. Gives nothing if there are no rows. */
  read(): State | undefined {
    const table = new SeriesTable();
    const senders = new Senders(0);
    let head: Head | undefined;
    this.rows = [];
    this.bytes = 0;
    for (const { id, label, bytes } of rowsOf(this.store)) {
      if (label !== FORMAT) continue;
      this.rows.push(id);
      this.bytes += bytes;
      for (const from = new Unpacker(this.store.read(id) as Uint8Array); !from.done; ) {
        const entry = from.number();
        if (entry === ENTRY.delta) unpackDelta(from, table);
        else if (entry === ENTRY.observations) unpackObservations(from, table);
        else if (entry === ENTRY.series) unpackSeries(from, table);
        else if (entry === ENTRY.sender) senders.set(unpackSender(from));
        else {
          head = unpackHead(from);
          senders.since = from.number();
        }
      }
    }
    this.beginWith(table);
    return head && { head, table, senders };
  }

  /** Notes a delta that is added to a series, which may be new. */
  added(table: SeriesTable, series: Series, delta: Value): void {
    while (this.series < table.size) packSeries(this.unstored().next(), table, table.all.values[this.series++]);
    packDelta(this.unstored().next(), series, delta);
  }

  /** Notes a run of observations, for series that have been given a delta before. It must fit `MAX_RUN_BYTES`. */
  observed(run: Uint8Array): void {
    this.unstored().next().number(ENTRY.observations).bytes(run);
  }

  readonly remembered = (sender: Sender): void => packSender(this.unstored().next(), sender);

  /** Stores the changes that have been noted. When it throws, the store is as it was. */
  append(state: State): void {
    if (this.rows.length >= MAX_ROWS || this.bytes > MAX_CHANGE_BYTES + 2 * this.wholeBytes) {
      this.replace(state);
      return;
    }
    this.unstored().end(state);
    const { rows, bytes } = this.write((add) => this.filled.forEach(add));
    this.rows.push(...rows);
    this.bytes += bytes;
    this.changeBytes = bytes;
    this.beginWith(state.table);
  }

  /** Stores the whole state, together with what `also` stores. When either throws, these rows are as they were. */
  replace(state: State, also?: () => void): void {
    const { table, senders } = state;
    const { rows, bytes } = this.write((add) => {
      const entries = new Entries(this.wholeBytes, add);
      for (const series of table.whole()) {
        packSeries(entries.next(), table, series);
        if (series.pending) packDelta(entries.next(), series, series.pending);
      }
      for (const sender of senders.all.values()) packSender(entries.next(), sender);
      entries.end(state);
      also?.();
    });
    this.clear();
    this.rows = rows;
    this.bytes = this.wholeBytes = bytes;
    this.beginWith(table);
  }

  clear(): void {
    for (const row of this.rows.splice(0)) this.store.delete(row);
    this.bytes = 0;
  }

  private beginWith(table: SeriesTable): void {
    this.series = table.size;
    this.changes = undefined;
    this.filled = [];
  }

  private unstored(): Entries {
    this.changes ??= new Entries(1.25 * this.changeBytes, (row) => this.filled.push(row));
    return this.changes;
  }

  /** Adds all the rows that `fill` gives, or none. */
  private write(fill: (add: (row: Uint8Array) => void) => void): { rows: number[]; bytes: number } {
    const rows: number[] = [];
    let bytes = 0;
    try {
      fill((row) => {
        rows.push(this.store.add(FORMAT, row));
        bytes += row.length;
      });
    } catch (error) {
      for (const row of rows) this.store.delete(row);
      throw error;
    }
    return { rows, bytes };
  }
}
