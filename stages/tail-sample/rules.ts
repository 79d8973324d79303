/** The rates at which groups are kept, and which of them a record asks for. */

import { ExpressionError } from '../../src/cel/index.ts';
import type { Condition } from '../../src/component/condition.ts';
import type { Call, Context } from '../../src/component/context.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { thresholdOf } from '../../src/otlp/sampling/threshold.ts';

/** A rule without its condition, or the stage's own rate, which has no name. */
export class Rule {
  /** All of it, as it is stored. A group keeps the rule that it matched, whatever a push makes of that rule. */
  readonly text: string;
  readonly threshold: bigint;
  private readonly high: number;
  private readonly low: number;

  constructor(
    readonly rate: number,
    /** Its place in the list. Of two with the same rate, the earlier names the group. */
    private readonly place = Number.POSITIVE_INFINITY,
    readonly name = '',
  ) {
    this.text = `${rate} ${place} ${name}`;
    this.threshold = thresholdOf(rate);
    this.high = Number(this.threshold >> 32n);
    this.low = Number(BigInt.asUintN(32, this.threshold));
  }

  static parse(text: string): Rule {
    const [rate, place, ...name] = text.split(' ');
    return new Rule(Number(rate), Number(place), name.join(' '));
  }

  outranks(other: Rule): boolean {
    return this.rate > other.rate || (this.rate === other.rate && this.place < other.place);
  }

  /** Whether the low 56 bits of these two words reach the threshold. */
  keeps(high: number, low: number): boolean {
    const top = high & 0xffffff;
    return top > this.high || (top === this.high && low >>> 0 >= this.low);
  }
}

export interface Written {
  readonly name: string;
  readonly when: Condition;
  readonly rate: number;
}

/** The rules that can raise a group's rate, highest first. They are numbered from 1 in this order. */
export const ranking = (keep: readonly Written[], base: Rule): { when: Condition; rule: Rule }[] =>
  keep
    .map(({ name, when, rate }, place) => ({ when, rule: new Rule(rate, place, name) }))
    .filter(({ rule }) => rule.outranks(base))
    .sort((a, b) => b.rule.rate - a.rule.rate);

/** For the records that match any rule: their positions, with the number of the highest one. */
export type Matches = [position: number, rule: number][];

export type Matcher = (payload: Payload, call: Call) => Matches;

/** A rule that fails on a record counts as matched, since the record may well be what the rule is there to keep. */
export function matcher(keep: readonly Written[], base: Rule, complain: Context['complain']): Matcher {
  const ranked = ranking(keep, base);
  return (payload, call) => {
    const tests = ranked.flatMap(({ when, rule: { name } }, i) => {
      const test = when.bind(payload, call.request);
      return test ? { test, name, number: i + 1, failures: 0, error: undefined as ExpressionError | undefined } : [];
    });
    const matches: Matches = [];
    for (const cursor = payload.cursor(); tests.length > 0 && cursor.next(); ) {
      for (const each of tests) {
        try {
          if (!each.test(cursor)) continue;
        } catch (error) {
          if (!(error instanceof ExpressionError)) throw error;
          each.error = error;
          each.failures++;
        }
        matches.push([cursor.position, each.number]);
        break;
      }
    }
    for (const { name, error, failures } of tests) {
      call.note('rule_failed', failures);
      if (error) complain(`the rule "${name}" failed on a record, which counts as a match: ${error.message}`);
    }
    return matches;
  };
}
