/**
 * What to send after a 413. Halving finds the records that are too large, unless the fault lies in what every half
 * repeats: a large resource, or a destination that takes nothing. Then one record is tried by itself, and its refusal
 * stands for all records of its resource that are no smaller.
 */
import { MIB } from '../component/budget.ts';
import type { Cursor } from '../otlp/cursor.ts';
import type { Payload } from '../otlp/payload.ts';
import type { Container } from '../otlp/record-index.ts';
import { halves } from '../util/halves.ts';
import { sharedBytes } from './weights.ts';

/** Few resources are this large, and no destination refuses a smaller one for its size. */
const LARGE_RESOURCE_BYTES = 4096;

/** More refusals in a row than it takes to halve the largest event down to one record. */
const LONG_STREAK = 20;

/** Halving has each record refused at most 18 times. Past this, the requests are mostly copies of a resource. */
const mostRefusedBytes = (eventBytes: number): number => 32 * eventBytes + 32 * MIB;

const sizeAlone = (cursor: Cursor): number => sharedBytes(cursor) + cursor.end - cursor.start;

export class Oversize {
  /** By resource: the size from which its records are known to be refused. */
  private readonly ceilings = new Map<Container, number>();
  private readonly probed = new Set<Container>();
  private streak = 0;
  private refusedBytes = 0;

  constructor(
    private readonly eventBytes: number,
    private readonly ordered: boolean,
  ) {}

  /** Notes an answer that is not a 413. */
  fitted(): void {
    this.streak = 0;
  }

  /** Notes that a record was refused by itself. True when that condemns others, which `sift` then removes. */
  refusedAlone(record: Payload): boolean {
    const cursor = record.cursor().seek(0);
    const shared = sharedBytes(cursor);
    const blamesResource = shared >= LARGE_RESOURCE_BYTES && shared > cursor.end - cursor.start;
    // A large record says nothing of a larger one, which may compress better.
    const takesNothing = ++this.streak >= LONG_STREAK && sizeAlone(cursor) < LARGE_RESOURCE_BYTES;
    if (!takesNothing && !blamesResource) return false;
    this.ceilings.set(cursor.resource, Math.min(sizeAlone(cursor), this.ceilings.get(cursor.resource) ?? Infinity));
    this.probed.delete(cursor.resource);
    return true;
  }

  /** The records that may still fit. */
  sift(records: Payload): Payload {
    return records.filter((cursor) => sizeAlone(cursor) < (this.ceilings.get(cursor.resource) ?? Infinity));
  }

  /** What to send in place of several records that were refused together. Those that it omits are too large. */
  refusedTogether(records: Payload): Payload[] {
    this.streak++;
    this.refusedBytes += records.size;
    if (this.refusedBytes > mostRefusedBytes(this.eventBytes)) return [];
    const sifted = this.sift(records);
    if (sifted.count < records.count) return sifted.count > 0 ? [sifted] : [];
    const first = records.cursor().seek(0);
    const suspect = sharedBytes(first) >= LARGE_RESOURCE_BYTES || this.streak >= LONG_STREAK;
    if (!suspect || this.probed.has(first.resource)) return halves(records, records.count);
    this.probed.add(first.resource);
    // The smallest record settles the most, but would overtake the others if it were accepted.
    const probe = this.ordered ? 0 : smallestOf(records, first.resource);
    return [records.slice(probe, probe + 1), records.filter(({ position }) => position !== probe)];
  }
}

function smallestOf(records: Payload, resource: Container): number {
  let smallest = { position: 0, size: Infinity };
  for (const cursor = records.cursor(); cursor.next() && cursor.resource === resource; ) {
    if (sizeAlone(cursor) < smallest.size) smallest = { position: cursor.position, size: sizeAlone(cursor) };
  }
  return smallest.position;
}
