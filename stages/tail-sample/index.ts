/**
 * Records wait in the partition of their trace. A session's traces are spread over all partitions, so each is told when a
 * session matches a rule, and before the record that matched is stored: once that is acknowledged, all of them know.
 */

import type { Delivery } from '../../src/component/delivery.ts';
import { DELIVERED, type Outcome, retry, TIMED_OUT, WITHDRAWN } from '../../src/component/outcome.ts';
import { storingStage } from '../../src/component/stage.ts';
import { gathering } from './gather.ts';
import type { Arrival } from './groups.ts';
import { weightOf } from './log.ts';
import { joined, matchesIn } from './news.ts';
import { Partition } from './partition.ts';
import { policyOf } from './policy.ts';
import { readSummary, reducer } from './reducer.ts';
import { matcher, Rule } from './rules.ts';
import { spec } from './spec.ts';

const TELL_TIMEOUT_MS = 5000;

const FULL = retry('it holds max_bytes of data that is not yet delivered', { untried: true });
const RESTARTED = retry('its storage failed; try again shortly', { untried: true });

function lateness({ signal, deadline, irrevocable }: Delivery, now: number): Outcome {
  if (irrevocable) return DELIVERED;
  return signal?.aborted ? WITHDRAWN : now >= deadline ? TIMED_OUT : DELIVERED;
}

export default storingStage({
  summary: 'Waits for whole traces or sessions, and keeps those that match a rule and a share of the rest.',
  spec,
  signals: ['logs', 'traces'],
  writes: ['name'],
  traits: ({ by, shards }) => ({
    reorders: 'it holds some records back while others pass',
    grouping: `by: ${by}, shards: ${shards}`,
  }),
  rules: ({ max_bytes, max_age }) => ({ max_bytes, max_age }),

  placement: ({ shards }) => ({
    by: 'key',
    family: 'tail',
    partitions: shards,
    linger: { ms: 10, records: 8192, bytes: Number.POSITIVE_INFINITY },
  }),

  holdsRecords: true,
  reducer({ by, shards, rate, keep }, _when, { complain }) {
    const base = new Rule(rate);
    return reducer({ by, shards, base, match: matcher(keep, base, complain) });
  },

  create(spec, context) {
    const { clock, store } = context;
    const policy = policyOf(spec);
    const partition = context.shared(() => new Partition(context));

    /** Stores the facts that have been learnt, and these arrivals. Gives the outcome of each. */
    const commit = gathering(context, async (given: (Arrival | undefined)[]) => {
      const outcomes = partition.step(policy, context, (groups, out, now) => {
        const all = given.filter((arrival) => arrival !== undefined);
        const known = all.filter((arrival) => groups.arrivals.has(arrival));
        const bytes = known.reduce((sum, { parcels }) => sum + weightOf(parcels), 0);
        const space = bytes > 0 ? groups.makeRoom(bytes, policy, out) : 0;
        const taken = bytes > 0 ? groups.admit(known, space, now, policy, out) : 0;
        const answers = new Map(all.map((arrival): [Arrival, Outcome] => [arrival, RESTARTED]));
        for (const [i, arrival] of known.entries()) answers.set(arrival, i < taken ? DELIVERED : FULL);
        return answers;
      });
      await store.commit();
      return outcomes;
    });

    const tellOthers = gathering(context, async (arrivals: Arrival[]) => {
      const own = arrivals[0].partition;
      const others = Array.from({ length: spec.shards }, (_, number) => number).filter((number) => number !== own);
      for (const message of joined(arrivals.flatMap(({ messages }) => messages))) {
        const deadline = clock.now() + TELL_TIMEOUT_MS;
        const told = await Promise.all(others.map((other) => context.tell(other, message, deadline)));
        const failure = told.find(({ kind }) => kind !== 'delivered');
        if (failure) return failure;
      }
      return DELIVERED;
    });

    return {
      async consume(event, delivery) {
        const groups = partition.open(policy);
        const arrival = groups.arrive(readSummary(event[0].bytes), clock.now(), policy);
        try {
          let outcome = spec.shards > 1 && arrival.messages.length > 0 ? await tellOthers(arrival) : DELIVERED;
          if (outcome.kind === 'delivered') outcome = lateness(delivery, clock.now());
          const answers = await commit(outcome.kind === 'delivered' ? arrival : undefined);
          outcome = answers.get(arrival) ?? outcome;
          return outcome.kind === 'delivered' ? outcome : context.fail(event, outcome, delivery);
        } finally {
          groups.arrivals.delete(arrival);
        }
      },
      async hear(message) {
        const groups = partition.open(policy);
        for (const match of matchesIn(message)) groups.known.learn(match, policy);
        await commit(undefined);
        if (partition.open(policy) !== groups) throw new Error('its storage failed');
      },
      wake: () => partition.step(policy, context, (groups, out, now) => groups.sweep(now, policy, out)),
      held: () => partition.held(policy),
      purge: () =>
        partition.step(policy, context, (groups, out) => {
          const { records } = groups.log.held;
          groups.purge(out);
          return records;
        }),
    };
  },
});
