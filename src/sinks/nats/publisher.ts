/** Publishes over one connection, and knows what the stream behind it takes. */
import type { Connection } from '../../nats/connection.ts';
import { ERROR_CODE, findStream, hasCode, type StreamConfig, store } from '../../nats/jetstream.ts';
import type { Piece } from './messages.ts';
import type { Spec } from './spec.ts';
import { ensureStream } from './stream.ts';
import { Window } from './window.ts';

const WINDOW_BYTES = 4 * 1024 * 1024;

/** The most subjects of one event that await an acknowledgement at once. */
const PARALLEL_SUBJECTS = 256;

export class Publisher {
  private readonly window = new Window(WINDOW_BYTES);
  private known: Promise<number> | undefined;
  /** An unmanaged stream is asked for its limit only after it has refused a message, as we may lack the permission. */
  private mustAsk = false;

  constructor(
    readonly connection: Connection,
    private readonly spec: Spec,
  ) {}

  /** Resolves with the most bytes in one message once the stream is ready. Concurrent calls share one look. */
  limit(): Promise<number> {
    this.known ??= this.look().then(
      (config) => {
        const ofStream = config?.max_msg_size ?? -1;
        return ofStream > 0 ? Math.min(ofStream, this.connection.maxPayload) : this.connection.maxPayload;
      },
      (error: unknown) => {
        this.known = undefined;
        throw error;
      },
    );
    return this.known;
  }

  private async look(): Promise<StreamConfig | undefined> {
    if (this.spec.manage_stream) return ensureStream(this.connection, this.spec);
    return this.mustAsk ? findStream(this.connection, this.spec.stream) : undefined;
  }

  /**
   * Empties the queues. A message waits for the acknowledgement of the one before it on its subject: were it sent
   * sooner, it could be stored while the other was refused, and a retry would put them out of order.
   */
  async publish(queues: Piece[][], deadline: number): Promise<void> {
    const { known } = this;
    const unclaimed = queues.values();
    const errors: unknown[] = [];
    const work = async (): Promise<void> => {
      for (const queue of unclaimed) {
        queue.reverse();
        while (queue.length > 0 && errors.length === 0) await this.send(queue.pop() as Piece, deadline);
      }
    };
    const workers = Math.min(queues.length, PARALLEL_SUBJECTS);
    await Promise.all(Array.from({ length: workers }, () => work().catch((error: unknown) => errors.push(error))));
    if (errors.length === 0) return;
    // The stream may have been deleted or changed.
    if (this.known === known) this.known = undefined;
    this.mustAsk ||= hasCode(errors[0], ERROR_CODE.messageTooLarge);
    throw errors[0];
  }

  private async send({ subject, headers, payload, size }: Piece, deadline: number): Promise<void> {
    if (Date.now() >= deadline || !(await this.window.enter(size, deadline - Date.now()))) {
      throw new Error('the server takes messages more slowly than they come');
    }
    let stream: string;
    try {
      stream = await store(this.connection, { subject, headers, data: payload.bytes }, deadline - Date.now());
    } catch (error) {
      // A message that timed out may still be in the socket's buffer.
      void this.connection.flush().then(() => this.window.leave(size));
      throw error;
    }
    this.window.leave(size);
    if (stream !== this.spec.stream) throw new Error(`${subject} belongs to the stream ${stream}`);
  }
}
