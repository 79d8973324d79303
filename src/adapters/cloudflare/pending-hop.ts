/** One caller's side of a hop. Its timer, its listener and its questions to the object are I/O of its own request. */
import type { Delivery } from '../../component/delivery.ts';
import type { Event } from '../../component/event.ts';
import type { Outcome } from '../../component/outcome.ts';
import type { Unreachable } from '../../pipeline/services.ts';
import { within } from '../../util/wait.ts';
import { type Answer, type PlainRequest, plainRequest, ticket, URLS } from './frames.ts';
import type { ObjectId, ObjectNamespace } from './workers.ts';

/** How long after its deadline, and then how often, a caller asks whether the object still has its call. */
const ASK_MS = 1000;

/** An object that no longer has the call may just have answered it. */
const LAST_WAIT_MS = 250;

/** An envelope that has left. */
export interface Departure {
  readonly id: string;
  readonly object: ObjectId;
  readonly calls: readonly PendingHop[];
}

export class PendingHop {
  readonly madeAt = Date.now();
  readonly request: PlainRequest | undefined;
  readonly outcome: Promise<Outcome>;
  /** Kept here, because a signal can be read only in its own request. */
  withdrawn: boolean;
  settled = false;
  departure: Departure | undefined;
  private readonly resolve: (outcome: Outcome) => void;
  private timer: ReturnType<typeof setTimeout>;

  constructor(
    private readonly namespace: ObjectNamespace,
    private readonly unreachable: Unreachable,
    public event: Event,
    readonly delivery: Delivery,
  ) {
    const { signal, deadline, request, waitUntil } = delivery;
    this.request = request && plainRequest(request);
    this.withdrawn = signal?.aborted === true;
    // workerd resumes a promise in the request that made it, whichever request resolves it, by a mark on the promise.
    // V8 leaves the mark off once it has optimised `new Promise`, and the caller would answer from another's request.
    const { promise, resolve } = Promise.withResolvers<Outcome>();
    this.outcome = promise;
    this.resolve = resolve;
    this.timer = setTimeout(() => this.overdue(), Math.max(0, deadline - this.madeAt) + ASK_MS);
    // Never removed: the signal goes with its request.
    signal?.addEventListener('abort', () => {
      this.withdrawn = true;
      const asked = this.withdraw();
      waitUntil?.(asked);
    });
  }

  /** From any request, so it cannot stop the timer. That ends with its own request, and must not keep the records. */
  settle(answer: Answer): void {
    const { receipts } = this.delivery;
    if (answer.receipts) {
      receipts?.clear();
      for (const [node, warnings] of answer.receipts) receipts?.set(node, warnings);
    }
    this.settled = true;
    this.event = [];
    this.resolve(answer);
  }

  /** From any request. */
  fail(error: unknown): void {
    if (!this.settled) this.settle(this.unreachable(error, this.event, this.delivery));
  }

  /** Only from its own request. An object's timers outlive its requests, and there every call travels alone. */
  stopTimer(): void {
    clearTimeout(this.timer);
  }

  private async overdue(): Promise<void> {
    const known = await this.withdraw();
    if (this.settled) return;
    if (known) this.timer = setTimeout(() => this.overdue(), ASK_MS);
    else this.timer = setTimeout(() => this.fail(new Error('the object gave no answer')), LAST_WAIT_MS);
  }

  /** Takes the call back unless it is already being sent. Tells whether the object still had it. */
  private async withdraw(): Promise<boolean> {
    if (!this.departure || this.settled) return false;
    const { id, object, calls } = this.departure;
    try {
      const body = ticket(id, calls.indexOf(this));
      const asked = this.namespace.get(object).fetch(URLS.withdraw, { method: 'POST', body });
      return (await within<{ ok: boolean }>(ASK_MS, asked, () => ({ ok: false }))).ok;
    } catch {
      return false;
    }
  }
}
