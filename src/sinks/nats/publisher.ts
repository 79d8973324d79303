/** Publishes over one connection, and knows what the stream behind it takes. */
import { type Connection, Forbidden } from '../../nats/connection.ts';
import { findStream, type StreamConfig, store } from '../../nats/jetstream.ts';
import type { Piece } from './messages.ts';
import type { Spec } from './spec.ts';
import { ensureStream, expectConsumer } from './stream.ts';
import { Window } from './window.ts';

const WINDOW_BYTES = 4 * 1024 * 1024;

/** The most subjects of one event that await an acknowledgement at once. */
const PARALLEL_SUBJECTS = 256;

export class Publisher {
  private readonly window = new Window(WINDOW_BYTES);
  private known: Promise<number> | undefined;
  /** The server logs each question that the login may not ask, so one refusal is enough. */
  private mayAsk = true;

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

  /** A stream that is not managed needs no permission but to publish, so it is checked only if it can be seen. */
  private async look(): Promise<StreamConfig | undefined> {
    const { connection, spec } = this;
    const config = spec.manage_stream ? await ensureStream(connection, spec) : await this.ask();
    if (config?.retention === 'interest') await expectConsumer(connection, spec.stream);
    return config;
  }

  private async ask(): Promise<StreamConfig | undefined> {
    try {
      return this.mayAsk ? await findStream(this.connection, this.spec.stream) : undefined;
    } catch (error) {
      this.mayAsk = !(error instanceof Forbidden);
      return undefined;
    }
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
