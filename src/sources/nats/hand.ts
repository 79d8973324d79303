/** The messages that are being delivered, from their arrival to their acknowledgement. It outlives connections. */
import type { Connection, Message } from '../../nats/connection.ts';
import { NANOSECONDS_PER_MS } from '../../nats/jetstream.ts';
import type { Outcome } from '../../pipeline/outcome.ts';
import { positionOf } from './settle.ts';

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 3000;
const MAX_RETRY_AFTER_MS = 60_000;

/** How many settled messages are remembered, in case their acknowledgements were lost. */
const REMEMBERED = 4096;

/** One delivery of a message by the server. It is answered only over the connection that it came by. */
interface Claim {
  readonly connection: Connection;
  readonly reply: string;
}

export class Hand {
  bytes = 0;
  private readonly claims = new Map<string, Claim>();
  private readonly settled = new Map<string, string>();
  private wake: (() => void) | undefined;

  /** `settle` must not reject. */
  constructor(private readonly settle: (message: Message) => Promise<Outcome>) {}

  get count(): number {
    return this.claims.size;
  }

  /** A message that comes again while it is in hand, or after it was settled, is not delivered twice. */
  async take(message: Message, connection: Connection): Promise<void> {
    const { id, deliveries } = positionOf(message);
    const earlier = deliveries > 1 ? this.settled.get(id) : undefined;
    if (earlier) return connection.tell(message.reply, earlier);
    const inHand = this.claims.has(id);
    this.claims.set(id, { connection, reply: message.reply });
    if (inHand) return;

    this.settled.delete(id);
    this.bytes += message.data.length;
    const outcome = await this.settle(message);
    const answer = answerTo(outcome, deliveries);
    const latest = this.claims.get(id) as Claim;
    latest.connection.tell(latest.reply, answer);
    if (outcome.kind !== 'retry') this.remember(id, answer);
    this.claims.delete(id);
    this.bytes -= message.data.length;
    this.wake?.();
  }

  /** Tells the server that every message in hand is still being worked on. */
  extend(): void {
    for (const { connection, reply } of this.claims.values()) connection.tell(reply, '+WPI');
  }

  /** Resolves when the next message has been settled. Only the latest caller is told. */
  released(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  private remember(id: string, answer: string): void {
    this.settled.set(id, answer);
    if (this.settled.size > REMEMBERED) this.settled.delete(this.settled.keys().next().value as string);
  }
}

function answerTo(outcome: Outcome, deliveries: number): string {
  if (outcome.kind !== 'retry') return outcome.kind === 'delivered' ? '+ACK' : '+TERM';
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (deliveries - 1), MAX_BACKOFF_MS);
  const delayMs = Math.max(backoff, Math.min(outcome.afterMs ?? 0, MAX_RETRY_AFTER_MS));
  return `-NAK ${JSON.stringify({ delay: Math.round(delayMs) * NANOSECONDS_PER_MS })}`;
}
