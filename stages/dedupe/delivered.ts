/**
 * The keys that have been delivered. They are looked up in memory, and stored so that a restart keeps them.
 *
 * A row is the keys of all deliveries that ended close together, as little-endian words. Its label is the format, a
 * space, and the time of writing. A row of another format is left as it is.
 */
import { MIB, Share } from '../../src/component/budget.ts';
import { messageOf } from '../../src/component/outcome.ts';
import type { ResidentContext } from '../../src/component/resident.ts';
import { rowsOf } from '../../src/component/store.ts';
import { KEY_WORDS, type Key } from './key.ts';
import { BYTES_PER_KEY, KeyRing } from './ring.ts';

const FORMAT = '1';

/** An object writes at most this often, however many deliveries end. */
const WRITE_EVERY_MS = 50;

const MIN_KEYS = 2 ** 10;
const MAX_KEYS = 2 ** 20;
const MAX_KEYS_IN_ROW = 2 ** 16;
const MAX_ROWS = 2 ** 16;
const BYTES_PER_ROW = 32;

/** What all `dedupe` stages in one isolate hold together. */
const POOL_BYTES = 24 * MIB;

interface Segment {
  /** Missing when it could not be stored. */
  readonly row: number | undefined;
  readonly time: number;
  readonly count: number;
}

export class DeliveredKeys {
  private ring = new KeyRing(MIN_KEYS);
  /** What the ring holds, oldest first. */
  private readonly segments: Segment[] = [];
  /** Rows to delete with the next write, which saves a commit. */
  private readonly obsolete: number[] = [];
  private unwritten:
    | { readonly keys: (readonly number[])[]; readonly written: (() => void)[]; cancel(): void }
    | undefined;
  private writtenAt = Number.NEGATIVE_INFINITY;
  private readonly share: Share;

  constructor(private readonly context: ResidentContext) {
    this.share = new Share(context.memory.part('dedupe', POOL_BYTES));
    for (const { id, label } of rowsOf(context.store)) {
      const [format, time] = label.split(' ');
      const body = format === FORMAT ? context.store.read(id) : undefined;
      if (body) this.append(new Int32Array(body.buffer, body.byteOffset, body.length >> 2), Number(time), id);
    }
  }

  has(key: Key): boolean {
    return this.ring.has(key.words);
  }

  forgetOlderThan(windowMs: number): void {
    const oldest = this.context.clock.now() - windowMs;
    while (this.segments.length > 0 && this.segments[0].time <= oldest) this.forgetSegment();
  }

  /** Resolves once the keys are stored. It never rejects: the records are delivered, whatever becomes of their keys. */
  remember(keys: readonly number[], windowMs: number): Promise<void> | undefined {
    if (keys.length === 0) return undefined;
    const { clock, wakeAt, draining } = this.context;
    const pause = draining() ? 0 : this.writtenAt + WRITE_EVERY_MS - clock.now();
    return new Promise((resolve) => {
      this.unwritten ??= {
        keys: [],
        written: [],
        cancel: pause > 0 ? clock.setTimer(pause, () => this.write()) : () => {},
      };
      this.unwritten.keys.push(keys);
      this.unwritten.written.push(resolve);
      this.storing(() => wakeAt(clock.now() + WRITE_EVERY_MS + windowMs));
      if (pause <= 0) this.write();
    });
  }

  /** Stores the keys that wait for it, now. */
  write(): void {
    const { unwritten } = this;
    if (!unwritten) return;
    const { clock, store } = this.context;
    this.unwritten = undefined;
    unwritten.cancel();
    this.writtenAt = clock.now();
    const words = new Int32Array(unwritten.keys.reduce((sum, keys) => sum + keys.length, 0));
    let at = 0;
    for (const keys of unwritten.keys) {
      words.set(keys, at);
      at += keys.length;
    }
    for (let start = 0; start < words.length; start += MAX_KEYS_IN_ROW * KEY_WORDS) {
      const part = words.subarray(start, start + MAX_KEYS_IN_ROW * KEY_WORDS);
      const body = new Uint8Array(part.buffer, part.byteOffset, part.byteLength);
      const row = this.storing(() => store.add(`${FORMAT} ${this.writtenAt}`, body));
      this.append(part, this.writtenAt, row);
    }
    this.storing(() => this.deleteObsolete());
    const done = (): void => {
      for (const resolve of unwritten.written) resolve();
    };
    store
      .commit()
      .catch((error) => this.complain(error))
      .then(done);
  }

  /** For a wake: deletes what has expired, gives back memory, and asks to be woken again while any key is left. */
  sweep(windowMs: number): void {
    this.forgetOlderThan(windowMs);
    this.deleteObsolete();
    this.fit(this.ring.size, true);
    const newest = this.segments.at(-1);
    if (newest) this.context.wakeAt(newest.time + windowMs);
    else if (!this.unwritten) this.share.release();
  }

  private append(words: Int32Array, time: number, row: number | undefined): void {
    const count = words.length / KEY_WORDS;
    this.fit(this.ring.size + count, false);
    const full = (): boolean => this.ring.size + count > this.ring.capacity || this.segments.length >= MAX_ROWS;
    let forgotten = 0;
    while (this.segments.length > 0 && full()) forgotten += this.forgetSegment();
    const kept = Math.min(count, this.ring.capacity);
    for (let key = count - kept; key < count; key++) this.ring.add(words, key * KEY_WORDS);
    this.segments.push({ row, time, count: kept });
    if (forgotten + count > kept) this.context.note('forgotten_early', forgotten + count - kept);
  }

  /** Makes the ring as near to holding `keys` as memory allows. */
  private fit(keys: number, mayShrink: boolean): void {
    const least = mayShrink ? MIN_KEYS : this.ring.capacity;
    let capacity = Math.max(least, Math.min(MAX_KEYS, 2 ** Math.ceil(Math.log2(keys))));
    const holds = (): boolean => this.share.hold(capacity * BYTES_PER_KEY + this.segments.length * BYTES_PER_ROW);
    while (!holds() && capacity > this.ring.capacity) capacity /= 2;
    if (capacity !== this.ring.capacity) this.ring = this.ring.resized(capacity);
  }

  /** Gives the number of its keys. */
  private forgetSegment(): number {
    const { row, count } = this.segments.shift() as Segment;
    this.ring.forgetOldest(count);
    if (row !== undefined) this.obsolete.push(row);
    return count;
  }

  private deleteObsolete(): void {
    for (const row of this.obsolete.splice(0)) this.context.store.delete(row);
  }

  private storing<T>(change: () => T): T | undefined {
    try {
      return change();
    } catch (error) {
      return this.complain(error);
    }
  }

  private complain(error: unknown): undefined {
    this.context.complain(`its keys cannot be stored, so a restart will forget them: ${messageOf(error)}`);
  }
}
