/** One caller's side of a hop. Its timer, its listener and its questions to the object are I/O of its own request. */
import type { Delivery } from '../pipeline/delivery.ts';
import type { Event } from '../pipeline/event.ts';
import type { Outcome } from '../pipeline/outcome.ts';
import { within } from '../pipeline/wait.ts';
import { type CallFrame, plainRequest, URLS } from './frames.ts';
import type { ObjectId, ObjectNamespace } from './platform.ts';

/** How long after its deadline, and then how often, a caller asks whether the object still has its call. */
const ASK_MS = 1000;

/** An object that no longer has the call may just have answered it. */
const LAST_WAIT_MS = 250;

let isolateId: string | undefined;
let callNumber = 0;

export class Call {
  readonly id: string;
  readonly request: CallFrame['request'];
  readonly outcome: Promise<Outcome>;
  /** Kept here, because a signal can be read only in its own request. */
  withdrawn: true | undefined;
  settled = false;
  /** Set when the trip leaves. */
  object: ObjectId | undefined;
  /** These two may be called from any request. */
  readonly resolve: (outcome: Outcome) => void;
  readonly reject: (error: unknown) => void;
  private timer: ReturnType<typeof setTimeout>;

  constructor(
    private readonly namespace: ObjectNamespace,
    readonly event: Event,
    readonly delivery: Delivery,
  ) {
    const { signal, deadline, request, waitUntil } = delivery;
    isolateId ??= crypto.randomUUID().slice(0, 13);
    this.id = isolateId + callNumber++;
    this.request = request && plainRequest(request);
    this.withdrawn = signal?.aborted || undefined;
    // workerd resumes a promise in the request that made it, whichever request resolves it, by a mark on the promise.
    // V8 leaves the mark off once it has optimised `new Promise`, and the caller would answer from another's request.
    const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
    this.resolve = resolve;
    this.reject = reject;
    this.timer = setTimeout(() => this.overdue(), deadline - Date.now() + ASK_MS);
    // Never removed: the signal goes with its request.
    signal?.addEventListener('abort', () => {
      this.withdrawn = true;
      const asked = this.withdraw();
      waitUntil?.(asked);
    });
    this.outcome = promise.then(
      (outcome) => {
        this.end();
        return outcome;
      },
      (error) => {
        this.end();
        throw error;
      },
    );
  }

  private end(): void {
    this.settled = true;
    clearTimeout(this.timer);
  }

  private async overdue(): Promise<void> {
    const known = await this.withdraw();
    if (this.settled) return;
    if (known) this.timer = setTimeout(() => this.overdue(), ASK_MS);
    else this.timer = setTimeout(() => this.reject(new Error('the object gave no answer')), LAST_WAIT_MS);
  }

  /** Takes the call back unless it is already being sent. Tells whether the object still had it. */
  private async withdraw(): Promise<boolean> {
    if (!this.object || this.settled) return false;
    try {
      const asked = this.namespace.get(this.object).fetch(URLS.withdraw, { method: 'POST', body: this.id });
      return (await within<{ ok: boolean }>(ASK_MS, asked, () => ({ ok: false }))).ok;
    } catch {
      return false;
    }
  }
}
