/**
 * The near end of the hop. While an isolate is busy, calls to the same node wait a few milliseconds and go to the object
 * in one envelope, which saves CPU and billed requests. Sending it is the I/O of the first caller, or of the one who
 * fills it, who keeps it alive with `waitUntil`. No other caller relies on that: each has its own timer, and past its
 * deadline asks the object itself.
 */

import { countRecords, sizeOf } from '../../component/event.ts';
import { DELIVERED } from '../../component/outcome.ts';
import { NeverFits } from '../../component/reservation.ts';
import type { Linger } from '../../component/resident.ts';
import type { Hop, Target, Unreachable } from '../../pipeline/services.ts';
import type { NamedTopology } from '../../runtime/versions.ts';
import { wait } from '../../util/wait.ts';
import {
  ALL_DELIVERED,
  type CallFrame,
  FULL,
  NEVER_FITS,
  pack,
  readLines,
  UNKNOWN_TOPOLOGY,
  URLS,
  WIDTH_HEADER,
} from './frames.ts';
import { type Departure, PendingHop } from './pending-hop.ts';
import { Spread } from './shards.ts';
import type { ObjectId, ObjectNamespace, StubError, StubOptions } from './workers.ts';

/** An envelope takes no more company once it is this large. */
const FULL_BYTES = 512 * 1024;

/** `waitUntil` lasts 30 s after a client has gone, so a caller who may wait longer than this travels alone. */
const MAX_SHARED_WAIT_MS = 20_000;

/** An envelope that is this late in leaving has lost its first caller, and is joined by nobody. */
const STALE_MS = 250;

/** An isolate is busy for this long after two calls have come close enough to share an envelope. */
const BUSY_MS = 1000;

/**
 * Where the shards of each continent are made. An object otherwise stays near its first caller for ever, and that can
 * be an isolate far from the client whose continent names the shard.
 */
const HINTS: Readonly<Record<string, string | undefined>> = {
  AF: 'afr',
  AS: 'apac',
  EU: 'weur',
  NA: 'enam',
  OC: 'oc',
  SA: 'sam',
};

interface Envelope {
  readonly calls: PendingHop[];
  readonly leavesAt: number;
  records: number;
  bytes: number;
  left: boolean;
}

export class Sender {
  private readonly ids = new Map<string, ObjectId>();
  private open: Envelope | undefined;
  private lastCallAt = 0;
  private busyAt = 0;
  private id: string | undefined;
  private sent = 0;

  constructor(
    private readonly namespace: ObjectNamespace,
    private readonly version: NamedTopology,
    private readonly target: Target,
    private readonly region: () => string,
    private readonly unreachable: Unreachable,
    private readonly spread = new Spread(),
  ) {}

  readonly hop: Hop = (event, delivery) => {
    const call = new PendingHop(this.namespace, this.unreachable, event, delivery);
    const { linger } = this.target;
    if (linger) this.add(call, linger);
    else this.alone(call);
    return call.outcome;
  };

  private add(call: PendingHop, linger: Linger): void {
    const { madeAt: now, event } = call;
    if (now - this.lastCallAt < linger.ms) this.busyAt = now;
    this.lastCallAt = now;
    const { waitUntil, deadline } = call.delivery;
    const bytes = sizeOf(event);
    const shares = waitUntil !== undefined && bytes < FULL_BYTES / 2 && deadline - now <= MAX_SHARED_WAIT_MS;
    if (!shares || now - this.busyAt > BUSY_MS) return void this.alone(call);

    if (!this.open || now >= this.open.leavesAt + STALE_MS)
      this.open = { calls: [], leavesAt: now + linger.ms, records: 0, bytes: 0, left: false };
    const envelope = this.open;
    envelope.calls.push(call);
    envelope.records += countRecords(event);
    envelope.bytes += bytes;
    if (envelope.records >= linger.records || envelope.bytes >= Math.min(linger.bytes, FULL_BYTES))
      waitUntil(this.leave(envelope));
    else if (envelope.calls.length === 1) waitUntil(wait(linger.ms).then(() => this.leave(envelope)));
  }

