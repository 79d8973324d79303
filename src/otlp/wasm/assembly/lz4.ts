/**
 * Writes one LZ4 block. A block is sequences, and a sequence is literal bytes and then a copy of earlier ones: a token
 * with four bits for each length, the rest of the first length, the literals, the distance, and the rest of the second.
 */
import { INPUT, OUTPUT, UNSORTED } from '../layout';
import { copy } from './output';
import { VECTOR } from './text';

const MIN_MATCH: u32 = 4;
const IN_TOKEN: u32 = 15;

/** The format's rules for the end of a block: no copy begins in its last 12 bytes, or reaches into its last 5. */
const NO_MATCH_BYTES: u32 = 12;
const LITERAL_BYTES: u32 = 5;

/** For each hash of five bytes, the low 16 bits of the address at which they were last seen. */
const SEEN = UNSORTED;
const HASH_BITS = 12;

/** Trying every third byte takes a third less time than trying each, for a result that is 3% larger. */
const STEP: u32 = 3;

/** What does not fit in the token, as bytes that add up. */
function putLength(start: u32, length: u32): u32 {
  let at = start;
  let rest = length - IN_TOKEN;
  for (; rest >= 255; rest -= 255) store<u8>(at++, 255);
  store<u8>(at, rest);
  return at + 1;
}

function putLiterals(start: u32, from: u32, count: u32, copied: u32): u32 {
  store<u8>(start, (min(count, IN_TOKEN) << 4) | min(copied, IN_TOKEN));
  const at = count < IN_TOKEN ? start + 1 : putLength(start + 1, count);
  v128.store(at, v128.load(from));
  if (count > u32(VECTOR)) copy(at, from, count);
  return at + count;
}

/** Where the bytes first differ from those `distance` before them, or `limit`. */
function matchEnd(start: u32, distance: u32, limit: u32): u32 {
  for (let at = start; at < limit; at += 2 * VECTOR) {
    const first = i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(at - distance)));
    const second = i8x16.bitmask(i8x16.eq(v128.load(at, VECTOR), v128.load(at - distance, VECTOR)));
    const different = ~(first | (second << VECTOR));
    if (different !== 0) return min<u32>(at + ctz(different), limit);
  }
  return limit;
}

/** Compresses the input, and gives the end of the output. */
export function compressBlock(length: u32): u32 {
  memory.fill(SEEN, 0, 2 << HASH_BITS);
  const end: u32 = INPUT + length;
  let out: u32 = OUTPUT;
  /** Where the bytes begin that are not yet written. */
  let rest: u32 = INPUT;
  for (let at: u32 = INPUT; at + NO_MATCH_BYTES < end; ) {
    const word = load<u64>(at);
    const entry = 2 * u32(((word << 24) * 889523592379) >> (64 - HASH_BITS));
    const distance = (at - load<u16>(entry, SEEN)) & 0xffff;
    store<u16>(entry, at, SEEN);
    if (load<u32>(at - distance) !== u32(word) || distance - 1 >= at - INPUT) {
      // The longer nothing has matched, the less is tried. A match that was stepped into is followed back.
      at += STEP + ((at - rest) >> 5);
      continue;
    }
    const before = u32(clz(load<u64>(at - 8) ^ load<u64>(at - 8 - distance))) >> 3;
    const start = at - min(before, min(at - rest, at - distance - INPUT));
    at = matchEnd(at, distance, end - LITERAL_BYTES);
    const copied = at - start - MIN_MATCH;
    out = putLiterals(out, rest, start - rest, copied);
    store<u16>(out, distance);
    out = copied < IN_TOKEN ? out + 2 : putLength(out + 2, copied);
    rest = at;
  }
  return putLiterals(out, rest, end - rest, 0);
}
