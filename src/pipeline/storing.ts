/** What a stage that stores gets from the builder: its backlog, and the way from there to the nodes below. */
import type { Backlog } from '../component/backlog.ts';
import type { Consumer, Delivery } from '../component/delivery.ts';
import { countRecords, type Event, without } from '../component/event.ts';
import { DELIVERED, failureOf, type Outcome, ofParts, reject } from '../component/outcome.ts';
import type { ByKey } from '../component/resident.ts';
import type { Reducer, StoringStageType } from '../component/stage.ts';
import { Payload } from '../otlp/payload.ts';
import { crossed, lineageOf } from '../topology/lineage.ts';
import type { StageNode, Stream } from '../topology/topology.ts';
import { admitting, releasing } from './admission.ts';
import { BacklogState } from './backlog/index.ts';
import type { Owner } from './backlog/owner.ts';
import type { Tags } from './backlog/segments.ts';
import { all, type Fanout, type Settled, withOwn } from './fanout.ts';
import { partitionsOf } from './placement.ts';
import { once } from './receipts.ts';
import type { Reporter } from './reporter.ts';
import type { Hosted, ObjectState } from './services.ts';
import { residing } from './stages.ts';
import { reasonOf, Tally } from './tally.ts';
import type { Ending } from './watch/watcher.ts';

const NO_FORMER = reject('the version with the stages that it must go through no longer loads');

/** Only the signals that the stage stores go to its objects. `fanout` is made when another first comes. */
export function storingEntry({ signals }: StoringStageType, placed: Consumer, fanout: () => Fanout): Consumer {
  return (event, delivery) => {
    const stored = event.filter(({ signal }) => signals.includes(signal));
    if (stored.length === event.length) return placed(event, delivery);
    const passing = event.filter((payload) => !stored.includes(payload));
    const passed = fanout().pass(passing, passing, { ...delivery, request: undefined, copy: undefined });
    return stored.length > 0 ? all([passed, placed(stored, { ...delivery, copy: undefined })], ofParts) : passed;
  };
}

/** A summary does not say which records are in it. Unless all are, the reducer is asked about each followed one alone. */
function showReduced(
  reporter: Reporter,
  reduce: Reducer,
  [taken, summaries]: readonly [Event, Event],
  delivery: Delivery,
  outcome: Outcome,
): void {
  const merged: Ending = outcome.kind === 'delivered' ? ['stored', 'merged'] : ['failed', outcome.message];
  const endingOf = (record: Payload): Ending => {
    const call = new Aside(delivery, reporter);
    return reduce([record], call).summaries.length > 0 ? merged : ['dropped', reasonOf(call.drops)];
  };
  const { watcher } = reporter;
  if (countRecords(summaries) === countRecords(taken)) watcher?.ended(taken, merged[0], merged[1], delivery.request);
  else watcher?.endedEach(taken, endingOf, delivery.request);
}

/** A call that leaves no trace in the counters or the memory budget. */
class Aside extends Tally {
  override note(): void {}
  override reserve(): void {}
}

