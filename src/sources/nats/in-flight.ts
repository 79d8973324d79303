/** The messages that are being delivered, from their arrival to their acknowledgement. It outlives connections. */

import type { Failure, Outcome } from '../../component/outcome.ts';
import type { Connection, Message } from '../../nats/connection.ts';
import { touch } from '../../util/touch.ts';
import { positionOf } from './settle.ts';

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 3000;
const MAX_RETRY_AFTER_MS = 60_000;
const CONFIRM_MS = 1000;

/** How many settled messages are remembered, in case their acknowledgements were lost. */
const REMEMBERED = 4096;

const ANSWER = { delivered: '+ACK', retry: '-NAK', reject: '+TERM' } as const;

/** One delivery of a message by the server. It is answered only over the connection that it came by. */
interface Claim {
  readonly connection: Connection;
  readonly reply: string;
}

export class InFlight {
  /** The workers that are busy. */
  count = 0;
  bytes = 0;
  private readonly claims = new Map<string, Claim | undefined>();
  private readonly settled = new Map<string, string>();
  private readonly storedAt = new Map<string, number>();
  private oldestAt = Number.POSITIVE_INFINITY;
  private wake: (() => void) | undefined;

  /** Neither may reject. */
  constructor(
    private readonly settle: (message: Message) => Promise<Outcome>,
    private readonly pause: (ms: number) => Promise<unknown>,
  ) {}

  /**
   * A message that comes again while it is in flight, or after it was settled, is not delivered twice. One that failed
   * keeps its worker until the server has it back, so that it comes again ahead of new ones.
   */
  async take(message: Message, connection: Connection): Promise<void> {
    const { id, deliveries, storedAt } = positionOf(message);
    const earlier = deliveries > 1 ? this.settled.get(id) : undefined;
    if (earlier) return connection.tell(message.reply, earlier);
    const known = this.claims.has(id);
    this.claims.set(id, { connection, reply: message.reply });
    if (known) return;

    this.settled.delete(id);
    this.storedAt.set(id, storedAt);
    this.oldestAt = Math.min(this.oldestAt, storedAt);
    this.count++;
    this.bytes += message.data.length;
    const outcome = await this.settle(message);
    if (outcome.kind === 'retry') await this.pause(backoffMs(outcome, deliveries));
    await this.answer(id, ANSWER[outcome.kind]);
    this.count--;
    this.bytes -= message.data.length;
    this.wake?.();
  }

  /**
   * When the oldest message was stored, of those in flight at any time since the last call. So one that has failed
   * counts also while it is on its way back.
   */
  takeOldest(): number | undefined {
    const { oldestAt } = this;
    this.oldestAt = Math.min(...this.storedAt.values());
    return Number.isFinite(oldestAt) ? oldestAt : undefined;
  }

  /** Tells the server that every message in flight is still being worked on. */
  extend(): void {
    for (const claim of this.claims.values()) claim?.connection.tell(claim.reply, '+WPI');
  }

  /** For when the consumer is gone. An answer names a message by its number, which in a new stream is another's. */
  disown(): void {
    for (const id of this.claims.keys()) this.claims.set(id, undefined);
  }

  /** Resolves when the next worker is free. Only the latest caller is told. */
  released(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  /** An answer that is lost does no harm: the message comes again when its deadline passes. */
  private async answer(id: string, answer: string): Promise<unknown> {
    const claim = this.claims.get(id);
    this.claims.delete(id);
    this.storedAt.delete(id);
    if (answer === ANSWER.retry) return claim?.connection.request(claim.reply, answer, CONFIRM_MS).catch(() => {});
    touch(this.settled, id, answer, REMEMBERED);
    return claim?.connection.tell(claim.reply, answer);
  }
}

const backoffMs = ({ afterMs = 0 }: Failure, deliveries: number): number =>
  Math.max(Math.min(FIRST_BACKOFF_MS * 2 ** (deliveries - 1), MAX_BACKOFF_MS), Math.min(afterMs, MAX_RETRY_AFTER_MS));
