/**
 * The bins of the Agent's sketches. Key `k` counts the values nearest to GAMMA^(k - BIAS) on a log scale, `-k` their
 * negatives, and key 0 those nearer to zero than key 1.
 */

const LOG2_GAMMA = Math.log2(1 + 1 / 64);
const BIAS = 1 - Math.floor(Math.log2(1e-9) / LOG2_GAMMA);

/** Stands for infinity. */
export const MAX_KEY = 32_767;

/** The base-2 logarithm of the value that a positive key stands for. */
export const log2OfKey = (key: number): number => (key - BIAS) * LOG2_GAMMA;

/** The key of the positive value with this base-2 logarithm. */
export const keyOfLog2 = (log2: number): number => Math.max(0, Math.min(MAX_KEY, Math.round(log2 / LOG2_GAMMA) + BIAS));