/** Sends summaries in place of the records. Each counts as the records that it stands for, wherever its way ends. */
export function reducingEntry(
  reporter: Reporter,
  reduce: Reducer,
  { holdsRecords }: StoringStageType,
  placement: ByKey,
  fanout: () => Fanout,
): Consumer {
  const hopping = reporter.forSummaries();
  const to = partitionsOf(hopping, placement);
  return (event, given) => {
    const tally = new Tally(given, reporter);
    let reduced: ReturnType<Reducer>;
    try {
      reduced = reduce(event, tally);
      tally.reserve(reduced.summaries.reduce((sum, { bytes }) => sum + bytes.buffer.byteLength, 0));
    } catch (error) {
      tally.reservation?.release();
      return reporter.fail(event, failureOf(error), given);
    }
    const { summaries, passing } = reduced;
    const parts = summaries.map(({ bytes, records }) => Payload.trusted('metrics', bytes, records));
    const filtered = countRecords(event) - tally.commit() - countRecords(passing) - countRecords(parts);
    reporter.meter.dropped('filtered', filtered);

    const delivery = { ...given, request: undefined, copy: undefined };
    const hops = (): Settled =>
      all(
        summaries.map(({ partition }, i) => to(partition)([parts[i]], delivery)),
        ofParts,
      );
    let results = parts.length > 0 ? [admitting(hopping, hops)(parts, delivery)] : [];
    if (reporter.watcher) {
      const [taken, [merged = DELIVERED]] = [without(event, passing), results];
      const came = reporter.context.clock.now();
      const show = (outcome: Outcome): Outcome => {
        if (holdsRecords && outcome.kind === 'delivered') reporter.watcher?.stored(taken, '', given.request, came);
        else showReduced(reporter, reduce, [taken, parts], given, outcome);
        return outcome;
      };
      results = [Promise.resolve(merged).then(show)];
    }
    if (passing.length > 0) results.push(fanout().pass(passing, passing, delivery));
    const result = withOwn(tally.outcome(), all(results, ofParts));
    return tally.reservation ? releasing(tally.reservation, result) : result;
  };
}

export function storing(
  reporter: Reporter,
  node: StageNode,
  stream: Stream,
  type: StoringStageType,
  state: ObjectState,
  fanout: () => Fanout,
  track: Owner['track'],
): Hosted {
  const rules = type.rules(node.spec);
  const lineage = lineageOf(stream, node);

  /** Records are counted once, when they are through, however often they are tried. */
  async function pass(event: Event, delivery: Delivery, made: boolean): Promise<Outcome> {
    if (made) reporter.watcher?.made(event);
    const outcome = await fanout().resend(event, delivery);
    if (outcome.kind !== 'delivered') return outcome;
    if (made) reporter.meter.made(countRecords(event));
    fanout().count(event);
    return outcome;
  }

  async function send(event: Event, delivery: Delivery, tags: Tags): Promise<Outcome> {
    const below =
      tags.lineage && crossed(tags.lineage, lineage) ? (await state.versions.recall(tags.lineage))?.pass : pass;
    return below ? below(event, delivery, tags.made === true) : NO_FORMER;
  }

  const ordered = stream.order !== undefined || rules.ordered === true;
  const owner: Owner = { reporter, state, rules, ordered, send, track, held: () => resident.held?.() };
  const shared = state.sharedBacklog(() => new BacklogState(owner));
  const current = (): string => {
    state.versions.keep(lineage);
    return lineage;
  };
  const backlog: Backlog = {
    async commit(event, delivery) {
      shared.meet(owner);
      const failure = await shared.commit(event, delivery, { lineage: current() });
      return failure ? reporter.fail(event, failure, delivery) : DELIVERED;
    },
    add: (event, origin = {}) => shared.add(event, { ...origin, lineage: origin.lineage ?? current() }),
    room: () => shared.room(),
    lineage: current,
    crosses: (earlier) => crossed(earlier, lineage),
  };
  const resident = residing(reporter, node, state, fanout, (context) =>
    type.create(node.spec, { ...context, backlog }),
  );

  return {
    ...resident,
    pass,
    consume: once(node.id, async (event, delivery) => {
      shared.meet(owner);
      const came = reporter.context.clock.now();
      const outcome = await resident.consume(event, delivery);
      shared.changed();
      if (outcome.kind === 'delivered' && !type.reducer) reporter.watcher?.stored(event, '', delivery.request, came);
      return outcome;
    }),
    async wake(standing) {
      shared.wake(owner, standing);
      await resident.wake?.(standing);
      shared.changed();
      if (shared.isEmpty && !resident.held?.().bytes) state.versions.release();
    },
    act(action) {
      const own = action === 'purge' ? (resident.purge?.() ?? 0) : 0;
      const { records, holding } = shared.act(action);
      return { records: own + records, holding };
    },
  };
}
