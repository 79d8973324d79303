/** Real isolates, relays and a real control plane, on a clock and a network that are simulated from a seed. */

import { onTestFinished } from 'vitest';
import { memoryHistory } from '../../src/adapters/memory/history.ts';
import { Budget, ISOLATE_BYTES } from '../../src/component/budget.ts';
import { systemClock } from '../../src/component/clock.ts';
import { ControlUnreachable, type Tree } from '../../src/runtime/control-calls.ts';
import { ControlPlane } from '../../src/runtime/control-plane.ts';
import { deployOf } from '../../src/runtime/deploys.ts';
import { Isolate } from '../../src/runtime/isolate.ts';
import { Relay } from '../../src/runtime/relays.ts';
import { wait } from '../../src/util/wait.ts';

const START = 1_800_000_000_000;
const TICK_MS = 5;

/** Calls a second, past which an object says that it is overloaded. */
const CAPACITY = 500;

const PLATFORM = { complain() {}, clock: systemClock, memory: new Budget(ISOLATE_BYTES) };

/** Reading a topology for each of so many isolates would be most of the work. */
class LightIsolate extends Isolate {
  override read = async ({ text, reading = `${text}, read` }) => ({ topology: { sources: [] }, problems: [], reading });
}

// An isolate imports the engine with its first request, which the simulated clock cannot wait for.
await Isolate.prototype.read.call({ platform: { env: {} }, components: {} }, { text: '', file: '' });

/** Vitest's own clock searches all timers for each that it fires, which is too slow here. */
function simulateTime(seed: number) {
  const real = [globalThis.setTimeout, globalThis.clearTimeout, Date.now, Math.random];
  const install = (them) => {
    [globalThis.setTimeout, globalThis.clearTimeout, Date.now, Math.random] = them;
  };
  const due: { run?: () => void }[][] = [];
  let tick = 0;
  let state = seed;
  const set = (run, ms) => {
    const [timer, at] = [{ run }, tick + Math.max(1, Math.ceil(ms / TICK_MS))];
    due[at] ??= [];
    due[at].push(timer);
    return timer;
  };
  const clear = (timer) => (timer?.ref ? real[1](timer) : Object.assign(timer ?? {}, { run: undefined }));
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  install([set, clear, () => START + tick * TICK_MS, random]);
  onTestFinished(() => install(real));
  return async (ms: number) => {
    for (const end = tick + ms / TICK_MS; tick < end; due[tick] = undefined) {
      for (const timer of due[++tick] ?? []) timer.run?.();
      await new Promise(setImmediate);
    }
  };
}

export const deployed = (text: string) => deployOf({ text, file: 'weir.yaml' }, {});

/** A call takes 10 to 100 ms each way. */
export function startFleet(seed = 4318) {
  const pass = simulateTime(seed);
  const history = memoryHistory();
  const relays = new Map<number, Relay>();
  const travel = () => wait(10 + 90 * Math.random());
  const tree: Tree =
    (number) =>
    async (...values) => {
      await travel();
      const second = Math.floor((Date.now() - START) / 1000);
      fleet.calls[number] ??= [];
      const calls = fleet.calls[number];
      calls[second] = (calls[second] ?? 0) + 1;
      if (calls[second] > CAPACITY || (number === 0 && fleet.overloaded)) throw new ControlUnreachable('busy', true);
      if (number > 0 && !relays.has(number)) relays.set(number, new Relay(number, tree));
      const answer = await (relays.get(number) ?? fleet.plane).sync(...values);
      await travel();
      return answer;
    };

  const control = async (method, ...values) => {
    await travel();
    fleet.others++;
    return fleet.plane[method](...values);
  };

  const first = deployed('first');
  const fleet = {
    pass,
    plane: new ControlPlane(history, first),
    restart() {
      fleet.plane.store();
      fleet.plane = new ControlPlane(history, first);
    },
    overloaded: false,
    /** By object and by second, the refused ones included. */
    calls: [] as number[][],
    /** The calls to the control plane that do not go through the tree. */
    others: 0,
    /** The most calls that an object got in one second, from this second on. */
    peak: (number: number, from = 0) => Math.max(0, ...(fleet.calls[number] ?? []).slice(from).filter(Boolean)),
    isolate: (width = 0, deploy = first) => new LightIsolate(PLATFORM, { control, tree, deploy, width }, {}),
    served: 0,
    /** By the text of a version: when the last request began that it handled. */
    lastUse: {} as Record<string, number>,
    async request(isolate: Isolate) {
      const startedAt = Date.now();
      const inForce = isolate.fresh() ?? (await isolate.current());
      if (inForce) {
        fleet.served++;
        fleet.lastUse[inForce.text] = Math.max(startedAt, fleet.lastUse[inForce.text] ?? 0);
        isolate.meters.counter('served', {}).value++;
      }
      isolate.reportSoon();
      return inForce?.text;
    },
    /** Isolates start within `overMs`, and take requests for `forMs` from now. A tenth idle for seconds between them. */
    load(count: number, { overMs, forMs, width = 0, deploy = first }) {
      const end = Date.now() + forMs;
      for (let number = 0; number < count; number++) {
        const isolate = fleet.isolate(width, deploy);
        const next = () => {
          if (Date.now() >= end) return;
          fleet.request(isolate);
          setTimeout(next, (number % 10 === 0 ? 8000 : 1500) * Math.random());
        };
        setTimeout(next, overMs * Math.random());
      }
    },
    counted: () => fleet.plane.stats(false).counters[0]?.value,
  };
  return fleet;
}
