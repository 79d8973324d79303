/**
 * The memory that events and state may hold. The Worker and any number of objects can share one isolate, so the
 * platform gives all of them one budget. Leases expire, because a request can be cancelled, and an object evicted,
 * without running any clean-up.
 */
import { type Clock, systemClock } from './clock.ts';

export const MIB = 1024 * 1024;

/** What an isolate of 128 MB can lease. */
export const ISOLATE_BYTES = 96 * MIB;

/** What sources may take. The rest is kept for the objects that their events go on to. */
export const SOURCE_SHARE = 64 * MIB;

/** What a record's place in an index and in selections takes. For tiny records that is more than their bytes. */
export const RECORD_BYTES = 64;

/** What a waiting caller holds apart from its data: a request, promises and timers. */
export const CALLER_BYTES = 16 * 1024;

/** How long past its caller's deadline a lease lasts, for an event that is already being sent. */
export const GRACE_MS = 60_000;

export interface Lease {
  bytes: number;
  expires: number;
  readonly owner: Budget;
}

export class Budget {
  used = 0;
  private readonly leases = new Set<Lease>();
  private readonly parts = new Map<string, Budget>();
  private sweptAt = 0;

  constructor(
    readonly limit: number,
    readonly clock: Clock = systemClock,
    private readonly whole?: Budget,
  ) {}

  /** A budget inside this one: what is taken from it counts against both. Callers who give the same name share it. */
  part(name: string, limit: number): Budget {
    const part = this.parts.get(name) ?? new Budget(limit, this.clock, this);
    this.parts.set(name, part);
    return part;
  }

  /** `limit` lets one kind of holder stop short of the whole budget, so that it leaves room for the others. */
  take(bytes: number, expires: number, limit = this.limit): Lease | undefined {
    if (!this.fits(bytes, limit)) return undefined;
    const lease = { bytes: 0, expires, owner: this };
    this.root.leases.add(lease);
    set(lease, bytes);
    return lease;
  }

  /** False when there is no room, or the lease has expired. */
  resize(lease: Lease, bytes: number, limit = this.limit): boolean {
    if ((bytes > lease.bytes && !this.fits(bytes - lease.bytes, limit)) || !this.root.leases.has(lease)) return false;
    set(lease, bytes);
    return true;
  }

  release(lease: Lease): void {
    if (this.root.leases.delete(lease)) set(lease, 0);
  }

  /** Counts bytes here and in every budget around this one. */
  add(bytes: number): void {
    this.used += bytes;
    this.whole?.add(bytes);
  }

  private get root(): Budget {
    return this.whole?.root ?? this;
  }

  private fits(bytes: number, limit: number): boolean {
    if (this.used + bytes > limit) this.root.sweep();
    return this.used + bytes <= limit && (this.whole?.fits(bytes, this.whole.limit) ?? true);
  }

  private sweep(): void {
    const now = this.clock.now();
    if (now !== this.sweptAt) for (const lease of this.leases) if (lease.expires <= now) this.release(lease);
    this.sweptAt = now;
  }
}

function set(lease: Lease, bytes: number): void {
  lease.owner.add(bytes - lease.bytes);
  lease.bytes = bytes;
}

/** Memory that is held for as long as its holder keeps saying how much it needs. */
export class Share {
  private lease: Lease | undefined;

  constructor(
    private readonly budget: Budget,
    private readonly limit = budget.limit,
  ) {}

  /** False when there is no room, and then what was held before stays held. */
  hold(bytes: number): boolean {
    const { budget, limit } = this;
    const now = budget.clock.now();
    if (this.lease && this.lease.expires > now) {
      this.lease.expires = now + GRACE_MS;
      return budget.resize(this.lease, bytes, limit);
    }
    this.release();
    this.lease = budget.take(bytes, now + GRACE_MS, limit);
    return this.lease !== undefined;
  }

  release(): void {
    if (this.lease) this.budget.release(this.lease);
    this.lease = undefined;
  }
}