  private async alone(call: PendingHop): Promise<void> {
    await this.send([call]);
    call.stopTimer();
  }

  private async leave(envelope: Envelope): Promise<void> {
    if (envelope.left) return;
    envelope.left = true;
    if (this.open === envelope) this.open = undefined;
    await this.send(envelope.calls);
  }

  /** Settles every call, and never rejects. */
  private async send(calls: readonly PendingHop[], repeated = false): Promise<void> {
    const width = this.target.shards === 'auto' ? this.spread.width(Date.now()) : 1;
    try {
      this.id ??= crypto.randomUUID().slice(0, 13);
      const departure: Departure = { id: this.id + this.sent++, object: this.object(width), calls };
      for (const call of calls) call.departure = departure;
      let response = await this.post(departure, width, false);
      if (response.status === UNKNOWN_TOPOLOGY) response = await this.post(departure, width, true);
      if (response.status === NEVER_FITS) throw new NeverFits(await response.text());
      if (response.status === FULL) this.spread.widen(Date.now());
      if (!response.ok) throw new Error(await response.text());
      if (this.target.shards === 'auto') this.spread.adopt(Number(response.headers.get(WIDTH_HEADER) ?? 1), Date.now());
      if (response.status === ALL_DELIVERED) for (const call of calls) call.settle(DELIVERED);
      else await readLines(response, ([places, outcome]) => places.map((place) => calls[place].settle(outcome)));
      if (calls.some(({ settled }) => !settled)) throw new Error("the object's answer was cut short");
    } catch (error) {
      const { retryable, overloaded } = (error ?? {}) as StubError;
      if (overloaded) this.spread.widen(Date.now());
      // In a partition, calls that are sent again side by side could change places.
      const again = retryable && !overloaded && !repeated && !this.target.ordered;
      const repeat = calls.filter((call) => again && !call.settled && Date.now() < call.delivery.deadline);
      for (const call of calls) if (!repeat.includes(call)) call.fail(error);
      if (repeat.length > 0) await this.send(repeat, true);
    }
  }

  private object(width: number): ObjectId {
    const { name, shards } = this.target;
    const shard = Math.floor(Math.random() * (shards === 'auto' ? width : shards));
    const full = shards === 'auto' ? `${name} ${this.region()} ${shard}` : `${name} ${shard}`;
    const id = this.ids.get(full) ?? this.namespace.idFromName(full);
    this.ids.set(full, id);
    return id;
  }

  private options(): StubOptions | undefined {
    // The runtime's own repeat of a call could arrive behind a later one.
    if (this.target.ordered) return { retry: { maxRetries: 0 } };
    const locationHint = this.target.shards === 'auto' ? HINTS[this.region()] : undefined;
    return locationHint ? { locationHint } : undefined;
  }

  private post({ id, object, calls }: Departure, width: number, withTopology: boolean): Promise<Response> {
    const { digest, text, file } = this.version;
    const now = Date.now();
    const frames = calls.map(({ madeAt, delivery, request, withdrawn }): CallFrame => {
      const { deadline, waitedMs = 0, callerKey: key, irrevocable, alone, failed, message, receipts } = delivery;
      const times = [deadline - now, waitedMs + now - madeAt] as const;
      if (!(withdrawn || key || request || irrevocable || alone || failed || message || receipts)) return times;
      return [
        ...times,
        { withdrawn, key, request, irrevocable, alone, failed, message, receipts: receipts && [...receipts] },
      ];
    });
    const topology = withTopology ? { text, file } : undefined;
    const { node, tenant, watches } = this.target;
    const manifest = { trip: id, digest, topology, node, tenant, watching: watches?.watching, width, calls: frames };
    const events = calls.map(({ event }) => event);
    return this.namespace
      .get(object, this.options())
      .fetch(URLS.run, pack(manifest, events, calls[0].delivery.heldBytes));
  }
}
