/**
 * Segments in memory, without the records that will probably be dropped. Most segments are decided by their outline alone,
 * and their rows are deleted unread. An outline only saves reading, so there is one only while memory is plentiful.
 */
import type { Page } from './pages.ts';
import type { Parcel } from './parcel.ts';
import { RUN_BYTES } from './runs.ts';

/** About what the objects take. */
const BYTES_PER_PARCEL = 800;
const BYTES_PER_FACT = 128;

export class Outlines {
  bytes = 0;
  private readonly bySegment = new Map<number, { readonly page: Page; readonly bytes: number }>();

  /** `affords` tells whether it may take so many more bytes. */
  constructor(private readonly affords: (bytes: number) => boolean) {}

  get(segment: number): Page | undefined {
    return this.bySegment.get(segment)?.page;
  }

  /** Only the `likely` parcels keep their records. */
  add(segment: number, { facts, parcels, intake }: Page, likely: ReadonlySet<Parcel>): void {
    let bytes = facts.length * BYTES_PER_FACT;
    for (const parcel of parcels)
      bytes += BYTES_PER_PARCEL + parcel.runs.count * RUN_BYTES + (likely.has(parcel) ? parcel.bytes.length : 0);
    if (!this.affords(bytes)) return;
    const own = parcels.map((parcel) => (likely.has(parcel) ? parcel.copy() : parcel.hollow()));
    this.bySegment.set(segment, { page: { facts, parcels: own, intake }, bytes });
    this.bytes += bytes;
  }

  delete(segment: number): void {
    this.bytes -= this.bySegment.get(segment)?.bytes ?? 0;
    this.bySegment.delete(segment);
  }

  clear(): void {
    this.bySegment.clear();
    this.bytes = 0;
  }
}
