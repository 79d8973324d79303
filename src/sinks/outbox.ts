/** The records of one signal that a delivery has not sent yet. A request is made only when it is about to go. */
import type { Payload } from '../otlp/payload.ts';
import type { HttpDestination, Parcel, Reserve } from './http-destination.ts';
import { part } from './pieces.ts';

/** Some records, and the payload of the event that they were selected from. */
export interface Selection {
  readonly whole: Payload;
  readonly records: Payload;
}

interface Entry extends Selection {
  /** How many of the records have been taken. */
  taken: number;
  parcels: Iterator<Parcel> | undefined;
}

const entryOf = ({ whole, records }: Selection): Entry => ({ whole, records, taken: 0, parcels: undefined });

const restOf = ({ whole, records, taken }: Entry): Selection => ({ whole, records: part(records, taken) });

export class Outbox {
  /** The next to go is the last. */
  private readonly entries: Entry[] = [];

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  /** Puts records, in their order, before all that wait. */
  prepend(selections: readonly Selection[]): void {
    for (let i = selections.length - 1; i >= 0; i--) {
      if (selections[i].records.count > 0) this.entries.push(entryOf(selections[i]));
    }
  }

  /** The next parcel. When making it throws, its records still wait, and it can be asked for again. */
  take(destination: HttpDestination, reserve: Reserve): Selection & { readonly parcel: Parcel } {
    const entry = this.entries[this.entries.length - 1];
    const { whole, records, taken } = entry;
    let parcel: Parcel;
    try {
      entry.parcels ??= destination.pack(records, reserve, records === whole)[Symbol.iterator]();
      parcel = entry.parcels.next().value;
    } catch (error) {
      this.entries[this.entries.length - 1] = entryOf(restOf(entry));
      throw error;
    }
    entry.taken += parcel.count;
    if (entry.taken === records.count) this.entries.pop();
    return { whole, records: part(records, taken, entry.taken), parcel };
  }

  /** Takes out all that wait, in their order. */
  clear(): Selection[] {
    return this.entries.splice(0).reverse().map(restOf);
  }
}
