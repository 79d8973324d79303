/**
 * A set of keys that forgets them in the order in which they came.
 *
 * Keys are numbered as they are added, and a key's slot is its number modulo the capacity. Each bucket names its newest
 * key, and each key the one before it in its bucket. Forgetting only lowers `size`: a walk ends at the first number
 * that is no longer among the newest `size`, so nothing is ever unlinked.
 */
import { KEY_WORDS } from './key.ts';

const SLOT_WORDS = KEY_WORDS + 1;
const KEYS_PER_BUCKET = 2;

export const BYTES_PER_KEY = 4 * (SLOT_WORDS + 1 / KEYS_PER_BUCKET);

export class KeyRing {
  size = 0;
  /** The number of the next key. It wraps around. */
  private next = 1;
  private readonly slots: Int32Array;
  private readonly buckets: Int32Array;
  private readonly shift: number;
  /** Secret, so that no client can choose keys that all fall into one bucket. */
  private readonly factors = crypto.getRandomValues(new Int32Array(KEY_WORDS)).map((factor) => factor | 1);

  /** `capacity` is a power of two. */
  constructor(readonly capacity: number) {
    this.slots = new Int32Array(capacity * SLOT_WORDS);
    this.buckets = new Int32Array(capacity / KEYS_PER_BUCKET);
    this.shift = Math.clz32(this.buckets.length) + 1;
  }

  has(key: ArrayLike<number>): boolean {
    const { slots } = this;
    let number = this.buckets[this.bucketOf(key, 0)];
    for (let younger = 0; ; ) {
      const age = (this.next - number) >>> 0;
      if (age <= younger || age > this.size) return false;
      const at = this.slotOf(number);
      if (slots[at] === key[0] && slots[at + 1] === key[1] && slots[at + 2] === key[2] && slots[at + 3] === key[3])
        return true;
      number = slots[at + KEY_WORDS];
      younger = age;
    }
  }

  /** Adds the key at `from`. The ring must not be full. */
  add(keys: ArrayLike<number>, from: number): void {
    const at = this.slotOf(this.next);
    const bucket = this.bucketOf(keys, from);
    for (let i = 0; i < KEY_WORDS; i++) this.slots[at + i] = keys[from + i];
    this.slots[at + KEY_WORDS] = this.buckets[bucket];
    this.buckets[bucket] = this.next;
    this.next = (this.next + 1) | 0;
    this.size++;
  }

  forgetOldest(count: number): void {
    this.size -= count;
  }

  /** The same keys in a ring of another capacity, which must hold them. */
  resized(capacity: number): KeyRing {
    const ring = new KeyRing(capacity);
    for (let age = this.size; age > 0; age--) ring.add(this.slots, this.slotOf(this.next - age));
    return ring;
  }

  private slotOf(number: number): number {
    return (number & (this.capacity - 1)) * SLOT_WORDS;
  }

  private bucketOf(keys: ArrayLike<number>, from: number): number {
    let sum = 0;
    for (let i = 0; i < KEY_WORDS; i++) sum = (sum + Math.imul(keys[from + i], this.factors[i])) | 0;
    return sum >>> this.shift;
  }
}
