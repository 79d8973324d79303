/** Writes some of a payload's records out again, inside copies of their containers, without reading a record. */
import type { Cursor } from './cursor.ts';
import type { Container, RecordIndex } from './record-index.ts';
import { varintSize } from './wire.ts';
import type { Writer } from './writer.ts';

/**
 * Opens and closes containers around the records that are written to `out`. Containers that get no record do not
 * appear. A container is known by identity, and its own fields are taken from `before` and `after`.
 */
export class Splicer {
  private readonly open: Container[] = [];
  private readonly marks: number[] = [];

  constructor(
    protected readonly index: RecordIndex,
    readonly out: Writer,
  ) {}

  /** Makes `container` the one that the next record is written into. */
  enter(container: Container): void {
    if (this.open[container.level] === container) return;
    if (container.parent) this.enter(container.parent);
    this.closeFrom(container.level);
    this.marks.push(this.out.begin(container.field.number, container.end - container.start));
    this.open.push(container);
    this.before(container);
  }

  /** Closes the open containers at `level` and inside it. */
  closeFrom(level: number): void {
    while (this.open.length > level) {
      this.after(this.open.pop() as Container);
      this.out.end(this.marks.pop() as number);
    }
  }

  protected before(container: Container): void {
    this.out.raw(this.index.bytes, container.start, container.childrenStart);
  }

  protected after(container: Container): void {
    this.out.raw(this.index.bytes, container.childrenEnd, container.end);
  }

  /** What was written from `start` on. */
  finish(start = 0): Uint8Array {
    this.closeFrom(0);
    const { rootUnknown } = this.index;
    if (rootUnknown) this.out.raw(rootUnknown, 0, rootUnknown.length);
    return this.out.bytes.subarray(start, this.out.length);
  }
}

/** Appends the cursor's records to `out`, and gives what was appended. Neighbours go in one copy. */
export function splice(index: RecordIndex, cursor: Cursor, out: Writer): Uint8Array {
  const splicer = new Splicer(index, out);
  const start = out.length;
  let runStart = 0;
  let runEnd = 0;
  while (cursor.next()) {
    if (cursor.tagStart !== runEnd) {
      splicer.out.raw(index.bytes, runStart, runEnd);
      splicer.enter(cursor.container);
      runStart = cursor.tagStart;
    }
    runEnd = cursor.end;
  }
  splicer.out.raw(index.bytes, runStart, runEnd);
  return splicer.finish(start);
}

/** Adds up what a splice would take. Never too little, and at most a few bytes per container too much. */
export class SpliceSize {
  total: number;
  private readonly fixed: number;
  private readonly open: Container[] = [];

  constructor(index: RecordIndex) {
    this.fixed = index.rootUnknown?.length ?? 0;
    this.total = this.fixed;
  }

  reset(): void {
    this.total = this.fixed;
    this.open.length = 0;
  }

  add(cursor: Cursor): number {
    this.total += cursor.end - cursor.tagStart;
    for (let at: Container | undefined = cursor.container; at && this.open[at.level] !== at; at = at.parent) {
      this.open[at.level] = at;
      this.total += 1 + varintSize(at.end - at.start) + (at.childrenStart - at.start) + (at.end - at.childrenEnd);
    }
    return this.total;
  }
}
