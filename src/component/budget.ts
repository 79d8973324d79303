/**
 * The memory that events and state may hold. The Worker and any number of objects can share one isolate, so the
 * platform gives all of them one budget. Leases expire, because a request can be cancelled, and an object evicted,
 * without running any clean-up.
 */
import { touch } from '../util/touch.ts';
import { type Clock, systemClock } from './clock.ts';

export const MIB = 1024 * 1024;

/** The most that an isolate of 128 MB ever leases. Only large requests that are already under way come near it. */
export const ISOLATE_BYTES = 96 * MIB;

/** What concurrent requests share. No large one is let in past it. */
export const SHARED_BYTES = 76 * MIB;

/** An account gets this much however busy the others are. */
const FLOOR_BYTES = 2 * MIB;

/** The same for a tenant's account. It is less, because many tenants' backends can hang at once. */
const TENANT_FLOOR_BYTES = MIB / 8;

/** A tenant may hold this many times what is still free in a part. */
const TENANT_WEIGHT = 2;

/** Past this many, the budgets of the tenants that were asked for longest ago live on only with those who use them. */
const MAX_TENANTS = 2048;

/** The most that one request may hold, along its way through one isolate. */
export const REQUEST_BYTES = ISOLATE_BYTES - 2 * FLOOR_BYTES;

/** A source that fetches its own data stops while the isolate holds this much. */
export const SOURCE_SHARE = 48 * MIB;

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
  /** In the list of all leases, until it has ended. */
  place: number;
}

const ENDED = -1;

export class Budget {
  used = 0;
  protected readonly root: Budget;
  /** Not a Set, which costs a small request several times as much. */
  private readonly leases: Lease[] = [];
  private readonly parts = new Map<string, Budget>();
  private tenants: Map<string, Budget> | undefined;
  private sweptAt = 0;

  constructor(
    readonly limit: number,
    readonly clock: Clock = systemClock,
    protected readonly whole?: Budget,
  ) {
    this.root = whole?.root ?? this;
  }

  /** A budget inside this one: what is taken from it counts against both. Callers who give the same name share it. */
  part(name: string, limit: number): Budget {
    return this.named(name, () => new Budget(limit, this.clock, this));
  }

  /** One holder's fair share of this budget. Callers who give the same name share it. */
  account(name: string, terms: Terms): Account {
    return this.named(name, () => new Account(this, terms));
  }

  /** This budget as one tenant has it: its accounts are its own, and it has a fair share of each part. */
  ofTenant(id: number): Budget {
    this.tenants ??= new Map();
    const budget = this.tenants.get(String(id)) ?? new TenantBudget(this);
    touch(this.tenants, String(id), budget, MAX_TENANTS);
    return budget;
  }

  protected named<Part extends Budget>(name: string, make: () => Part): Part {
    const part = (this.parts.get(name) as Part | undefined) ?? make();
    this.parts.set(name, part);
    return part;
  }

  /** `limit` lets one kind of holder stop short of the whole budget, so that it leaves room for the others. */
  take(bytes: number, expires: number, limit = this.limit): Lease | undefined {
    if (!this.admits(bytes, 0, limit)) return undefined;
    const { leases } = this.root;
    const lease = { bytes, expires, owner: this, place: leases.length };
    leases.push(lease);
    this.add(bytes);
    return lease;
  }

  /** False when there is no room, or the lease has expired. */
  resize(lease: Lease, bytes: number, limit = this.limit): boolean {
    const more = bytes - lease.bytes;
    if ((more > 0 && !this.admits(more, lease.bytes, limit)) || lease.place === ENDED) return false;
    lease.owner.add(more);
    lease.bytes = bytes;
    return true;
  }

  release(lease: Lease): void {
    if (!this.resize(lease, 0)) return;
    const { leases } = this.root;
    const last = leases.pop() as Lease;
    if (last !== lease) leases[lease.place] = last;
    last.place = lease.place;
    lease.place = ENDED;
  }

  /** Whether a lease that has `own` bytes could have `more`. Before it says no, it ends the leases that have expired. */
  admits(more: number, own = 0, limit = this.limit): boolean {
    if (this.fits(more, own, limit)) return true;
    const { root } = this;
    const now = this.clock.now();
    if (now === root.sweptAt) return false;
    root.sweptAt = now;
    for (const lease of root.leases.filter(({ expires }) => expires <= now)) this.release(lease);
    return this.fits(more, own, limit);
  }

  /** The one rule of admission. Each kind of budget adds its own condition. */
  protected fits(more: number, own: number, limit: number): boolean {
    return this.used + more <= limit && (this.whole?.fits(more, own, this.whole.limit) ?? true);
  }

  protected add(bytes: number): void {
    this.used += bytes;
    this.whole?.add(bytes);
  }
}

export interface Terms {
  /** The account may hold this many times what is still free. */
  readonly weight: number;
  /** While it has only one lease, that may fill the isolate up to this. */
  readonly alone: number;
  /** Its leases stand for memory that is leased elsewhere already, so they are not added to the whole. */
  readonly shadow?: boolean;
  /** What it gets however busy the others are. */
  readonly floor?: number;
}

/** For a request that is coming in. */
export const ADMITTING: Terms = { weight: 1.25, alone: SHARED_BYTES };

/** For one that is under way, and frees its memory soonest by finishing. */
export const CONTINUING: Terms = { weight: 1.25, alone: REQUEST_BYTES };

/**
 * An account's limit falls as the isolate fills. So however much one holder wants, it leaves nearly half to the others,
 * and a second one nearly half of the rest, though nobody knows how many holders there are.
 */
export class Account extends Budget {
  constructor(
    whole: Budget,
    private readonly terms: Terms,
  ) {
    super(whole.limit, whole.clock, whole);
  }

  protected override fits(more: number, own: number, limit: number): boolean {
    const { weight, shadow, alone, floor = FLOOR_BYTES } = this.terms;
    const { root } = this;
    const total = shadow ? root.used : root.used + more;
    if (total > root.limit || this.used + more > limit) return false;
    if (this.used + more <= Math.max(floor, weight * (SHARED_BYTES - total))) return true;
    // A holder with one large lease is no hog.
    return this.used === own && total <= alone;
  }

  protected override add(bytes: number): void {
    if (this.terms.shadow) this.used += bytes;
    else super.add(bytes);
  }
}

class TenantBudget extends Budget {
  constructor(private readonly shared: Budget) {
    super(shared.limit, shared.clock, shared);
  }

  override part(name: string, limit: number): Budget {
    return this.named(name, () => new TenantPart(this.shared.part(name, limit)));
  }

  override account(name: string, terms: Terms): Account {
    return this.named(name, () => new Account(this.shared, { ...terms, floor: TENANT_FLOOR_BYTES }));
  }
}

class TenantPart extends Budget {
  constructor(private readonly pool: Budget) {
    super(pool.limit, pool.clock, pool);
  }

  protected override fits(more: number, own: number, limit: number): boolean {
    const free = this.pool.limit - this.pool.used - more;
    return this.used + more <= TENANT_WEIGHT * free && super.fits(more, own, limit);
  }
}

/** Memory that is held for as long as its holder keeps saying how much it needs. */
export class Share {
  private lease: Lease | undefined;

  constructor(
    private readonly budget: Budget,
    private readonly limit = budget.limit,
  ) {}

  /** False when there is no room, and then what was held before stays held. */
  hold(bytes: number, limit = this.limit): boolean {
    const { budget } = this;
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
