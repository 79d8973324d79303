import type { Draft } from '../../src/otlp/edit/draft.ts';
import type { Carrier } from '../../src/otlp/sampling/carriers.ts';
import { markForKey, raised, randomnessOf } from '../../src/otlp/sampling/threshold.ts';
import { A_TIME, keepShapes } from '../../src/otlp/shapes.ts';
import type { Facts } from './facts.ts';
import { GROUP, has, KEY_WORDS, type Keys, OWN, RANDOM, same } from './keys.ts';
import { Rule } from './rules.ts';

const RULE_ATTRIBUTE = 'weir.sampling.rule';

/** What would become of a run's records if they were decided now. It moves over a parcel's runs as a cursor does. */
export class Verdict {
  /** The record is in no group. */
  keyless = false;
  kept = false;
  rule: Rule;
  private at = -1;
  /** Where in `keys` the randomness of the group is that the verdict comes from. */
  private random = 0;
  private bySession = false;

  /** `keys` are resolved. Facts before the second `since` do not apply. */
  constructor(
    readonly keys: Keys,
    private readonly facts: Facts,
    private readonly since: number,
    private readonly base: Rule,
  ) {
    this.rule = base;
  }

  /** No later record can change it. */
  get final(): boolean {
    return this.keyless || this.rule.rate === 1;
  }

  seek(run: number): this {
    const { keys, facts, since, base } = this;
    const at = run * KEY_WORDS;
    const before = this.at;
    this.at = at;
    if (before >= 0 && same(keys, at + GROUP, before + GROUP) && same(keys, at + OWN, before + OWN)) return this;
    this.keyless = !has(keys, at + GROUP);
    this.rule = this.keyless ? base : facts.ruleOf(keys[at + GROUP], keys[at + GROUP + 1], since, base);
    this.random = at + RANDOM;
    this.bySession = same(keys, at + GROUP, at + RANDOM);
    this.kept = this.keyless || this.rule.keeps(keys[at + RANDOM], keys[at + RANDOM + 1]);
    if (!has(keys, at + OWN)) return this;

    // The record is in two sessions, and neither may be left partial.
    const rule = facts.ruleOf(keys[at + OWN], keys[at + OWN + 1], since, base);
    if (rule.keeps(keys[at + OWN], keys[at + OWN + 1]) && (!this.kept || rule.outranks(this.rule))) {
      this.kept = true;
      this.rule = rule;
      this.random = at + OWN;
    }
    return this;
  }

  /** Writes on a kept record why it was kept, and at what rate. As with `sample`, a rate of 1 leaves its threshold alone. */
  mark(record: Draft, carrier: Carrier): void {
    if (this.keyless) return;
    const { name, threshold } = this.rule;
    if (name) record.setAttribute(RULE_ATTRIBUTE, { string_value: name });
    if (threshold === 0n) return;
    const earlier = carrier.read(record);
    const randomness = randomnessOf(this.keys[this.random], this.keys[this.random + 1]);
    const ofTraceId = !this.bySession && earlier.randomness === undefined;
    carrier.write(
      record,
      ofTraceId
        ? { threshold: raised(threshold, earlier, randomness), randomness: undefined }
        : markForKey(threshold, earlier, randomness),
    );
  }
}

keepShapes(new Verdict(new Int32Array(0), undefined as never, A_TIME, new Rule(0)));
