import { plural } from '../util/text.ts';
import type { Payload } from './payload.ts';

/** What a decoder made of a request's body. */
export interface Decoded {
  readonly payload: Payload;
  /** Records that could not be read. Their neighbours are in `payload`. */
  readonly unreadable: number;
  /** For the client: what was repaired or left out, one sentence per kind. */
  readonly warnings: readonly string[];
}

const REPAIRS = {
  utf8: 'broken UTF-8 was replaced with U+FFFD',
  duplicate_key: 'of duplicate attribute keys the last was kept',
  duplicate_field: 'of a field that occurs twice the last was kept',
  id: 'an id that is unreadable or of the wrong length was emptied',
  big_integer: 'an integer past 64 bits became a double',
} as const;

export type Repair = keyof typeof REPAIRS;

/** Collects what a decoder has to tell the client. It stays small however flawed the body is. */
export class Findings {
  unreadable = 0;
  private firstUnreadable = '';
  private lostField = false;
  private repairs: Map<Repair, number> | undefined;
  private others: string[] | undefined;

  repaired(repair: Repair): void {
    this.repairs ??= new Map();
    this.repairs.set(repair, (this.repairs.get(repair) ?? 0) + 1);
  }

  /** Counts records that are left out. `why` is asked only for the first. */
  leftOut(why: () => string, count = 1): void {
    if (this.unreadable === 0) this.firstUnreadable = why();
    this.unreadable += count;
  }

  /** Tells of a field that is left out while its records are kept. `why` is asked only for the first. */
  fieldLeftOut(why: () => string): void {
    if (!this.lostField) this.warn(`an unreadable field was left out, and its records kept: ${why()}`);
    this.lostField = true;
  }

  warn(text: string): void {
    this.others ??= [];
    if (!this.others.includes(text)) this.others.push(text);
  }

  with(payload: Payload): Decoded {
    const warnings = [...(this.others ?? [])];
    const { unreadable } = this;
    if (unreadable > 0) {
      warnings.push(`${plural(unreadable, 'unreadable record')} left out: ${this.firstUnreadable}`);
    }
    for (const [repair, count] of this.repairs ?? []) {
      warnings.push(count > 1 ? `${REPAIRS[repair]} (${count} times)` : REPAIRS[repair]);
    }
    return { payload, unreadable, warnings };
  }
}
