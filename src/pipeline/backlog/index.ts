/**
 * What a node has committed in one object and not yet delivered. Every node that stores has one: it runs the drains,
 * and asks for wakes until nothing is left. Records are counted when their fate is known.
 */
import * as z from 'zod';
import type { Origin } from '../../component/backlog.ts';
import type { Delivery } from '../../component/delivery.ts';
import { type Event, sizeOf } from '../../component/event.ts';
import { type Failure, WITHDRAWN } from '../../component/outcome.ts';
import type { Standing } from '../../component/resident.ts';
import { SIGNALS, type Signal } from '../../otlp/schema.ts';
import { lazy } from '../../util/lazy.ts';
import { plural } from '../../util/text.ts';
import { type Acted, type Action, type Holding, holdingKey } from '../holdings.ts';
import { Courier } from './courier.ts';
import { Drain } from './drain.ts';
import { Limits } from './limits.ts';
import type { Owner } from './owner.ts';
import { Segments } from './segments.ts';
import { Writer } from './writer.ts';

/** While it is busy it is woken this often, to follow a push, and to start again if the object has died. */
const BUSY_WAKE_MS = 5500;
const PAUSED_WAKE_MS = 30_000;

/** With nothing to send, it is still woken, so that the control plane keeps knowing of it. */
const IDLE_WAKE_MS = 3_600_000;

/** A version is used for this long after a wake or an event has come under it. Old versions stay open for longer. */
const OWNER_MS = 8000;

/** An idle object is evicted, so a pause that is longer is stored. */
const KEPT_PAUSE_MS = 5000;

const DAY_MS = 24 * 3_600_000;

/** What the drains must still know after an eviction. */
const pauses = lazy(() =>
  z.object({
    version: z.string(),
    error: z.object({ message: z.string(), time: z.number() }).optional(),
    drains: z.array(z.tuple([z.number(), z.number()])).length(SIGNALS.length),
  }),
);

export class BacklogState {
  private readonly segments: Segments;
  private readonly courier: Courier;
  private readonly writer: Writer;
  private readonly limits: Limits;
  private readonly drains: Readonly<Record<Signal, Drain>>;
  private adoptedAt: number;
  private version: string;
  private paused = false;
  private keptUntil = 0;

  constructor(owner: Owner) {
    const now = owner.reporter.context.clock.now();
    const unreadable = { first: now, last: now, maxAge: DAY_MS, place: 0, aside: 'a stored row cannot be read' };
    const segments = new Segments(owner.state.backlog, unreadable);
    const courier = new Courier(segments, owner);
    const drainOf = (signal: Signal): Drain => new Drain(segments.waiting[signal], courier);
    this.segments = segments;
    this.courier = courier;
    this.writer = new Writer(segments, courier, () => this.prepareWrite());
    this.limits = new Limits(segments, courier, this.writer);
    this.drains = { logs: drainOf('logs'), metrics: drainOf('metrics'), traces: drainOf('traces') };
    this.adoptedAt = now;

    const kept = pauses().safeParse(segments.kept?.value).data;
    this.version = kept?.version ?? owner.state.version;
    courier.lastError = kept?.error;
    for (const [i, [failures, notBefore]] of kept?.drains.entries() ?? [])
      this.drains[SIGNALS[i]].resume(failures, notBefore);
    if (segments.foreign > 0)
      owner.reporter.complain(
        `${plural(segments.foreign, 'stored row')} of a newer release will wait for that release`,
      );
    if ([...segments.aside].some(({ records }) => records === 0)) owner.reporter.complain(unreadable.aside);
  }

  get isEmpty(): boolean {
    return this.segments.count + this.segments.foreign + this.writer.bytes === 0;
  }

  /** Whether new data should come to this object, even if it need not be stored. */
  get troubled(): boolean {
    return SIGNALS.some((signal) => this.drains[signal].troubled);
  }

  /** Why it is troubled. Empty when it is not. */
  get trouble(): string {
    return (this.troubled && this.courier.lastError?.message) || '';
  }

  /** Whether the event has to go behind what is stored. */
  blocks(event: Event, ordered: boolean): boolean {
    if (!ordered) return event.some(({ signal }) => this.drains[signal].failing);
    return this.writer.bytes > 0 || event.some(({ signal }) => this.segments.waiting[signal].length > 0);
  }

  /** Learns how records fared that were sent without being stored. */
  heard(event: Event, failure?: Failure): void {
    if (failure) this.courier.noteError(failure);
    for (const { signal } of event) {
      if (!failure) this.drains[signal].succeeded();
      else if (!failure.untried) this.drains[signal].failed(failure);
    }
  }

  /** An event has come under this version. During a push that may be the old one, so a wake decides. */
  meet(owner: Owner): void {
    const { courier } = this;
    if (this.isEmpty || courier.now() - this.adoptedAt >= OWNER_MS) this.adopt(owner, 'active');
    else if (owner !== courier.owner) courier.owner.state.wakeAt(courier.now() + 500);
  }

  wake(owner: Owner, standing: Standing): void {
    this.adopt(owner, standing);
    this.limits.expiresAt = 0;
    this.pump();
  }

