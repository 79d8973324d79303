/**
 * Values by 128-bit hashes, numbered in the order in which they were added. Unlike a `Map`, it needs no string for a
 * key, and a lookup touches little memory. Nothing is ever removed.
 */
export const KEY_WORDS = 4;

const LEAST_CAPACITY = 16;

export class KeyTable<V> {
  size = 0;
  /** It ends with the last that is defined. */
  values: V[] = [];
  /** The key of each value, one after another. */
  keys = new Int32Array(KEY_WORDS * LEAST_CAPACITY);
  /** A value's number and one, or zero. At most half of them are used. */
  private slots = new Int32Array(2 * LEAST_CAPACITY);
  /** Secret, so that no client can choose keys that all want one slot. */
  private readonly factors = Int32Array.from({ length: KEY_WORDS }, () => (Math.random() * 2 ** 32) | 1);

  get(key: Int32Array): V | undefined {
    const number = this.numberOf(key);
    return number < 0 ? undefined : this.values[number];
  }

  /** -1 for a key that it does not have. */
  numberOf(key: Int32Array): number {
    return this.slots[this.slotOf(key, 0)] - 1;
  }

  /**
   * Of each of many keys. It first reads the slot that each wants most, in a loop with nothing to wait for, so that the
   * waits for memory overlap.
   */
  numbersOf(wanted: Int32Array): number[] {
    const { slots } = this;
    const numbers = new Array<number>(wanted.length / KEY_WORDS);
    for (let i = 0; i < numbers.length; i++) numbers[i] = slots[this.homeOf(wanted, KEY_WORDS * i)] - 1;
    for (let i = 0; i < numbers.length; i++) {
      if (numbers[i] >= 0 && !this.isKey(numbers[i], wanted, KEY_WORDS * i))
        numbers[i] = slots[this.slotOf(wanted, KEY_WORDS * i)] - 1;
    }
    return numbers;
  }

  /** Gives the value's number. One that has this key already keeps its number, and is no longer found. */
  add(key: Int32Array, value: V): number {
    const number = this.size;
    const at = KEY_WORDS * number;
    if (at === this.keys.length) this.grow();
    for (let i = 0; i < KEY_WORDS; i++) this.keys[at + i] = key[i];
    this.slots[this.slotOf(key, 0)] = ++this.size;
    if (value !== undefined) this.values[number] = value;
    return number;
  }

  keyOf(number: number): Int32Array {
    return this.keys.subarray(KEY_WORDS * number, KEY_WORDS * (number + 1));
  }

  /** Keeps its capacity. */
  clear(): void {
    if (this.size > 0) this.slots.fill(0);
    this.size = 0;
    this.values = [];
  }

  /** The slot that has the key, or else the free one where it belongs. */
  private slotOf(words: Int32Array, from: number): number {
    const { slots } = this;
    let slot = this.homeOf(words, from);
    while (slots[slot] !== 0 && !this.isKey(slots[slot] - 1, words, from)) slot = (slot + 1) & (slots.length - 1);
    return slot;
  }

  private homeOf(words: Int32Array, from: number): number {
    const { factors } = this;
    const mixed =
      Math.imul(words[from], factors[0]) +
      Math.imul(words[from + 1], factors[1]) +
      Math.imul(words[from + 2], factors[2]) +
      Math.imul(words[from + 3], factors[3]);
    return mixed >>> (Math.clz32(this.slots.length) + 1);
  }

  private isKey(number: number, words: Int32Array, from: number): boolean {
    const { keys } = this;
    const at = 4 * number;
    return (
      keys[at] === words[from] &&
      keys[at + 1] === words[from + 1] &&
      keys[at + 2] === words[from + 2] &&
      keys[at + 3] === words[from + 3]
    );
  }

  private grow(): void {
    const keys = new Int32Array(2 * this.keys.length);
    keys.set(this.keys);
    this.keys = keys;
    this.slots = new Int32Array(2 * this.slots.length);
    for (let i = 0; i < this.size; i++) this.slots[this.slotOf(keys, KEY_WORDS * i)] = i + 1;
  }
}
