/** A sink by itself, made from a spec as a user writes it, in an ordered stream, with all that it reports written down. */

import { sendByFetch } from '../../src/adapters/fetch.ts';
import { Budget, ISOLATE_BYTES } from '../../src/component/budget.ts';
import type { Call, Context } from '../../src/component/context.ts';
import type { Event } from '../../src/component/event.ts';
import type { SinkType } from '../../src/component/sink.ts';
import { decode, flatten, payloadOf } from './oracle.ts';
import { log, logs, plainValue } from './telemetry.ts';

export function openSink(type: SinkType, spec: object, env = {}) {
  const printed: string[] = [];
  const complaints: string[] = [];
  const context = {
    name: 'out',
    env,
    send: sendByFetch,
    memory: new Budget(ISOLATE_BYTES),
    print: printed.push.bind(printed),
    complain: complaints.push.bind(complaints),
  };
  const sink = type.create(type.spec.parse(spec), context as unknown as Context);
  return {
    printed,
    complaints,
    async send(event: Event, overrides: Partial<Call> = {}) {
      const leftOut: Record<string, number> = {};
      const warnings: string[] = [];
      const call: Partial<Call> = {
        ordered: true,
        reserve() {},
        note() {},
        timeLeft: (limitMs) => limitMs,
        warn: (text) => warnings.push(text),
        leaveOut(reason, count, why) {
          if (count === 0) return;
          leftOut[reason] = (leftOut[reason] ?? 0) + count;
          warnings.push(why);
        },
        ...overrides,
      };
      return { failure: await sink.send(event, call as Call), leftOut, warnings };
    },
  };
}

/** What is wrong with a spec, one `path: message` each. */
export const problemsOf = (type: SinkType, spec: object) =>
  type.spec.safeParse(spec).error?.issues.map(({ path, message }) => `${path.join('.')}: ${message}`) ?? [];

export const logEvent = (...bodies: string[]): Event => [payloadOf('logs', logs(bodies.map((body) => log(body))))];

export const bodiesIn = (event: Event = []) =>
  event.flatMap(({ signal, bytes }) => flatten(decode(signal, bytes))).map(({ record }) => plainValue(record.body));
