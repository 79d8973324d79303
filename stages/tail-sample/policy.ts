import { MIB } from '../../src/component/budget.ts';
import { secondOf } from './facts.ts';
import type { By } from './keys.ts';
import { Rule, ranking } from './rules.ts';
import type { Spec } from './spec.ts';

/** The index can count twice as much for one group. */
const GROUP_BYTES = 8 * MIB;

/** After a restart all that a partition holds is read in one go, which must fit the platform's 30 s of CPU. */
const HELD_BYTES = 1024 * MIB;

/** One version's spec. */
export interface Policy {
  readonly by: By;
  readonly wait: number;
  readonly remember: number;
  readonly base: Rule;
  /** By their numbers, less one. */
  readonly rules: readonly Rule[];
  /** The most that may wait in one partition. With an equal share each, none is full because of another. */
  readonly heldBytes: number;
  /** The most that one group may have waiting here. */
  readonly groupBytes: number;
}

export function policyOf({ by, wait, remember, rate, keep, shards, max_bytes }: Spec): Policy {
  const base = new Rule(rate);
  const rules = ranking(keep, base).map(({ rule }) => rule);
  const heldBytes = Math.min(max_bytes / shards, HELD_BYTES);
  return { by, wait, remember, base, rules, heldBytes, groupBytes: Math.min(GROUP_BYTES, heldBytes / 2) };
}

/** The second of the oldest facts that apply to a record that came at this time. */
export const sinceOf = (came: number, { remember }: Policy): number => secondOf(came - remember);
