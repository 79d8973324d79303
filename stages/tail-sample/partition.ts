/** A partition's groups, for as long as they are in memory. Every version's instance of the stage shares one. */
import type { Held } from '../../src/component/backlog.ts';
import { type Budget, GRACE_MS, MIB, Share } from '../../src/component/budget.ts';
import type { StoringContext } from '../../src/component/stage.ts';
import { Groups } from './groups.ts';
import { Outgoing } from './outgoing.ts';
import type { Policy } from './policy.ts';

/** What all `tail_sample` stages in one isolate hold together. */
const POOL_BYTES = 32 * MIB;

/** Outlines are made while they hold less than the first part of it, and given up past the second. */
const PLENTIFUL = 1 / 4;
const SCARCE = 1 / 2;

/** A partition keeps this much even without a lease. So little is not worth a timer, which keeps its object active. */
const FLOOR_BYTES = MIB / 4;

const IDLE_MS = GRACE_MS / 2;

const NOTHING: Held = { records: 0, bytes: 0, oldestAt: undefined };

export class Partition {
  private groups: Groups | undefined;
  /** The groups were given up because no record waited. */
  private resting = false;
  private usedAt = 0;
  private watching = false;
  private readonly pool: Budget;
  private readonly share: Share;

  constructor(private readonly context: StoringContext) {
    this.pool = context.memory.part('tail_sample', POOL_BYTES);
    this.share = new Share(this.pool);
  }

  /** Reads the store if the groups are not in memory. */
  open(policy: Policy): Groups {
    const { clock, store, complain } = this.context;
    this.usedAt = clock.now();
    if (this.groups) return this.groups;
    const groups = new Groups(store, (bytes) => this.share.hold(bytes, PLENTIFUL * this.pool.limit));
    groups.load(policy, (damaged) => {
      if (damaged) complain('a stored row is damaged; its records are dropped as unreadable');
      // What does not fit now was noted when it was first forgotten.
      else this.fit(groups);
    });
    this.groups = groups;
    this.resting = false;
    return groups;
  }

  held(policy: Policy): Held {
    return this.resting ? NOTHING : (this.groups ?? this.open(policy)).log.held;
  }

  /**
   * Makes changes that are stored together. If the store fails, memory no longer agrees with it and is given up. What was
   * kept is stored before what held it is deleted, so such a failure can repeat a record and cannot lose one. A row
   * that is found damaged fails the step too, and is discarded when the store is read again.
   */
  step<T>(policy: Policy, context: StoringContext, change: (groups: Groups, out: Outgoing, now: number) => T): T {
    const now = context.clock.now();
    const groups = this.open(policy);
    const out = new Outgoing(context);
    try {
      const result = change(groups, out, now);
      out.store();
      const wake = groups.settle(now, policy);
      if (wake !== undefined) context.wakeAt(wake);
      out.lose(groups.log.takeLost());
      out.count();
      this.renew(groups);
      return result;
    } catch (error) {
      this.groups = undefined;
      throw error;
    }
  }

  private renew(groups: Groups): void {
    const forgotten = this.fit(groups);
    if (forgotten > 0) this.context.note('forgotten_early', forgotten);
  }

  /** Leases the memory of the groups, or as much as there is. Gives the number of facts that had to be forgotten. */
  private fit(groups: Groups): number {
    const { pool, share } = this;
    // Other partitions cannot take them away, so they go well before any has to forget.
    if (!share.hold(groups.memoryBytes) || pool.used > SCARCE * pool.limit) groups.outlines.clear();
    let forgotten = 0;
    while (!share.hold(groups.memoryBytes) && groups.memoryBytes > FLOOR_BYTES) {
      const facts = groups.known.shed();
      if (facts === undefined) break;
      forgotten += facts;
    }
    if (groups.memoryBytes > FLOOR_BYTES && !this.watching) this.watch();
    return forgotten;
  }

  /** A lease lapses unless it is renewed. That is done while records wait, and otherwise the memory is given up. */
  private watch(): void {
    const { clock } = this.context;
    this.watching = true;
    clock.setTimer(IDLE_MS, () => {
      const { groups } = this;
      this.watching = false;
      if (groups && (groups.log.oldest || groups.arrivals.size > 0 || clock.now() - this.usedAt < IDLE_MS))
        return this.renew(groups);
      this.resting ||= groups !== undefined;
      this.groups = undefined;
      this.share.release();
    });
  }
}
