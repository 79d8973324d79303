/**
 * Compression for records on their way to an object that stores them. A record tends to differ from an earlier one only
 * in its values, so copy after copy comes from the same distance, which is then neither searched for nor written. That
 * makes it quicker than LZ4 on telemetry, and its result smaller.
 *
 * It is a row of sequences. Each has a head and some literal bytes, and stands for those and then a copy of earlier
 * bytes. In bits, with `l` for the number of literals and `c` for the length of the copy, a head is one of:
 *
 *     00llllll cccccccc            from the last distance
 *     01llllll cccccccc distance   from a new one, of 16 bits with the low byte first
 *     1lllcccc distance            the same, and the copy is 4 longer
 */
import { viewOf } from './view.ts';
import { runs } from './wasm/index.ts';
import { LZ_MAX_LITERALS, LZ_MOVES, LZ_SHORT, LZ_SHORT_COPY, WINDOW_BYTES } from './wasm/layout.ts';
import type { Writer } from './writer.ts';

/** The most that `pack` appends for so many bytes. */
export const packedBound = (length: number): number => length + (length >> 4) + 16;

/** Without WebAssembly, it writes only literals. */
export function pack(bytes: Uint8Array, out: Writer, fast = runs()): void {
  const step = fast ? WINDOW_BYTES : LZ_MAX_LITERALS;
  for (let at = 0; at < bytes.length; at += step) {
    const part = bytes.subarray(at, at + step);
    if (fast) out.raw(fast.compress(part));
    else out.varint(part.length).varint(0).raw(part);
  }
}

/** Copies go by words, and so up to this far past their end. */
const WORD = 4;

/** `length` is that of the original. Throws a `RangeError` for bytes that cannot have come from it. */
export function unpack(packed: Uint8Array, length: number): Uint8Array {
  const bytes = new Uint8Array(length + WORD);
  const [from, to] = [viewOf(packed), viewOf(bytes)];
  let written = 0;
  let distance = 0;
  for (let at = 0; at < packed.length; ) {
    const head = from.getUint8(at++);
    const short = head >= LZ_SHORT;
    const count = short ? (head >> 4) & 7 : head & LZ_MAX_LITERALS;
    const copied = short ? (head & 15) + LZ_SHORT_COPY : from.getUint8(at++);
    if (head >= LZ_MOVES) {
      distance = from.getUint16(at, true);
      at += 2;
    }
    if (at + count + WORD > packed.length)
      for (let i = 0; i < count; i++) to.setUint8(written + i, from.getUint8(at + i));
    else for (let i = 0; i < count; i += WORD) to.setInt32(written + i, from.getInt32(at + i, true), true);
    at += count;
    written += count;

    const end = written + copied;
    // A copy may overlap what it writes, and then repeats it.
    if (distance < WORD) for (let i = written; i < end; i++) to.setUint8(i, to.getUint8(i - distance));
    else for (let i = written; i < end; i += WORD) to.setInt32(i, to.getInt32(i - distance, true), true);
    written = end;
  }
  if (written !== length) throw new RangeError('compressed records do not have their length');
  return bytes.subarray(0, length);
}
