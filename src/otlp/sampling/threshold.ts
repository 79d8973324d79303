/**
 * OpenTelemetry's consistent probability sampling. A record has a 56-bit randomness and is kept when that reaches a
 * 56-bit threshold, which it then carries, so that a backend knows how many records it stands for.
 */
import { Sha256 } from '../../util/sha256.ts';

const SPACE = 1n << 56n;
const DIGITS = 14;

/** The hexadecimal digits that are kept of a threshold, after its leading `f`s, as the specification recommends. */
const PRECISION = 4;

/** What earlier samplers wrote on a record. */
export interface Mark {
  readonly threshold: bigint | undefined;
  readonly randomness: bigint | undefined;
}

export const NO_MARK: Mark = { threshold: undefined, randomness: undefined };

/** For a rate of 0, one that no randomness reaches. */
export function thresholdOf(rate: number): bigint {
  if (rate === 0) return SPACE;
  const digits = Math.min(DIGITS, PRECISION + Math.floor(-Math.log2(rate) / 4));
  const kept = BigInt(Math.max(1, Math.round(rate * 16 ** digits)));
  return SPACE - (kept << BigInt(4 * (DIGITS - digits)));
}

/** How many records one stands for that was kept at this threshold. */
export const adjustedCount = (threshold: bigint): number => Number(SPACE) / Number(SPACE - threshold);

/** The low 56 bits of two words. */
export const randomnessOf = (high: number, low: number): bigint => (BigInt(high & 0xffffff) << 32n) | BigInt(low >>> 0);

export function lastSevenBytes(bytes: Uint8Array): bigint {
  const at = bytes.length - 7;
  const high = (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2];
  return randomnessOf(high, (bytes[at + 3] << 24) | (bytes[at + 4] << 16) | (bytes[at + 5] << 8) | bytes[at + 6]);
}

const sha = new Sha256();
const encoder = new TextEncoder();

/** The last seven bytes of its SHA-256. */
export function randomnessOfKey(key: string): bigint {
  const bytes = encoder.encode(key);
  const digest = sha.of(bytes, 0, bytes.length);
  return randomnessOf(digest[6], digest[7]);
}

/** The threshold after a sampler that used the same randomness as those before it. It can only rise. */
export function raised(threshold: bigint, earlier: Mark, randomness: bigint): bigint {
  const applied = earlier.threshold ?? 0n;
  return applied > threshold && applied <= randomness ? applied : threshold;
}

/**
 * The mark of a record that was kept for its key. A key is independent of the trace id that earlier samplers looked
 * at, so the probabilities multiply, and the key's randomness is scaled along to stay above the threshold.
 *
 * An explicit randomness from elsewhere must not be changed, and had no part in this decision. No threshold is then both
 * true and consistent with it, so the record gets none, which says that its probability is unknown.
 */
export function markForKey(threshold: bigint, earlier: Mark, randomness: bigint): Mark {
  if (earlier.randomness === randomness) return { threshold: raised(threshold, earlier, randomness), randomness };
  if (earlier.randomness !== undefined) return { threshold: undefined, randomness: undefined };
  const applied = earlier.threshold ?? 0n;
  const scaled = (value: bigint): bigint => applied + (value * (SPACE - applied)) / SPACE;
  return { threshold: scaled(threshold), randomness: scaled(randomness) };
}

export const parseMark = (threshold = '', randomness = ''): Mark => ({
  threshold: /^[0-9a-f]{1,14}$/.test(threshold) ? BigInt(`0x${threshold.padEnd(DIGITS, '0')}`) : undefined,
  randomness: /^[0-9a-f]{14}$/.test(randomness) ? BigInt(`0x${randomness}`) : undefined,
});

export const randomnessText = (value: bigint): string => value.toString(16).padStart(DIGITS, '0');

export const thresholdText = (value: bigint): string => randomnessText(value).replace(/0+$/, '') || '0';
