/** Compresses, in the format that `../../lz.ts` describes and reads. */
import { INPUT, LZ_MAX_LITERALS, LZ_MOVES, LZ_SHORT, LZ_SHORT_COPY, OUTPUT, UNSORTED } from '../layout';
import { copy } from './output';
import { VECTOR } from './text';

const MAX_COPY: u32 = 255;

/** For each hash of five bytes, the low 16 bits of the address at which they were last seen. */
const SEEN = UNSORTED;
const HASH_BITS = 12;

/** A match that was stepped into is followed back, so trying every other byte loses little. */
const STEP: u32 = 2;

/** A copy this long is taken for part of a record like an earlier one, and not for a word in a text. */
const ALIKE_BYTES: u32 = 16;

/** A bit for each of 32 bytes that equals the one `distance` before it. */
function sameBits(at: u32, distance: u32): u32 {
  const first = i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(at - distance)));
  const second = i8x16.bitmask(i8x16.eq(v128.load(at, VECTOR), v128.load(at - distance, VECTOR)));
  return first | (second << VECTOR);
}

/** Where the bytes first differ from those `distance` before them, or `limit`. */
function matchEnd(start: u32, distance: u32, limit: u32): u32 {
  for (let at = start; at < limit; at += 2 * VECTOR) {
    const different = ~sameBits(at, distance);
    if (different !== 0) return min<u32>(at + ctz(different), limit);
  }
  return limit;
}

/** Each of these writes one sequence, and gives its end. */
function putLiterals(out: u32, from: u32, count: u32): u32 {
  store<u16>(out, count);
  copy(out + 2, from, count);
  return out + 2 + count;
}

function putMove(out: u32, from: u32, count: u32, copied: u32, distance: u32): u32 {
  const short = u32(count < 8) & u32(copied - LZ_SHORT_COPY < 16);
  const head = select<u32>(LZ_SHORT | (count << 4) | (copied - LZ_SHORT_COPY), LZ_MOVES | count | (copied << 8), short);
  const at = out + 4 - short;
  store<u16>(out, head);
  store<u16>(at - 2, distance);
  v128.store(at, v128.load(from));
  if (count > u32(VECTOR)) copy(at, from, count);
  return at + count;
}

/** `count` is at most two vectors. */
function putStay(out: u32, from: u32, count: u32, copied: u32): u32 {
  store<u16>(out, count | (copied << 8));
  v128.store(out, v128.load(from), 2);
  v128.store(out, v128.load(from, VECTOR), 2 + VECTOR);
  return out + 2 + count;
}

/** Compresses the input, and gives the end of the output. */
export function compressBlock(length: u32): u32 {
  memory.fill(SEEN, 0, 2 << HASH_BITS);
  const end: u32 = INPUT + length;
  const most: u32 = LZ_MAX_LITERALS;
  let out: u32 = OUTPUT;
  /** Where the bytes begin that are not yet written. */
  let rest: u32 = INPUT;
  for (let at: u32 = INPUT; at + 8 < end; ) {
    const word = load<u64>(at);
    const entry = 2 * u32(((word << 24) * 889523592379) >> (64 - HASH_BITS));
    const distance = (at - load<u16>(entry, SEEN)) & 0xffff;
    store<u16>(entry, at, SEEN);
    if (load<u32>(at - distance) !== u32(word) || distance - 1 >= at - INPUT) {
      // The longer nothing has matched, the less is tried.
      at += STEP + ((at - rest) >> 5);
      continue;
    }
    const before = u32(clz(load<u64>(at - 8) ^ load<u64>(at - 8 - distance))) >> 3;
    const start = at - min(before, min(at - rest, at - distance - INPUT));
    for (; start - rest > most; rest += most) out = putLiterals(out, rest, most);
    at = matchEnd(at, distance, min(end, start + MAX_COPY));
    out = putMove(out, rest, start - rest, at - start, distance);

    // One comparison of the next 64 bytes gives both ends of the next copy from that distance, of three bytes or more.
    for (const alike = at - start >= ALIKE_BYTES; alike && at + 64 < end; ) {
      const same = u64(sameBits(at, distance)) | (u64(sameBits(at + 32, distance)) << 32);
      const count = u32(ctz(same & (same >> 1) & (same >> 2)));
      if (count > u32(2 * VECTOR)) break;
      let next = at + count + u32(ctz(~(same >> count)));
      if (next === at + 64) next = matchEnd(next, distance, min(end, at + MAX_COPY));
      out = putStay(out, at, count, next - at - count);
      at = next;
    }
    rest = at;
  }
  for (; rest < end; rest += most) out = putLiterals(out, rest, min(end - rest, most));
  return out;
}
