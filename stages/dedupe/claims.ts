/** The keys whose records are being delivered. An event claims its new keys, so that a copy can wait for its outcome. */
import { countRecords, type Event, mapPayloads } from '../../src/component/event.ts';
import { type Outcome, retry } from '../../src/component/outcome.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { KEY_WORDS, type Key, type KeyReader } from './key.ts';
import { capacityFor, KeyRing } from './ring.ts';

/** What became of one event's records. */
export interface Sorted {
  /** Those to deliver. */
  readonly fresh: Event;
  /** The keys among them, `KEY_WORDS` numbers for each. */
  readonly keys: Int32Array;
  /** How many were delivered before, or repeat an id within the event. */
  readonly duplicates: number;
  /** Those that earlier events are delivering now, by the claim of each such event. */
  readonly copies: ReadonlyMap<Claim, readonly Payload[]>;
  /** Gives up the claim, and tells the copies that wait for it. */
  release(outcome: Outcome): void;
}

interface Claim {
  readonly outcome: Promise<Outcome>;
  /** How many keys were claimed before its first, and how many it has. */
  readonly start: number;
  count: number;
  released: boolean;
}

/** What another client was told is not passed on. */
const FAILED = 'the same records were being delivered for another request, and that failed';

/** A ring that has grown past this is given up once it is empty. */
const KEPT_KEYS = 2 ** 14;

export class Claims {
  private ring = new KeyRing(capacityFor(0));
  /** Those whose keys are in the ring, oldest first. A released one stays until all before it are released too. */
  private readonly claims: Claim[] = [];
  private claimed = 0;

  /** Throws what a reader throws, and then has claimed nothing. */
  sort(event: Event, readerOf: (payload: Payload) => KeyReader, delivered: { has(key: Key): boolean }): Sorted {
    const records = countRecords(event);
    const { own, release } = this.open(records);
    const { ring } = this;
    const keys = new Int32Array(records * KEY_WORDS);

    /** The claim whose outcome is the record's. A duplicate has none. */
    const claimOf = (key: Key | undefined): Claim | undefined => {
      if (!key) return own;
      if (delivered.has(key)) return undefined;
      const holder = this.holderOf(ring.ageOf(key.words));
      if (holder) return holder !== own || key.ofContent ? holder : undefined;
      ring.add(key.words, 0);
      for (let i = 0; i < KEY_WORDS; i++) keys[own.count * KEY_WORDS + i] = key.words[i];
      own.count++;
      this.claimed++;
      return own;
    };

    const copies = new Map<Claim, Payload[]>();
    let duplicates = 0;
    try {
      const fresh = mapPayloads(event, (payload) => {
        const keyOf = readerOf(payload);
        const groups = payload.groupBy((cursor) => claimOf(keyOf(cursor)));
        for (const [claim, part] of groups) {
          if (!claim) duplicates += part.count;
          else if (claim !== own) copies.set(claim, [...(copies.get(claim) ?? []), part]);
        }
        return groups.get(own);
      });
      return { fresh, keys: keys.subarray(0, own.count * KEY_WORDS), duplicates, copies, release };
    } catch (error) {
      release(retry(FAILED));
      throw error;
    }
  }

  private open(records: number): { own: Claim; release: Sorted['release'] } {
    const { claims } = this;
    if (this.ring.size + records > this.ring.capacity)
      this.ring = this.ring.resized(capacityFor(this.ring.size + records));
    let settle: (outcome: Outcome) => void;
    const outcome = new Promise<Outcome>((resolve) => {
      settle = resolve;
    });
    const own: Claim = { outcome, start: this.claimed, count: 0, released: false };
    claims.push(own);
    const release = (result: Outcome): void => {
      own.released = true;
      while (claims[0]?.released) this.ring.forgetOldest((claims.shift() as Claim).count);
      if (claims.length === 0 && this.ring.capacity > KEPT_KEYS) this.ring = new KeyRing(KEPT_KEYS);
      settle(result.kind === 'delivered' ? result : { ...result, message: FAILED });
    };
    return { own, release };
  }

  private holderOf(age: number): Claim | undefined {
    if (age === 0) return undefined;
    const claim = this.claims.findLast(({ start }) => start <= this.claimed - age);
    return claim?.released ? undefined : claim;
  }
}
