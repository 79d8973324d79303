/** The keys whose records are being delivered. An event claims its new keys, so that a copy can wait for its outcome. */
import { countRecords, type Event, mapPayloads } from '../../src/component/event.ts';
import type { Outcome } from '../../src/component/outcome.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { KEY_WORDS, type KeyReader } from './key.ts';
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
  start: number;
  count: number;
  readonly keys: Int32Array;
  released: boolean;
}

/** What another client was told is not passed on. */
const FAILED = 'the same records were being delivered for another request, and that failed';

/** A ring that has grown past this is given up once it is empty. */
const KEPT_KEYS = 2 ** 14;

const [NO_KEY, ID, CONTENT] = [0, 1, 2];

/** The key of each record, and which kind it is. */
function readKeys(event: Event, readerOf: (payload: Payload) => KeyReader): { keys: Int32Array; kinds: Uint8Array } {
  const kinds = new Uint8Array(countRecords(event));
  const keys = new Int32Array(kinds.length * KEY_WORDS);
  let record = 0;
  for (const payload of event) {
    const keyOf = readerOf(payload);
    for (const cursor = payload.cursor(); cursor.next(); record++) {
      const key = keyOf(cursor);
      if (!key) continue;
      kinds[record] = key.ofContent ? CONTENT : ID;
      for (let i = 0; i < KEY_WORDS; i++) keys[record * KEY_WORDS + i] = key.words[i];
    }
  }
  return { keys, kinds };
}

export class Claims {
  private ring = new KeyRing(capacityFor(0));
  /** Those whose keys are in the ring, oldest first. A released one stays until all before it are released too. */
  private claims: Claim[] = [];
  private claimed = 0;

  /** Throws what a reader throws, and then has claimed nothing. */
  sort(event: Event, readerOf: (payload: Payload) => KeyReader, delivered: KeyRing): Sorted {
    const { keys, kinds } = readKeys(event, readerOf);
    const { own, release } = this.open(keys);
    const { ring } = this;
    delivered.prefetch(keys);

    /** The claim whose outcome is the record's. A duplicate has none. Claimed keys move to the front of `keys`. */
    const claimOf = (record: number): Claim | undefined => {
      const from = record * KEY_WORDS;
      if (kinds[record] === NO_KEY) return own;
      if (delivered.ageOf(keys, from) > 0) return undefined;
      const holder = this.holderOf(ring.ageOf(keys, from));
      if (holder) return holder !== own || kinds[record] === CONTENT ? holder : undefined;
      ring.add(keys, from);
      if (own.count < record) keys.copyWithin(own.count * KEY_WORDS, from, from + KEY_WORDS);
      own.count++;
      this.claimed++;
      return own;
    };

    const copies = new Map<Claim, Payload[]>();
    let duplicates = 0;
    let record = 0;
    const fresh = mapPayloads(event, (payload) => {
      const groups = payload.groupBy(() => claimOf(record++));
      for (const [claim, part] of groups) {
        if (!claim) duplicates += part.count;
        else if (claim !== own) copies.set(claim, [...(copies.get(claim) ?? []), part]);
      }
      return groups.get(own);
    });
    return { fresh, keys: keys.subarray(0, own.count * KEY_WORDS), duplicates, copies, release };
  }

  private open(keys: Int32Array): { own: Claim; release: Sorted['release'] } {
    if (this.ring.size + keys.length / KEY_WORDS > this.ring.capacity) this.rebuild(keys.length / KEY_WORDS);
    let settle: (outcome: Outcome) => void;
    const outcome = new Promise<Outcome>((resolve) => {
      settle = resolve;
    });
    const own: Claim = { outcome, start: this.claimed, count: 0, keys, released: false };
    this.claims.push(own);
    const release = (result: Outcome): void => {
      const { claims } = this;
      own.released = true;
      while (claims[0]?.released) this.ring.forgetOldest((claims.shift() as Claim).count);
      if (claims.length === 0 && this.ring.capacity > KEPT_KEYS) this.ring = new KeyRing(KEPT_KEYS);
      settle(result.kind === 'delivered' ? result : { ...result, message: FAILED, untried: true });
    };
    return { own, release };
  }

  /** With only the claims that are still open, so that one slow delivery does not keep the keys of all later ones. */
  private rebuild(more: number): void {
    this.claims = this.claims.filter(({ released }) => !released);
    this.ring = new KeyRing(capacityFor(1.5 * this.claims.reduce((sum, { count }) => sum + count, more)));
    this.claimed = 0;
    for (const claim of this.claims) {
      claim.start = this.claimed;
      this.claimed += claim.count;
      for (let key = 0; key < claim.count; key++) this.ring.add(claim.keys, key * KEY_WORDS);
    }
  }

  private holderOf(age: number): Claim | undefined {
    if (age === 0) return undefined;
    const claim = this.claims.findLast(({ start }) => start <= this.claimed - age);
    return claim?.released ? undefined : claim;
  }
}
