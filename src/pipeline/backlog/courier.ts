/** Takes segments out of storage and sends them, and makes storage say what is left of them. */
import { GRACE_MS, MIB, Share } from '../../component/budget.ts';
import type { Delivery, Receipts } from '../../component/delivery.ts';
import type { Position } from '../../component/order.ts';
import { type Failure, failureOf, messageOf, type Outcome } from '../../component/outcome.ts';
import { Payload } from '../../otlp/payload.ts';
import { plural } from '../../util/text.ts';
import { hasReceipt } from '../receipts.ts';
import type { Fate } from '../watch/seen.ts';
import type { Owner } from './owner.ts';
import { jointTags, type Segment, type Segments } from './segments.ts';

/** The most that one delivery may take. */
const ATTEMPT_MS = GRACE_MS;

/** What all backlogs of an isolate keep in memory after writing it, to send it without reading it back. */
const CACHE_BYTES = 8 * MIB;

/** Nothing is sent behind a delivery until it has ended, so there is nothing to cancel. */
const IN_ORDER: Position = { cancelled: false, fail: () => {} };

interface Attempt {
  /** Missing when the segments are done with. */
  readonly failure?: Failure;
  /** What is left of them. */
  readonly left: readonly Segment[];
  /** Whether that node below took any of the records. */
  reached(node: string): boolean;
}

export class Courier {
  lastError: { readonly message: string; readonly time: number } | undefined;
  private readonly cached = new Set<Segment>();
  private readonly cache: Share;

  constructor(
    private readonly segments: Segments,
    public owner: Owner,
  ) {
    this.cache = new Share(owner.reporter.context.memory.part('backlog cache', CACHE_BYTES));
  }

  now(): number {
    return this.owner.reporter.context.clock.now();
  }

  /** Lets the segment keep its records for the next delivery, if there is room. */
  keepInMemory(segment: Segment, payload: Payload): void {
    this.cached.add(segment);
    segment.payload = Payload.trusted(payload.signal, payload.bytes, payload.count);
    if (!this.leaseCache()) this.forgetRecords([segment]);
  }

  forgetRecords(segments: Iterable<Segment> = this.cached): void {
    for (const segment of segments) {
      segment.payload = undefined;
      this.cached.delete(segment);
    }
    if (this.cached.size > 0) this.leaseCache();
    else this.cache.release();
  }

  private leaseCache(): boolean {
    let bytes = 0;
    for (const { payload } of this.cached) bytes += payload?.bytes.buffer.byteLength ?? 0;
    return this.cache.hold(bytes);
  }

  /** Never rejects. `judge` is called in the step that frees the segments, before anything else can take them. */
  async attempt(given: readonly Segment[], judge: (attempt: Attempt) => void): Promise<void> {
    const { owner } = this;
    const deadline = this.now() + ATTEMPT_MS;
    const reservation = owner.reporter.reservation({ deadline });
    const receipts: Receipts = new Map(given[0].tags.receipts?.map((node) => [node, []]));
    const reached = (node: string): boolean => hasReceipt(receipts, node);
    let parcel = given;
    let outcome: Outcome;
    try {
      const bytes = given.reduce((sum, segment) => sum + segment.bytes, 0);
      // Unpacking and joining each make a copy.
      reservation.hold(2 * bytes);
      const payloads = given.map((segment) => this.read(segment));
      parcel = given.filter((_, i) => payloads[i]);
      if (parcel.length === 0) return judge({ left: [], reached });
      for (const segment of parcel) segment.sending = true;
      const event = [Payload.concat(payloads.splice(0).filter((payload) => payload !== undefined))];
      this.forgetRecords(parcel);
      reservation.hold(bytes);
      const position = owner.ordered ? IN_ORDER : undefined;
      const delivery: Delivery = { deadline, heldBytes: bytes, position, receipts, alone: parcel.length === 1 };
      outcome = await owner.send(event, delivery, parcel[0].tags);
    } catch (error) {
      outcome = failureOf(error);
    } finally {
      reservation.release();
    }
    for (const segment of parcel) segment.sending = false;
    if (outcome.kind === 'delivered') {
      for (const segment of parcel) this.storing(() => this.segments.remove(segment));
      return judge({ left: [], reached });
    }
    this.noteError(outcome);
    this.forgetRecords();
    judge({ failure: outcome, left: this.leave(parcel, outcome, receipts), reached });
  }

