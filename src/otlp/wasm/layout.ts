/** The WebAssembly module's memory. Both sides read this file, so it holds only what AssemblyScript can compile. */

/** How much of a body is in the module at a time. */
export const WINDOW_BYTES = 128 * 1024;

/** Loops read and write whole vectors, up to this far past their data. */
const OVERRUN = 64;

/** `1,` in a list of doubles becomes eight bytes, and nothing grows more. */
const OUTPUT_BYTES = 4 * WINDOW_BYTES + OVERRUN;

/** A record with more messages inside one another, or more attributes in one list, is not an ordinary one. */
export const MAX_NESTING = 12;
export const MAX_KEYS = 128;

/** For each level of nesting: a fingerprint of each key, and where each of the fields up to 16 begins and ends. */
export const KEYS_BYTES = 4 * MAX_KEYS;
export const PLACES_BYTES = 8 * 17;

/** The regions, in order. The compiler's own data lies before them, and the last is as large as the output. */
export const KEYS = 1024;
export const PLACES = KEYS + (MAX_NESTING + 1) * KEYS_BYTES;
export const PLANS = 16 * 1024;
export const INPUT = 64 * 1024;
export const OUTPUT = INPUT + WINDOW_BYTES + OVERRUN;
export const UNSORTED = OUTPUT + OUTPUT_BYTES;

/** A plan is a message type: the address of the rule for each tag, and of the first rule for each initial. */
export const TAGS = 17 * 8;
export const INITIALS = 32;
export const PLAN_BY_TAG = 0;
export const PLAN_BY_INITIAL = 4 * TAGS;
export const PLAN_BYTES = PLAN_BY_INITIAL + 4 * INITIALS;

/** A rule is one spelling of a field. It begins with the name, in quotes and with its colon. */
const RULE_NAME_BYTES = 32;
/** 64 bits: the largest magnitude of an integer, or the length of an id. */
export const RULE_MOST = RULE_NAME_BYTES;
/** 32 bits each: the next rule with the same initial, the plan of a message, and the bits of this field and its rivals. */
export const RULE_NEXT = 40;
export const RULE_PLAN = 44;
export const RULE_RIVALS = 48;
/** 16 bits: the tag as it is written. */
export const RULE_TAG = 52;
/** A byte each. `WIDTH` is that of the last length, and is the guess for the next. */
export const RULE_TAG_LENGTH = 54;
export const RULE_NAME_LENGTH = 55;
export const RULE_NUMBER = 56;
export const RULE_KIND = 57;
export const RULE_REPEATED = 58;
export const RULE_PRESENCE = 59;
export const RULE_SIGNED = 60;
export const RULE_WIDTH = 61;
export const RULE_BYTES = 64;

/** Kinds of field. Those from `BOOL` on are numbers. */
export const ATTRIBUTE = 0;
export const MESSAGE = 1;
export const TEXT = 2;
export const ID = 3;
export const BYTES = 4;
export const BOOL = 5;
export const VARINT = 6;
export const ZIGZAG = 7;
export const FIXED32 = 8;
export const FIXED64 = 9;
export const DOUBLE = 10;

/** The first byte of a compressed sequence, as `../lz.ts` describes it. */
export const LZ_SHORT = 0x80;
export const LZ_MOVES = 0x40;
export const LZ_MAX_LITERALS = 0x3f;
export const LZ_SHORT_COPY = 4;