  /** Resolves to nothing once the event is committed. A failure is the caller's to count. */
  async commit(event: Event, delivery: Delivery, origin: Origin = {}): Promise<Failure | undefined> {
    const refusal = delivery.signal?.aborted ? WITHDRAWN : this.limits.makeRoom(sizeOf(event));
    this.changed();
    if (refusal) {
      delivery.position?.fail();
      return refusal;
    }
    const failure = await this.writer.commit(event, delivery, origin);
    this.pump();
    return failure;
  }

  add(event: Event, origin: Origin): void {
    if (event.length === 0) return;
    this.writer.add(event, origin);
    // The node's own changes come first.
    void Promise.resolve().then(() => this.pump());
  }

  room(): number {
    return this.limits.room();
  }

  act(action: Action): Acted {
    const { segments } = this;
    const { records, setAside } = this.holding();
    if (action === 'purge') for (const segment of segments.all()) this.courier.drop(segment, 'purged');
    if (action === 'retry') {
      for (const segment of [...segments.aside]) if (segment.records > 0) segments.move(segment, undefined);
      for (const signal of SIGNALS) this.drains[signal].hurry();
    }
    this.pump();
    return { records: records + setAside, holding: this.holding() };
  }

  private holding(): Holding {
    const { owner, lastError } = this.courier;
    const { state, reporter } = owner;
    let { records = 0, bytes = 0, oldestAt = Number.POSITIVE_INFINITY } = owner.held?.() ?? {};
    let [setAside, asideBytes] = [0, 0];
    let whyAside: Holding['lastError'];
    for (const segment of this.segments.all()) {
      if (segment.doomed) continue;
      if (segment.tags.aside !== undefined) {
        setAside += segment.records;
        asideBytes += segment.bytes;
        whyAside = { message: segment.tags.aside, time: 0 };
        continue;
      }
      records += segment.records;
      bytes += segment.bytes;
      oldestAt = Math.min(oldestAt, segment.tags.first);
    }
    return {
      ...state.address,
      node: reporter.node.id,
      labels: reporter.meter.labels,
      time: this.courier.now(),
      records,
      bytes,
      oldestAt: Number.isFinite(oldestAt) ? oldestAt : undefined,
      setAside,
      asideBytes,
      failing: this.troubled,
      lastError: this.troubled ? lastError : whyAside,
    };
  }

  /** Has the isolate's next report say what is held. */
  changed(): void {
    const { services } = this.courier.owner.reporter;
    services.meters.hold(holdingKey(this.courier.owner.state.address), () => this.holding());
    services.reportSoon();
  }

  private adopt(owner: Owner, standing: Standing): void {
    this.courier.owner = owner;
    this.adoptedAt = this.courier.now();
    this.paused = standing === 'inactive';
    // The push may have mended what was failing.
    if (owner.state.version !== this.version) for (const signal of SIGNALS) this.drains[signal].hurry();
    this.version = owner.state.version;
  }

  /** The wake is stored just before the rows, so none is ever left without one. */
  private prepareWrite(): boolean {
    const { courier } = this;
    const now = courier.now();
    this.limits.noteWrite();
    courier.owner.state.wakeAt(now + (this.troubled ? PAUSED_WAKE_MS : BUSY_WAKE_MS));
    return !this.paused && !this.troubled;
  }

  private pump(): void {
    const { courier } = this;
    const { owner } = courier;
    const now = courier.now();
    const stale = now - this.adoptedAt >= OWNER_MS;
    this.limits.enforce();
    if (this.paused || stale || owner.reporter.services.draining()) courier.forgetRecords();
    else
      for (const signal of SIGNALS)
        for (const work of this.drains[signal].start()) owner.track(work.then(() => this.pump()));
    this.changed();
    courier.storing(() => this.keepPauses(now));
    courier.storing(() => this.schedule(now));
  }

  private keepPauses(now: number): void {
    const { segments, courier } = this;
    const drains = SIGNALS.map((signal) => this.drains[signal]);
    const pausedUntil = Math.max(...drains.map(({ failing, pace }) => (failing ? pace.notBefore : 0)));
    // A pause that was cut short must not stand for a later one.
    if (pausedUntil < this.keptUntil) this.keptUntil = 0;
    if (pausedUntil === 0 && segments.kept) segments.keep(undefined);
    else if (pausedUntil > Math.max(now, this.keptUntil) + KEPT_PAUSE_MS) {
      const paces = drains.map(({ pace }): [number, number] => [pace.failures, pace.notBefore]);
      segments.keep({ version: this.version, error: courier.lastError, drains: paces } satisfies z.infer<
        ReturnType<typeof pauses>
      >);
      this.keptUntil = pausedUntil;
    }
  }

  private schedule(now: number): void {
    const { segments, courier } = this;
    if (segments.count + segments.foreign === 0) return;
    const drains = SIGNALS.map((signal) => this.drains[signal]);
    const busy = drains.some(({ underWay }) => underWay > 0);
    const latest = now + (this.paused ? PAUSED_WAKE_MS : busy ? BUSY_WAKE_MS : IDLE_WAKE_MS);
    const due = this.paused ? [] : drains.map(({ dueAt }) => dueAt);
    courier.owner.state.wakeAt(Math.max(now, Math.min(latest, this.limits.expiresAt, ...due)));
  }
}