  /** Stores what a failed delivery has got done, so that it is not repeated. */
  private leave(parcel: readonly Segment[], { remaining }: Failure, receipts: Receipts): readonly Segment[] {
    const records = parcel.reduce((sum, segment) => sum + segment.records, 0);
    const doomed = parcel.find((segment) => segment.doomed)?.doomed;
    let left = parcel;
    if (remaining && (remaining[0]?.count ?? 0) < records) {
      const tags = jointTags(parcel);
      const rest = remaining.map((payload) => [payload, tags] as const);
      left = this.storing(() => this.segments.replace(parcel, rest)) ?? parcel;
    } else if (!doomed && receipts.size !== (parcel[0].tags.receipts?.length ?? 0)) {
      const changes = { receipts: [...receipts.keys()].sort() };
      left = parcel.map((segment) => this.storing(() => this.segments.retag(segment, changes)) ?? segment);
    }
    if (!doomed) return left;
    for (const segment of left) this.drop(segment, doomed);
    return [];
  }

  /** Gives nothing for a segment that is damaged, and sets that aside. */
  read(segment: Segment): Payload | undefined {
    try {
      return this.segments.read(segment);
    } catch (error) {
      this.setAside(segment, { message: 'a stored row cannot be read', detail: messageOf(error) });
      return undefined;
    }
  }

  /** Cuts a segment in two before that record. Gives nothing if it cannot. */
  split(segment: Segment, at: number): Segment[] | undefined {
    const payload = this.read(segment);
    if (!payload) return undefined;
    this.forgetRecords([segment]);
    const { tags } = segment;
    const halves = [
      [payload.slice(0, at), tags],
      [payload.slice(at), { ...tags, place: tags.place + at }],
    ] as const;
    return this.storing(() => this.segments.replace([segment], halves));
  }

  /** Makes one segment of several. */
  join(run: readonly Segment[]): void {
    const payloads = run.map((segment) => this.read(segment));
    if (payloads.every((payload) => payload !== undefined))
      this.storing(() => this.segments.replace(run, [[Payload.concat(payloads), jointTags(run)]]));
  }

  setAside(segment: Segment, why: Pick<Failure, 'message' | 'detail'>): void {
    const aside = this.noteError(why);
    this.show(segment, 'stored', `set aside: ${aside}`);
    // Where nothing can be written, it must still get out of the way.
    if (!this.storing(() => this.segments.retag(segment, { aside }))) this.segments.move(segment, aside);
    const { reporter } = this.owner;
    reporter.meter.noted('set_aside', segment.records);
    reporter.complain(`${plural(segment.records, 'record')} set aside: ${aside}`);
  }

  /** Gives up on the records, and counts them. Of those that are being sent, only what then fails is counted. */
  drop(segment: Segment, reason: string): void {
    segment.doomed = reason;
    if (segment.sending) return;
    const { meter } = this.owner.reporter;
    if (segment.tags.made) meter.made(segment.records);
    meter.dropped(reason, segment.records);
    this.show(segment, 'dropped', reason);
    this.forgetRecords([segment]);
    this.storing(() => this.segments.remove(segment));
  }

  private show(segment: Segment, fate: Fate, reason: string): void {
    const read = (): Payload[] => {
      try {
        return [this.segments.read(segment)];
      } catch {
        // A damaged row has no records to follow.
        return [];
      }
    };
    this.owner.reporter.watcher?.endedUnread(segment.bytes, read, fate, reason);
  }

  noteError({ message, detail }: Pick<Failure, 'message' | 'detail'>): string {
    const text = this.owner.reporter.shown(detail ? `${message}: ${detail}` : message);
    this.lastError = { message: text, time: this.now() };
    return text;
  }

  /** For changes that no caller waits for. One that fails leaves the rows as they were, which at worst repeats records. */
  storing<T>(change: () => T): T | undefined {
    try {
      return change();
    } catch (error) {
      this.owner.reporter.complain(`its storage cannot be changed: ${messageOf(error)}`);
      return undefined;
    }
  }
}
