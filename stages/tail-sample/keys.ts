/** Which trace and which session a record is in, as 64-bit keys. */

export type By = 'trace' | 'session';

/**
 * A record's keys are three pairs of words, each with its high word first. Two zeros stand for none.
 *
 * `GROUP` is a hash of the trace id, and `RANDOM` is the id's last eight bytes. A session's key is the last eight bytes
 * of its id's SHA-256, and so is its own randomness. `OWN` is the session that the record names.
 */
export type Keys = Int32Array;
export const GROUP = 0;
export const RANDOM = 2;
export const OWN = 4;
export const KEY_WORDS = 6;

export const has = (keys: Keys, at: number): boolean => (keys[at] | keys[at + 1]) !== 0;

export const same = (keys: Keys, a: number, b: number): boolean => keys[a] === keys[b] && keys[a + 1] === keys[b + 1];
