import { expect, it } from 'vitest';
import { DELIVERED, reject, retry } from '../../pipeline/outcome.ts';
import { Hand } from './hand.ts';

const message = (deliveries, storedAt = 1000) => ({
  reply: `$JS.ACK.s.c.${deliveries}.7.1.${storedAt}.0`,
  data: new Uint8Array(3),
});

function connection() {
  const told = [];
  return { told, tell: (_subject, text) => told.push(text) };
}

it.each([
  [DELIVERED, 1, '+ACK'],
  [reject('no'), 1, '+TERM'],
  [retry('later'), 1, '-NAK {"delay":250000000}'],
  [retry('later'), 3, '-NAK {"delay":1000000000}'],
  [retry('later'), 5000, '-NAK {"delay":3000000000}'],
  [retry('later', { afterMs: 20_000 }), 1, '-NAK {"delay":20000000000}'],
])('answers %j on delivery %i with %s', async (outcome, deliveries, answer) => {
  const server = connection();
  await new Hand(async () => outcome).take(message(deliveries), server);
  expect(server.told).toEqual([answer]);
});

it('delivers once a message that comes again while in hand, and answers over the new connection', async () => {
  const finishers = [];
  const hand = new Hand(() => new Promise((resolve) => finishers.push(resolve)));
  const [lost, next] = [connection(), connection()];
  const first = hand.take(message(1), lost);
  await hand.take(message(2), next);
  expect([finishers.length, hand.count, hand.bytes]).toEqual([1, 1, 3]);
  finishers[0](DELIVERED);
  await first;
  expect([lost.told, next.told, hand.count, hand.bytes]).toEqual([[], ['+ACK'], 0, 0]);
});

it('repeats a lost acknowledgement, but delivers a replay and a new message of the same number', async () => {
  let delivered = 0;
  const hand = new Hand(async () => ++delivered && DELIVERED);
  const server = connection();
  await hand.take(message(1), server);
  await hand.take(message(2), server);
  expect([delivered, server.told]).toEqual([1, ['+ACK', '+ACK']]);
  await hand.take(message(1), server);
  await hand.take(message(2, 2000), server);
  expect(delivered).toBe(3);
});
