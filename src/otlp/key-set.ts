/**
 * Finds a key that occurs twice in an attribute list, without decoding or allocating in the usual case. Lists nest,
 * so the keys of all open lists share one stack: note `size` before a list, and `close` it with that mark.
 */
import { MAX_ATTRIBUTES, TooLarge } from './limits.ts';
import { readString } from './wire.ts';

/** Up to this many keys, comparing every pair beats a set. */
const FEW = 48;

/** An entry is three integers: a cheap fingerprint, and where the key is. */
const ENTRY = 3;
const INITIAL = 256 * ENTRY;

export class KeySet {
  size = 0;
  private stack = new Int32Array(INITIAL);

  /** Forgets every key, and gives back the memory that an unusually long list took. */
  reset(): void {
    this.size = 0;
    if (this.stack.length > INITIAL) this.stack = new Int32Array(INITIAL);
  }

  add(bytes: Uint8Array, start: number, end: number): void {
    if (this.size === this.stack.length) this.grow();
    const length = end - start;
    this.stack[this.size] = length === 0 ? 0 : (length << 16) | (bytes[end - 1] << 8) | bytes[start + (length >> 1)];
    this.stack[this.size + 1] = start;
    this.stack[this.size + 2] = end;
    this.size += ENTRY;
  }

  private grow(): void {
    if (this.size === MAX_ATTRIBUTES * ENTRY) throw new TooLarge(`more than ${MAX_ATTRIBUTES} attributes in one list`);
    const grown = new Int32Array(Math.min(this.size * 2, MAX_ATTRIBUTES * ENTRY));
    grown.set(this.stack);
    this.stack = grown;
  }

  /** Drops the keys added since `mark`, and tells whether two of them were equal. They must not have moved. */
  close(bytes: Uint8Array, mark: number): boolean {
    const { stack, size } = this;
    this.size = mark;
    if (size - mark > FEW * ENTRY) return this.manyRepeat(bytes, mark, size);
    for (let a = mark + ENTRY; a < size; a += ENTRY) {
      for (let b = mark; b < a; b += ENTRY) if (stack[a] === stack[b] && this.equal(bytes, a, b)) return true;
    }
    return false;
  }

  private equal(bytes: Uint8Array, a: number, b: number): boolean {
    const { stack } = this;
    const length = stack[a + 2] - stack[a + 1];
    if (length !== stack[b + 2] - stack[b + 1]) return false;
    for (let i = 0; i < length; i++) if (bytes[stack[a + 1] + i] !== bytes[stack[b + 1] + i]) return false;
    return true;
  }

  /** Open addressing. Keys crafted to collide only hand the list to a set of strings, so time stays linear. */
  private manyRepeat(bytes: Uint8Array, mark: number, size: number): boolean {
    const { stack } = this;
    const bits = 33 - Math.clz32((size - mark) / ENTRY);
    const slots = new Int32Array(1 << bits);
    let probes = 4 * (size - mark);
    for (let entry = mark; entry < size; entry += ENTRY) {
      let hash = 0;
      for (let i = stack[entry + 1]; i < stack[entry + 2]; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193) + 1;
      stack[entry] = hash;
      let slot = Math.imul(hash, 0x9e3779b1) >>> (32 - bits);
      for (; slots[slot] !== 0; slot = (slot + 1) & (slots.length - 1)) {
        const other = slots[slot] - 1;
        if (stack[other] === stack[entry] && this.equal(bytes, entry, other)) return true;
        if (--probes < 0) return this.stringsRepeat(bytes, mark, size);
      }
      slots[slot] = entry + 1;
    }
    return false;
  }

  private stringsRepeat(bytes: Uint8Array, mark: number, size: number): boolean {
    const seen = new Set<string>();
    for (let at = mark; at < size; at += ENTRY) seen.add(readString(bytes, this.stack[at + 1], this.stack[at + 2]));
    return seen.size < (size - mark) / ENTRY;
  }
}
