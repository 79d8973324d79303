/**
 * The memory that events in flight may hold. The Worker and any number of Durable Objects can share one isolate and
 * its 128 MB, so there is one budget for all of them. Leases expire, because a cancelled request may never run its
 * `finally`.
 */

const MIB = 1024 * 1024;

export interface Lease {
  bytes: number;
  expires: number;
}

export class Budget {
  used = 0;
  private readonly leases = new Set<Lease>();
  private sweptAt = 0;

  constructor(readonly limit: number) {}

  /** `limit` lets one kind of holder stop short of the whole budget, so that it leaves room for the others. */
  take(bytes: number, expires: number, limit = this.limit): Lease | undefined {
    const lease = { bytes: 0, expires };
    if (!this.fits(bytes, limit)) return undefined;
    this.leases.add(lease);
    this.set(lease, bytes);
    return lease;
  }

  /** False when there is no room, or the lease has expired. */
  resize(lease: Lease, bytes: number, limit = this.limit): boolean {
    if ((bytes > lease.bytes && !this.fits(bytes - lease.bytes, limit)) || !this.leases.has(lease)) return false;
    this.set(lease, bytes);
    return true;
  }

  release(lease: Lease): void {
    if (this.leases.delete(lease)) this.set(lease, 0);
  }

  private set(lease: Lease, bytes: number): void {
    this.used += bytes - lease.bytes;
    lease.bytes = bytes;
  }

  private fits(bytes: number, limit: number): boolean {
    if (this.used + bytes <= limit) return true;
    const now = Date.now();
    if (now !== this.sweptAt) for (const lease of this.leases) if (lease.expires <= now) this.release(lease);
    this.sweptAt = now;
    return this.used + bytes <= limit;
  }
}

export const memory = new Budget(96 * MIB);

/** What sources may take. The rest is kept for the objects that their events go on to. */
export const SOURCE_SHARE = 64 * MIB;

/** What all sinks with `required: false` hold together, as a part of `memory`. It leaves room for a 20 MiB request. */
export const bestEffortMemory = new Budget(20 * MIB);

/** What a record's place in an index and in selections takes. For tiny records that is more than their bytes. */
export const RECORD_BYTES = 64;

/** What a waiting caller holds apart from its data: a request, promises and timers. */
export const CALLER_BYTES = 16 * 1024;

/** How long past its caller's deadline a lease lasts, for a batch that is already being sent. */
export const GRACE_MS = 60_000;
