/** The keys whose records are being delivered. An event claims its new keys, so that a copy can wait for its outcome. */
import { type Event, mapPayloads } from '../../src/component/event.ts';
import { type Outcome, retry } from '../../src/component/outcome.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { KEY_WORDS, type Key, type KeyReader } from './key.ts';

/** What became of one event's records. */
export interface Sorted {
  /** Those to deliver. */
  readonly fresh: Event;
  /** The keys among them, `KEY_WORDS` numbers for each. */
  readonly keys: readonly number[];
  /** How many were delivered before, or repeat an id within the event. */
  readonly duplicates: number;
  /** Those that earlier events are delivering now, by the outcome of each such event. */
  readonly copies: ReadonlyMap<Claim, readonly Payload[]>;
  /** Gives up the claim, and tells the copies that wait for it. */
  release(outcome: Outcome): void;
}

type Claim = Promise<Outcome>;

/** What another client was told is not passed on. */
const FAILED = 'the same records were being delivered for another request, and that failed';

const nameOf = ({ words: [a, b, c, d] }: Key): string =>
  String.fromCharCode(a, a >>> 16, b, b >>> 16, c, c >>> 16, d, d >>> 16);

export class Claims {
  private readonly byKey = new Map<string, Claim>();

  /** Throws what a reader throws, and then has claimed nothing. */
  sort(event: Event, readerOf: (payload: Payload) => KeyReader, delivered: { has(key: Key): boolean }): Sorted {
    let settle: (outcome: Outcome) => void;
    const own: Claim = new Promise((resolve) => {
      settle = resolve;
    });
    const names: string[] = [];
    const keys: number[] = [];
    const release = (outcome: Outcome): void => {
      for (const name of names) this.byKey.delete(name);
      settle(outcome.kind === 'delivered' ? outcome : { ...outcome, message: FAILED });
    };

    /** The claim whose outcome is the record's. A duplicate has none. */
    const claimOf = (key: Key | undefined): Claim | undefined => {
      if (!key) return own;
      if (delivered.has(key)) return undefined;
      const name = nameOf(key);
      const holder = this.byKey.get(name);
      if (holder) return holder !== own || key.ofContent ? holder : undefined;
      this.byKey.set(name, own);
      names.push(name);
      for (let i = 0; i < KEY_WORDS; i++) keys.push(key.words[i]);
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
      return { fresh, keys, duplicates, copies, release };
    } catch (error) {
      release(retry(FAILED));
      throw error;
    }
  }
}
