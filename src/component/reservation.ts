import { A_TIME, keepShapes } from '../otlp/shapes.ts';
import { type CancelSignal, wait } from '../util/wait.ts';
import { type Account, CALLER_BYTES, GRACE_MS, type Lease, MIB, REQUEST_BYTES } from './budget.ts';

/** How often somebody who waits for memory looks again. Others' requests release it, so they cannot tell. */
const LOOK_MS = 20;

/** There is no room for a reservation now. */
export class NoMemory extends Error {}

/** There would be no room even in an idle isolate. */
export class NeverFits extends Error {}

/** The memory that one node holds for one event. */
export class Reservation {
  private lease: Lease | undefined;
  /** What it last asked for in vain. */
  private wanted = 0;

  /** `above` is what the event's request holds already, on its way to this node. */
  constructor(
    private readonly account: Account,
    public deadline: number,
    readonly above = 0,
  ) {}

  get bytes(): number {
    return this.lease?.bytes ?? 0;
  }

  /** Makes it this large. Throws `NoMemory` or `NeverFits`. A few bytes are covered by what every caller leases. */
  hold(bytes: number): void {
    const { account, above } = this;
    this.wanted = 0;
    if (!this.lease && bytes < CALLER_BYTES) return;
    const expires = Math.max(this.deadline, account.clock.now()) + GRACE_MS;
    if (this.lease) this.lease.expires = expires;
    else this.lease = account.take(bytes, expires);
    if (this.lease && account.resize(this.lease, bytes)) return;
    this.wanted = above + bytes <= REQUEST_BYTES ? bytes : 0;
    if (above + bytes <= REQUEST_BYTES) throw new NoMemory();
    const needed = `${Math.ceil((above + bytes) / MIB)} MiB of memory`;
    throw new NeverFits(
      `the request needs ${needed}, and the limit is ${REQUEST_BYTES / MIB} MiB; send smaller batches`,
    );
  }

  release(): void {
    if (this.lease) this.account.release(this.lease);
    this.lease = undefined;
  }

  /**
   * After `NoMemory`: releases what it has, and resolves to true once what it asked for would fit. That lets the
   * branches of one large request take turns. A node that holds memory for other events is the cause of the shortage
   * itself, and gets false at once.
   */
  async awaitRoom(signal?: CancelSignal): Promise<boolean> {
    const { account, wanted } = this;
    this.wanted = 0;
    this.release();
    while (wanted > 0 && account.used === 0 && account.clock.now() + LOOK_MS < this.deadline) {
      if (!(await wait(LOOK_MS, signal, account.clock))) return false;
      if (account.admits(wanted)) return true;
    }
    return false;
  }
}

keepShapes(new Reservation(undefined as never, A_TIME));
