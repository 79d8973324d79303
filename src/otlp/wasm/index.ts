/**
 * Ordinary records are checked, and turned from JSON into protobuf, in WebAssembly with SIMD. The decoders offer it each
 * list of records. It takes as many as it can, and they read the next one themselves: so every repair, limit and message
 * is theirs alone, and the result is the same with and without it.
 */
import type { Field } from '../schema.ts';
import type { Writer } from '../writer.ts';
import { type Exports, instantiate } from './compiled.ts';
import { INPUT, OUTPUT, WINDOW_BYTES } from './layout.ts';
import { Plans } from './plans.ts';

const NOTHING = new Uint8Array(0);

/** Its state lasts from `open` to `close`, which is safe because a decoder never yields. */
export class Runs {
  /** How many records the last run had. */
  records = 0;
  private readonly memory: Uint8Array;
  private readonly plans: Plans;
  private body: Uint8Array = NOTHING;
  private end = 0;
  /** The part of the body that is in the module's memory. */
  private windowStart = 0;
  private windowEnd = 0;

  constructor(private readonly exports: Exports) {
    this.memory = new Uint8Array(exports.memory.buffer);
    this.plans = new Plans(this.memory);
  }

  /** Nothing past `end` is read. */
  open(body: Uint8Array, end: number): this {
    this.body = body;
    this.end = end;
    this.windowEnd = 0;
    return this;
  }

  close(): void {
    this.body = NOTHING;
  }

  /** `start` is at a record's tag. Gives the end of the clean records from there on, which may be none. */
  scan(list: Field, start: number, end: number): number {
    const shift = this.show(start);
    const stop = this.exports.scanRun(this.plans.ofList(list), start + shift, Math.min(end, this.windowEnd) + shift);
    this.records = this.exports.records.value;
    return stop - shift;
  }

  /** `start` is before an element of the list. Appends the records from there on, and gives the end of the last. */
  transcode(list: Field, start: number, out: Writer): number {
    const { exports } = this;
    const shift = this.show(start);
    const stop = exports.transcodeRun(this.plans.ofList(list), start + shift);
    this.records = exports.records.value;
    if (this.records > 0) out.raw(this.memory, OUTPUT, exports.outputEnd.value);
    return stop - shift;
  }

  /** Compresses at most a window of bytes. The result lasts until the next call of any method. */
  compress(bytes: Uint8Array): Uint8Array {
    this.memory.set(bytes, INPUT);
    this.windowEnd = 0;
    return this.memory.subarray(OUTPUT, this.exports.compressBlock(bytes.length));
  }

  /** Moves the window on once half of it is behind. Gives what turns an offset in the body into an address. */
  private show(at: number): number {
    const { windowStart, windowEnd, end, memory } = this;
    if (at < windowStart || at >= windowEnd || (windowEnd < end && at > windowStart + WINDOW_BYTES / 2)) {
      const length = Math.min(end - at, WINDOW_BYTES);
      memory.set(this.body.subarray(at, at + length), INPUT);
      memory[INPUT + length] = 0;
      this.windowStart = at;
      this.windowEnd = at + length;
    }
    return INPUT - this.windowStart;
  }
}

let instance: Runs | undefined;

/** Nothing where WebAssembly may not be compiled. */
export function runs(): Runs | undefined {
  if (instance) return instance;
  const exports = instantiate();
  instance = exports && new Runs(exports);
  return instance;
}
