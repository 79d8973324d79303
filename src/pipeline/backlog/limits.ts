/** Keeps a backlog within `max_bytes`, `max_age` and what its object can hold. */
import { type Failure, retry } from '../../component/outcome.ts';
import { SIGNALS } from '../../otlp/schema.ts';
import { holdingKey } from '../holdings.ts';
import type { Courier } from './courier.ts';
import type { Segment, Segments } from './segments.ts';
import type { Writer } from './writer.ts';

/** Bounds the index. With more, an object takes nothing, as when its disk is full. */
const MAX_SEGMENTS = 2 ** 15;

/** What other objects hold is learned with each report, and believed for this long. */
const HEARSAY_MS = 60_000;

const FULL = retry('it holds as much as max_bytes allows', { untried: true });
const CROWDED = retry('its object holds as much as it can', { untried: true, crowded: true });

export class Limits {
  /** Nothing expires before this. */
  expiresAt = 0;

  constructor(
    private readonly segments: Segments,
    private readonly courier: Courier,
    private readonly writer: Writer,
  ) {}

  room(): number {
    const { owner } = this.courier;
    const own = this.segments.bytes + this.writer.bytes + (owner.held?.()?.bytes ?? 0);
    const { max_bytes = 0, dropsOldest } = owner.rules ?? {};
    const heard = owner.reporter.services.meters.elsewhere.get(holdingKey(owner.state.address));
    const elsewhere = heard && this.courier.now() - heard.time < HEARSAY_MS ? heard : undefined;
    // Dropping is the business of the object that has the oldest data.
    const spared =
      dropsOldest && elsewhere && elsewhere.oldestAt < (this.oldest()?.tags.first ?? Number.POSITIVE_INFINITY);
    const room = max_bytes - own - (spared ? 0 : (elsewhere?.bytes ?? 0));
    return this.crowded(0) ? Math.min(room, 0) : room;
  }

  /** What is written now expires in its turn. */
  noteWrite(): void {
    const { courier } = this;
    this.expiresAt = Math.min(this.expiresAt, courier.now() + (courier.owner.rules?.max_age ?? 0));
  }

  /** Drops what is too old, or too much. */
  enforce(): void {
    this.expire();
    this.trim(0);
  }

  private crowded(bytes: number): boolean {
    return this.segments.count >= MAX_SEGMENTS || this.courier.owner.state.backlog.room() <= bytes;
  }

  /** Gives the reason if there is none to be had. */
  makeRoom(bytes: number): Failure | undefined {
    const { rules } = this.courier.owner;
    if (bytes > (rules?.max_bytes ?? 0)) return FULL;
    if (this.crowded(bytes + this.writer.bytes)) return CROWDED;
    if (this.room() >= bytes) return undefined;
    this.expire();
    this.trim(bytes);
    return this.room() >= bytes || rules?.dropsOldest ? undefined : FULL;
  }

  /** What is being sent stays, so a backlog that drops its oldest can be larger than its limit by that much. */
  private trim(bytes: number): void {
    while (this.courier.owner.rules?.dropsOldest && this.room() < bytes) {
      const oldest = this.oldest();
      if (!oldest) return;
      this.courier.drop(oldest, 'overflow');
    }
  }

  private oldest(): Segment | undefined {
    const { aside, waiting } = this.segments;
    const heads = SIGNALS.flatMap((signal) => waiting[signal].find(({ sending }) => !sending) ?? []);
    const [firstAside] = aside;
    return [...heads, ...(firstAside ? [firstAside] : [])].sort((a, b) => a.tags.first - b.tags.first)[0];
  }

  private expire(): void {
    const { courier } = this;
    const now = courier.now();
    if (now < this.expiresAt) return;
    this.expiresAt = Number.POSITIVE_INFINITY;
    for (const segment of this.segments.all()) {
      const time = segment.tags.last + (courier.owner.rules?.max_age ?? segment.tags.maxAge);
      if (time > now) this.expiresAt = Math.min(this.expiresAt, time);
      else if (segment.sending) this.expiresAt = now + 1000;
      else courier.drop(segment, 'expired');
    }
  }
}
