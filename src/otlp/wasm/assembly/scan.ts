/** Whether protobuf is clean, as `Payload` defines it. False may also mean that it is unusual; true is never wrong. */
import {
  ATTRIBUTE,
  BOOL,
  FIXED32,
  ID,
  KEYS,
  KEYS_BYTES,
  MAX_KEYS,
  MAX_NESTING,
  MESSAGE,
  PLAN_BY_TAG,
  RULE_KIND,
  RULE_MOST,
  RULE_PLAN,
  RULE_REPEATED,
  RULE_RIVALS,
  TAGS,
  TEXT,
} from '../layout';
import { bits, byteAt, isUtf8 } from './text';

/** Past the end of any range. */
const NOWHERE: u32 = 0x7fffffff;

const KEY_TAG: u32 = 0x0a;
const VALUE_TAG: u32 = 0x12;
const STRING_VALUE_TAG: u32 = 0x0a;
const INT_VALUE_TAG: u32 = 0x18;

/** Of the value whose length, of up to three bytes, is at `at`. */
export function valueStart(at: u32): u32 {
  return byteAt(at) < 0x80 ? at + 1 : byteAt(at + 1) < 0x80 ? at + 2 : at + 3;
}

export function valueEnd(at: u32): u32 {
  const word = load<u32>(at);
  if ((word & 0x80) === 0) return at + 1 + (word & 0x7f);
  const low = (word & 0x7f) | ((word >> 1) & 0x3f80);
  if ((word & 0x8000) === 0) return at + 2 + low;
  return (word & 0x800000) === 0 ? at + 3 + (low | ((word >> 2) & 0x1fc000)) : NOWHERE;
}

function varintEnd(at: u32): u32 {
  const more: u32 = ctz(~i8x16.bitmask(v128.load(at)));
  return more < 9 || (more === 9 && byteAt(at + 9) <= 1) ? at + more + 1 : NOWHERE;
}

export function isClean(plan: u32, start: u32, end: u32, depth: u32): bool {
  if (depth > u32(MAX_NESTING)) return false;
  let seen: u32 = 0;
  let hasAttributes = false;
  for (let at = start; at < end; ) {
    // The tags of field 16 are the only ones with a second byte, which is 1. So they equal their first.
    const tag = byteAt(at++);
    if (tag >= 0x80 && (tag >= u32(TAGS) || byteAt(at++) !== 1)) return false;
    const rule = load<u32>(plan + 4 * tag, PLAN_BY_TAG);
    if (rule === 0) return false;
    if (!load<bool>(rule, RULE_REPEATED)) {
      if ((seen & load<u32>(rule, RULE_RIVALS)) !== 0) return false;
      seen |= 1 << (tag >> 3);
    }
    const wireType = tag & 7;
    if (wireType !== 2) at = wireType === 0 ? varintEnd(at) : at + (wireType === 1 ? 8 : 4);
    else if (load<u8>(rule, RULE_KIND) === ATTRIBUTE) {
      at = hasAttributes ? NOWHERE : attributesEnd(rule, tag, at, end, depth);
      hasAttributes = true;
    } else {
      const next = valueEnd(at);
      if (next > end || !isCleanValue(rule, valueStart(at), next, depth)) return false;
      at = next;
    }
    if (at > end) return false;
  }
  return true;
}

/** `start` is after the first one's tag. `NOWHERE` unless all that follow one another are clean, and their keys differ. */
function attributesEnd(rule: u32, tag: u32, start: u32, end: u32, depth: u32): u32 {
  const keys = KEYS + depth * KEYS_BYTES;
  // A bit for each key so far, chosen by its fingerprint, so that few keys need comparing.
  let keyBits: u64 = 0;
  for (let at = start, count: u32 = 0; count < u32(MAX_KEYS); count++) {
    let from = at + 1;
    let next = from + byteAt(at);
    if (byteAt(at) >= 0x80) {
      from = valueStart(at);
      next = valueEnd(at);
    }
    if (next > end || !isCleanAttribute(rule, from, next, depth)) break;
    const fingerprint = fingerprintOf(from + 2, byteAt(from + 1));
    const bit = u64(1) << (fingerprint >> 26);
    if ((keyBits & bit) !== 0 && includes(keys, count, fingerprint)) break;
    if (next === end || byteAt(next) !== tag) return next;
    keyBits |= bit;
    store<u32>(keys + 4 * count, fingerprint);
    at = next + 1;
  }
  return NOWHERE;
}

function isCleanValue(rule: u32, start: u32, end: u32, depth: u32): bool {
  const kind: i32 = load<u8>(rule, RULE_KIND);
  if (kind === TEXT) return isUtf8(start, end);
  if (kind === MESSAGE) return isClean(load<u32>(rule, RULE_PLAN), start, end, depth + 1);
  if (kind === ID) return end === start || end - start === load<u32>(rule, RULE_MOST);
  if (kind > FIXED32) return (end - start) % 8 === 0;
  let at = start;
  if (kind >= BOOL) while (at < end) at = varintEnd(at);
  return at <= end;
}

/** Its key must come first, and be short. */
function isCleanAttribute(rule: u32, start: u32, end: u32, depth: u32): bool {
  const keyEnd = start + 2 + byteAt(start + 1);
  if (byteAt(start) !== KEY_TAG || byteAt(start + 1) >= 0x80 || keyEnd > end) return false;
  // With a short string every tag and length is below 0x80, so all of it can be checked as one text.
  const length = end - keyEnd - 4;
  const header = VALUE_TAG | ((length + 2) << 8) | (STRING_VALUE_TAG << 16) | (length << 24);
  if (length < 0x7e && load<u32>(keyEnd) === header) return isUtf8(start + 2, end);
  const integer = VALUE_TAG | ((length + 2) << 8) | (INT_VALUE_TAG << 16);
  if (length < 10 && (load<u32>(keyEnd) & 0xffffff) === integer)
    return varintEnd(keyEnd + 3) === end && isUtf8(start + 2, keyEnd);
  return isClean(load<u32>(rule, RULE_PLAN), start, end, depth + 1);
}

function includes(keys: u32, count: u32, fingerprint: u32): bool {
  const wanted = i32x4.splat(fingerprint);
  for (let i: u32 = 0; i < count; i += 4) {
    const equal: u32 = i32x4.bitmask(i32x4.eq(v128.load(keys + 4 * i), wanted));
    if ((equal & bits(min(count - i, 4))) !== 0) return true;
  }
  return false;
}

function fingerprintOf(start: u32, length: u32): u32 {
  const FACTOR: u64 = 0x2545f491;
  let hash = u64(length);
  let at = start;
  for (; at + 8 < start + length; at += 8) hash = rotl<u64>((hash ^ load<u64>(at)) * FACTOR, 29);
  // The last word ends with the key, and what it has of earlier bytes is shifted out.
  if (length > 0) hash = (hash ^ (load<u64>(start + length - 8) >> (8 * u64(at + 8 - start - length)))) * FACTOR;
  return u32(hash ^ (hash >> 32));
}
