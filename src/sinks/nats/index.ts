import type { Expression } from '../../cel/index.ts';
import type { Call, Context } from '../../component/context.ts';
import type { Event } from '../../component/event.ts';
import { type Failure, messageOf, retry } from '../../component/outcome.ts';
import { type Sink, sink } from '../../component/sink.ts';
import { NoResponders } from '../../nats/connection.ts';
import { ERROR_CODE, hasCode } from '../../nats/jetstream.ts';
import { Link } from '../../nats/link.ts';
import { SIGNALS } from '../../otlp/schema.ts';
import { within } from '../../util/wait.ts';
import { type Group, groupBySubject, planMessages } from './messages.ts';
import { Publisher } from './publisher.ts';
import { type Spec, spec } from './spec.ts';

/** An open socket is billed and keeps its object in memory, so one that nothing uses is closed. */
const IDLE_MS = 30_000;

class NatsSink implements Sink {
  private link: Link | undefined;
  private publisher: Publisher | undefined;
  private idleTimer: ReturnType<typeof setInterval> | undefined;
  private busyUntil = 0;

  constructor(
    private readonly spec: Spec,
    private readonly context: Context,
  ) {}

  async send(event: Event, call: Call): Promise<Failure | undefined> {
    const groups = groupBySubject(event, this.spec, call.request);
    if (!Array.isArray(groups)) return groups;
    const deadline = Date.now() + call.timeLeft(this.spec.timeout);
    this.busyUntil = Math.max(this.busyUntil, deadline);
    const attempt = (): Promise<Failure | undefined> => this.attempt(event, groups, call, deadline);
    try {
      return await attempt().catch((error: unknown) => (streamChanged(error) ? attempt() : Promise.reject(error)));
    } catch (error) {
      return retry('JetStream did not acknowledge the data', { detail: messageOf(error) });
    }
  }

  close(): void {
    clearInterval(this.idleTimer);
    this.link?.close();
    this.link = undefined;
  }

  private async attempt(event: Event, groups: Group[], call: Call, deadline: number): Promise<Failure | undefined> {
    const { publisher, limit } = await within(deadline - Date.now(), this.ready(), tooLate);
    const plan = planMessages(event, groups, call.id, limit);
    if ('kind' in plan) return plan;
    await publisher.publish(plan.queues, deadline);
    if (plan.oversized > 0)
      call.leaveOut('too_large', plan.oversized, `a record is too large for a message of ${limit} bytes`);
    return undefined;
  }

  /** Only the first dial is waited for. After that, being disconnected fails at once. */
  private async ready(): Promise<{ publisher: Publisher; limit: number }> {
    if (!this.link) {
      this.link = new Link(this.spec, this.context);
      this.idleTimer = setInterval(() => Date.now() > this.busyUntil + IDLE_MS && this.close(), IDLE_MS / 4);
    }
    const { link } = this;
    await link.tried;
    const connection = link.connection();
    if (this.publisher?.connection !== connection) this.publisher = new Publisher(connection, this.spec);
    const { publisher } = this;
    return { publisher, limit: await publisher.limit() };
  }
}

/** After these, a second look at the stream can mend things within the same call. */
const streamChanged = (error: unknown): boolean =>
  error instanceof NoResponders || hasCode(error, ERROR_CODE.messageTooLarge);

function tooLate(): never {
  throw new Error('NATS did not answer in time');
}

/** Of `request`, only `key` and `source` are the operator's own words. */
const readsClientData = (expression: Expression): boolean =>
  [...expression.variables].some((name) => name !== 'signal' && name !== 'request') ||
  !expression.readsOnly('request', ['key', 'source']);

const UNCHECKED = 'computes a subject from client data that no validator checks; put a cel_validator above it';

export default sink({
  summary: 'Publishes OTLP protobuf to a NATS JetStream stream, and waits for its acknowledgements.',
  spec,
  placement: () => ({ by: 'load', family: 'sink', shards: 'auto' }),
  traits({ url, subject }) {
    const expressions = SIGNALS.flatMap((signal) => subject[signal] ?? []);
    const computed = expressions.filter(({ variables }) => [...variables].some((name) => name !== 'signal'));
    return {
      addresses: url,
      rejects: computed.length > 0 ? 'this computed subject' : undefined,
      needsValidation: computed.some(readsClientData) ? UNCHECKED : undefined,
    };
  },
  create: (spec, context) => new NatsSink(spec, context),
});
