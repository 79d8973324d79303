/**
 * The near end of the hop. While an isolate is busy, calls to the same node wait a few milliseconds and make one trip
 * together, which saves CPU and billed requests. The trip is the I/O of the first caller, who keeps it alive with
 * `waitUntil`. No other caller relies on that: each has its own timer, and past its deadline asks the object itself.
 */
import { sizeOf } from '../pipeline/event.ts';
import { DELIVERED, type Outcome } from '../pipeline/outcome.ts';
import type { Hop, Placement } from '../pipeline/site.ts';
import { isEntry } from '../pipeline/topology.ts';
import { wait } from '../pipeline/wait.ts';
import { Call } from './call.ts';
import { ALL_DELIVERED, type CallFrame, pack, readLines, UNKNOWN_TOPOLOGY, URLS, WIDTH_HEADER } from './frames.ts';
import type { Version } from './history.ts';
import type { ObjectId, ObjectNamespace, StubError } from './platform.ts';
import { Spread } from './shards.ts';

/** A trip takes no more company once it is this large. */
const FULL_BYTES = 512 * 1024;

/** `waitUntil` lasts 30 s after a client has gone, so a caller who may wait longer than this travels alone. */
const MAX_SHARED_WAIT_MS = 20_000;

/** A trip that is this late in leaving has lost its first caller, and is joined by nobody. */
const STALE_MS = 250;

interface Trip {
  readonly calls: Call[];
  readonly leavesAt: number;
  bytes: number;
}

export class Sender {
  private readonly spread = new Spread();
  private readonly ids = new Map<string, ObjectId>();
  private boarding: Trip | undefined;
  private lastCallAt = 0;

  constructor(
    private readonly namespace: ObjectNamespace,
    private readonly version: Version,
    private readonly placement: Placement,
    private readonly region: () => string,
  ) {}

  readonly hop: Hop = (event, delivery) => {
    const call = new Call(this.namespace, event, delivery);
    this.board(call);
    return call.outcome;
  };

  private board(call: Call): void {
    const { lingerMs } = this.placement;
    const { waitUntil, deadline } = call.delivery;
    const now = Date.now();
    const busy = now - this.lastCallAt < lingerMs;
    this.lastCallAt = now;
    const bytes = sizeOf(call.event);
    const shares = waitUntil !== undefined && bytes < FULL_BYTES / 4 && deadline - now <= MAX_SHARED_WAIT_MS;
    const open = this.boarding;
    if (shares && open && open.bytes < FULL_BYTES && now < open.leavesAt + STALE_MS) {
      open.calls.push(call);
      open.bytes += bytes;
    } else if (shares && busy) {
      const trip: Trip = { calls: [call], leavesAt: now + lingerMs, bytes };
      this.boarding = trip;
      waitUntil(
        wait(lingerMs).then(() => {
          if (this.boarding === trip) this.boarding = undefined;
          return this.travel(trip.calls);
        }),
      );
    } else this.travel([call]);
  }

  /** Settles every call, and never rejects. */
  private async travel(calls: readonly Call[], repeated = false): Promise<void> {
    const width = this.spread.width(Date.now());
    const waiting = new Set(calls);
    try {
      const object = this.object(width);
      for (const call of calls) call.object = object;
      let response = await this.post(object, calls, width, false);
      if (response.status === UNKNOWN_TOPOLOGY) response = await this.post(object, calls, width, true);
      if (!response.ok) throw new Error(await response.text());
      if (this.placement.shards === 'auto')
        this.spread.adopt(Number(response.headers.get(WIDTH_HEADER) ?? 1), Date.now());
      const settle = (call: Call, outcome: Outcome): void => {
        waiting.delete(call);
        call.resolve(outcome);
      };
      if (response.status === ALL_DELIVERED) for (const call of calls) settle(call, DELIVERED);
      else await readLines(response, ([places, outcome]) => places.map((place) => settle(calls[place], outcome)));
      if (waiting.size > 0) throw new Error("the object's answer was cut short");
    } catch (error) {
      const { retryable, overloaded } = (error ?? {}) as StubError;
      if (overloaded && this.placement.shards === 'auto') this.spread.adopt(width * 2, Date.now());
      // In a partition, calls that are sent again side by side could change places.
      const again = retryable && !overloaded && !repeated && !isEntry(this.placement.node);
      const repeat = [...waiting].filter((call) => again && !call.settled && Date.now() < call.delivery.deadline);
      for (const call of waiting) if (!repeat.includes(call)) call.reject(error);
      if (repeat.length > 0) await this.travel(repeat, true);
    }
  }

  private object(width: number): ObjectId {
    const { name, shards } = this.placement;
    const shard = Math.floor(Math.random() * (shards === 'auto' ? width : shards));
    const full = shards === 'auto' ? `${name} ${this.region()} ${shard}` : `${name} ${shard}`;
    const id = this.ids.get(full) ?? this.namespace.idFromName(full);
    this.ids.set(full, id);
    return id;
  }

  private post(object: ObjectId, calls: readonly Call[], width: number, withTopology: boolean): Promise<Response> {
    const { digest, text, file } = this.version;
    const now = Date.now();
    const frames = calls.map(
      ({ id, delivery, request, withdrawn }): CallFrame => ({
        id,
        timeLeft: delivery.deadline - now,
        withdrawn,
        key: delivery.key || undefined,
        request,
      }),
    );
    const manifest = {
      digest,
      topology: withTopology ? { text, file } : undefined,
      node: this.placement.node,
      width,
      calls: frames,
    };
    return this.namespace.get(object).fetch(
      URLS.run,
      pack(
        manifest,
        calls.map(({ event }) => event),
      ),
    );
  }
}
