/** What each kind of stage gets from the builder: `when`, counting, errors as failures, and its place in the order. */
import type { Call } from '../component/context.ts';
import type { Consumer } from '../component/delivery.ts';
import { type Event, mapPayloads, merge } from '../component/event.ts';
import { type Failure, failureOf } from '../component/outcome.ts';
import type { NodeState, Resident } from '../component/resident.ts';
import type { RecordStageType, ResidentStageType, Stage } from '../component/stage.ts';
import type { Payload, Positions } from '../otlp/payload.ts';
import type { StageNode } from '../topology/topology.ts';
import { Queue } from '../util/queue.ts';
import type { Fanout, Settled } from './fanout.ts';
import { Histogram } from './meters.ts';
import type { Reporter } from './reporter.ts';
import { Tally } from './tally.ts';

export function perRecord(reporter: Reporter, { spec, when }: StageNode, type: RecordStageType): Stage {
  const apply = type.create(spec, { ...reporter.context, when });
  const change = (payload: Payload, call: Call): Payload | Promise<Payload> => {
    const matched = when ? when.match(payload, call.request) : everyPosition(payload);
    return matched.length > 0 ? apply(payload, matched, call) : payload;
  };
  if (!type.waits) return (event, call) => mapPayloads(event, (payload) => change(payload, call) as Payload);
  return async (event, call) => merge(await Promise.all(event.map(async (payload) => change(payload, call))));
}

function everyPosition({ count }: Payload): Positions {
  const positions = new Uint32Array(count);
  for (let i = 0; i < count; i++) positions[i] = i;
  return positions;
}

/** With `resequence`, events leave in the order in which they came, however long the stage takes over each. */
export function staged(reporter: Reporter, stage: Stage, fanout: Fanout, resequence: boolean): Consumer {
  const queue = resequence ? new Queue() : undefined;
  return (event, delivery) => {
    const tally = new Tally(delivery, reporter);
    const finish = (result: Event | Failure): Settled =>
      'kind' in result ? reporter.fail(event, result, delivery) : fanout.pass(event, result, delivery, tally);
    let result: ReturnType<Stage>;
    try {
      result = stage(event, tally);
    } catch (error) {
      result = failureOf(error);
    }
    if (!queue && !(result instanceof Promise)) return finish(result);
    const settled = Promise.resolve(result).catch(failureOf);
    return (queue ? queue.run(() => settled) : settled).then(finish);
  };
}

export function residing(
  reporter: Reporter,
  { spec, when }: StageNode,
  type: ResidentStageType,
  state: NodeState,
  fanout: Fanout,
): Resident {
  const { meter, services } = reporter;
  const resident = type.create(spec, {
    ...reporter.context,
    ...state,
    when,
    next: (event, delivery) => fanout.pass(event, event, delivery),
    resend: (event, delivery) => fanout.resend(event, delivery),
    drop: (reason, count) => meter.dropped(reason, count),
    fail: (event, failure, delivery) => reporter.fail(event, failure, delivery),
    note: (name, count) => meter.noted(name, count),
    histogram: (family) => new Histogram(services.meters, family, meter.labels),
    draining: services.draining,
  });
  return {
    consume(event, delivery) {
      const fail = (error: unknown): Failure => reporter.fail(event, failureOf(error), delivery);
      try {
        const result = resident.consume(event, delivery);
        return result instanceof Promise ? result.catch(fail) : result;
      } catch (error) {
        return fail(error);
      }
    },
    wake: (standing) => resident.wake?.(standing),
    flush: () => resident.flush?.(),
    close: () => resident.close?.(),
  };
}
