import { expect, it } from 'vitest';
import { DELIVERED, reject, retry } from '../../component/outcome.ts';
import { InFlight } from './in-flight.ts';

const message = (deliveries, storedAt = 1000) => ({
  reply: `$JS.ACK.s.c.${deliveries}.7.1.${storedAt}.0`,
  data: new Uint8Array(3),
});

function connection() {
  const told = [];
  const tell = async (_subject, text) => told.push(text);
  return { told, tell, request: tell };
}

it.each([
  [DELIVERED, 1, ['+ACK']],
  [reject('no'), 1, ['+TERM']],
  [retry('later'), 1, [250, '-NAK']],
  [retry('later'), 3, [1000, '-NAK']],
  [retry('later'), 5000, [3000, '-NAK']],
  [retry('later', { afterMs: 20_000 }), 1, [20_000, '-NAK']],
])('meets %j on delivery %i with the pause and the answer %j', async (outcome, deliveries, expected) => {
  const server = connection();
  const pause = async (ms) => server.told.push(ms);
  await new InFlight(async () => outcome, pause).take(message(deliveries), server);
  expect(server.told).toEqual(expected);
});

it('delivers once a message that comes again while in flight, and answers over the new connection', async () => {
  const finishers = [];
  const inFlight = new InFlight(() => new Promise((resolve) => finishers.push(resolve)));
  const [lost, next] = [connection(), connection()];
  const first = inFlight.take(message(1), lost);
  await inFlight.take(message(2), next);
  expect([finishers.length, inFlight.count, inFlight.bytes]).toEqual([1, 1, 3]);
  finishers[0](DELIVERED);
  await first;
  expect([lost.told, next.told, inFlight.count, inFlight.bytes]).toEqual([[], ['+ACK'], 0, 0]);
});

it('repeats a lost acknowledgement, but delivers a replay and a new message of the same number', async () => {
  let delivered = 0;
  const inFlight = new InFlight(async () => ++delivered && DELIVERED);
  const server = connection();
  await inFlight.take(message(1), server);
  await inFlight.take(message(2), server);
  expect([delivered, server.told]).toEqual([1, ['+ACK', '+ACK']]);
  await inFlight.take(message(1), server);
  await inFlight.take(message(2, 2000), server);
  expect(delivered).toBe(3);
});
