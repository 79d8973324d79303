import { expect, test } from 'vitest';
import { Load, Spread } from './shards.ts';

/** Senders and objects on a simulated clock. `run` gives the envelopes a second that each object took in the last second. */
function simulation(senderCount) {
  const senders = Array.from({ length: senderCount }, () => new Spread());
  const objects = new Map();
  let now = 1e12;
  let state = 1;
  const random = (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
  return (rate, seconds) => {
    let taken = [];
    for (let second = 0; second < seconds; second++) {
      taken = [];
      for (let envelope = 0; envelope < rate; envelope++) {
        now += 1000 / rate;
        const sender = senders[random(senderCount)];
        const width = sender.width(now);
        const shard = random(width);
        if (!objects.has(shard)) objects.set(shard, new Load());
        sender.adopt(objects.get(shard).advise(width, now), now);
        taken[shard] = (taken[shard] ?? 0) + 1;
      }
    }
    return taken;
  };
}

test.each([1, 200])(
  'with %i senders, the load spreads as it rises and comes back to one object as it falls',
  (senders) => {
    const run = simulation(senders);
    expect(run(400, 5)).toEqual([400]);
    const spread = run(20_000, 8);
    expect(Math.max(...spread)).toBeLessThan(1000);
    expect(spread.length).toBeLessThan(60);
    expect(run(100, 40)).toEqual([100]);
  },
);

test('a sender that has been quiet returns to one object by itself', () => {
  const spread = new Spread();
  spread.adopt(8, 0);
  expect([spread.width(1000), spread.width(11_000), spread.width(60_000)]).toEqual([8, 4, 1]);
});

test.for([
  ['bytes', 1024 * 1024, 0],
  ['records', 0, 3200],
])('a hundred envelopes a second widen the shards when they carry many %s', ([, bytes, records]) => {
  const load = new Load();
  const advice = Array.from({ length: 200 }, (_, i) => load.advise(1, 1 + 10 * i, bytes, records));
  expect(advice.at(-1)).toBe(7);
});

test('after a refusal the shards stay wide for a minute, whatever the next answers advise', () => {
  const spread = new Spread();
  for (const now of [0, 10, 1000]) spread.widen(now);
  const widthAt = (now) => {
    spread.adopt(1, now);
    return spread.width(now);
  };
  expect([1001, 60_999, 61_000, 71_000].map(widthAt)).toEqual([4, 4, 2, 1]);
});
