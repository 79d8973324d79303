/** A run is neighbouring records with the same keys. They have one fate, so all that follows works on runs. */
import type { Positions } from '../../src/otlp/payload.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import type { Writer } from '../../src/otlp/writer.ts';
import { KEY_WORDS, type Keys } from './keys.ts';

/** A run's other words: the position after its last record, the size of its records, and the rule that they match. */
const [END, BYTES, RULE, OTHER_WORDS] = [0, 1, 2, 3];

export const RUN_BYTES = 4 * (KEY_WORDS + OTHER_WORDS);

/** The runs of one payload. A list of them is their numbers, in rising order. */
export class Runs {
  readonly keys: Keys;
  private readonly words: Int32Array;

  /** `buffer` has the keys of every run, and then their other words. */
  constructor(
    public count: number,
    buffer: ArrayBuffer,
  ) {
    const capacity = buffer.byteLength / RUN_BYTES;
    this.keys = new Int32Array(buffer, 0, capacity * KEY_WORDS);
    this.words = new Int32Array(buffer, this.keys.byteLength);
  }

  /** Adds a run with no records. Its keys are the caller's to write. */
  begin(): void {
    const { words } = this;
    const at = this.count * OTHER_WORDS;
    words[at + END] = this.start(this.count++);
    words[at + BYTES] = words[at + RULE] = 0;
  }

  /** Adds a record to the last run. */
  extend(bytes: number): void {
    const at = (this.count - 1) * OTHER_WORDS;
    this.words[at + END]++;
    this.words[at + BYTES] += bytes;
  }

  start(run: number): number {
    return run === 0 ? 0 : this.end(run - 1);
  }

  end(run: number): number {
    return this.words[run * OTHER_WORDS + END];
  }

  records(run: number): number {
    return this.end(run) - this.start(run);
  }

  recordsIn(list: readonly number[]): number {
    let sum = 0;
    for (const run of list) sum += this.records(run);
    return sum;
  }

  bytes(run: number): number {
    return this.words[run * OTHER_WORDS + BYTES];
  }

  /** The number of the highest rule that any of its records matches, or 0. */
  rule(run: number): number {
    return this.words[run * OTHER_WORDS + RULE];
  }

  /** Rules are numbered from the highest. */
  match(run: number, rule: number): void {
    this.words[run * OTHER_WORDS + RULE] = Math.min(rule, this.rule(run) || rule);
  }

  positions(list: readonly number[]): Positions {
    const positions = new Uint32Array(this.recordsIn(list));
    let at = 0;
    for (const run of list)
      for (let position = this.start(run), end = this.end(run); position < end; ) positions[at++] = position++;
    return positions;
  }

  /** Appends the buffer of a payload that has only these runs. */
  write(list: readonly number[], out: Writer): void {
    out.reserve(list.length * RUN_BYTES);
    const { view } = out;
    let keysAt = out.length;
    let wordsAt = keysAt + 4 * KEY_WORDS * list.length;
    let end = 0;
    for (const run of list) {
      for (let word = 0; word < KEY_WORDS; word++, keysAt += 4)
        view.setInt32(keysAt, this.keys[run * KEY_WORDS + word], true);
      end += this.records(run);
      view.setInt32(wordsAt + 4 * END, end, true);
      view.setInt32(wordsAt + 4 * BYTES, this.bytes(run), true);
      view.setInt32(wordsAt + 4 * RULE, this.rule(run), true);
      wordsAt += 4 * OTHER_WORDS;
    }
    out.length = wordsAt;
  }
}

keepShapes(new Runs(0, new ArrayBuffer(0)));
