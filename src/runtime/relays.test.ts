import { expect, test } from 'vitest';
import { deployed, startFleet } from '../../test/support/fleet.ts';

/** `npm run test:fleet` makes it 100,000, which takes a minute. */
const LARGE = Number(process.env.WEIR_FLEET ?? 5000);

/** Gives how long after the push the last request began that the version before it handled. */
async function push(fleet, before: string, thenMs: number) {
  const pushedAt = Date.now();
  fleet.plane.put({ text: 'pushed', file: 'weir.yaml' }, 'push', null);
  await fleet.pass(thenMs);
  expect(fleet.lastUse.pushed - pushedAt).toBeGreaterThan(5000);
  return fleet.lastUse[before] - pushedAt;
}

const busiestRelay = (fleet, from?) =>
  Math.max(
    ...fleet.calls
      .slice(1)
      .map((_, at) => fleet.peak(at + 1, from))
      .filter(Boolean),
  );
const total = (fleet) => fleet.calls.flat().reduce((sum, calls) => sum + calls, 0);
const fifty = (fleet, isolate) => Promise.all(Array.from({ length: 50 }, () => fleet.request(isolate)));

test('50 requests at once make one call, to a cold isolate and to an idle one', async () => {
  const fleet = startFleet();
  const isolate = fleet.isolate();
  for (const text of ['first', 'pushed']) {
    const [before, answers] = [total(fleet), fifty(fleet, isolate)];
    await fleet.pass(1000);
    expect([await answers, total(fleet) - before]).toEqual([Array(50).fill(text), 1]);
    await fleet.pass(10_000);
    fleet.plane.put({ text: 'pushed', file: 'weir.yaml' }, 'push', null);
  }
});

test.each(['cold', 'warm'])('a %s isolate backs off from an overload, and returns after it', async (state) => {
  const fleet = startFleet();
  const isolate = fleet.isolate();
  if (state === 'warm') fleet.request(isolate);
  await fleet.pass(1000);
  fleet.overloaded = true;
  const answers = [];
  for (let step = 0; step < 600; step++) {
    answers.push(fleet.request(isolate));
    await fleet.pass(100);
  }
  fleet.overloaded = false;
  expect(new Set(await Promise.all(answers.slice(0, 500)))).toEqual(new Set([state === 'warm' ? 'first' : undefined]));
  // Each attempt passes through two relays.
  expect(total(fleet)).toBeLessThan(30);
  fleet.plane.put({ text: 'pushed', file: 'weir.yaml' }, 'push', null);
  await fleet.pass(20_000);
  const answer = fleet.request(isolate);
  await fleet.pass(5000);
  expect([await answer, fleet.counted()]).toEqual(['pushed', fleet.served]);
});

/** Starts cold isolates one after another, all under one relay. */
async function lastReadingGiven(fleet) {
  const given = [];
  for (let number = 0; number < 10; number++) {
    const isolate = fleet.isolate(1);
    const { read } = isolate;
    isolate.read = (file) => given.push(file.reading) && read(file);
    fleet.request(isolate);
    await fleet.pass(1000);
  }
  return given.at(-1);
}

test('few of a crowd offer their reading, and a relay that was too early for it hands it on later', async () => {
  const fleet = startFleet();
  fleet.load(1000, { overMs: 100, forMs: 101, width: 32 });
  await fleet.pass(2000);
  expect(fleet.others).toBeGreaterThan(0);
  expect(fleet.others).toBeLessThan(60);
  expect(await lastReadingGiven(fleet)).toBe('first, read');
});

test('a relay lets go of a reading that the control plane has replaced, as it does after an upgrade', async () => {
  const fleet = startFleet();
  expect(await lastReadingGiven(fleet)).toBe('first, read');
  fleet.plane.keepReading(fleet.plane.current().digest, 'first, read anew');
  await fleet.pass(30_000);
  expect(await lastReadingGiven(fleet)).toBe('first, read anew');
});

test('150 busy isolates have one object', async () => {
  const fleet = startFleet();
  fleet.load(150, { overMs: 2000, forMs: 20_000 });
  await fleet.pass(10_000);
  expect(await push(fleet, 'first', 15_000)).toBeLessThan(5000);
  expect([fleet.calls.length, fleet.counted()]).toEqual([1, fleet.served]);
});

test('the tree widens by itself after a stampede, stays wide over a restart, and narrows after a calm', async () => {
  const fleet = startFleet();
  fleet.load(3000, { overMs: 2000, forMs: 30_000 });
  await fleet.pass(20_000);
  fleet.restart();
  expect(await push(fleet, 'first', 20_000)).toBeLessThan(5000);
  expect(fleet.peak(0, 15)).toBeLessThan(100);
  expect(busiestRelay(fleet, 15)).toBeLessThan(200);
  expect(fleet.counted()).toBe(fleet.served);

  fleet.load(1, { overMs: 0, forMs: 330_000 });
  await fleet.pass(330_000);
  expect([fleet.peak(0, 360) > 0, busiestRelay(fleet, 360) > 0]).toEqual([true, false]);
});

test('a tap gets samples through two levels of relays', async () => {
  const fleet = startFleet();
  const isolate = fleet.isolate(1024);
  const sample = { node: 'main/out', time: 0, signal: 'logs', json: '{}' };
  fleet.plane.tap(sample.node, 0);
  fleet.request(isolate);
  await fleet.pass(2500);
  const [findings] = isolate.meters.watches.active;
  for (let i = 0; i < 25; i++) findings.keep(sample.node, () => sample);
  fleet.request(isolate);
  await fleet.pass(4000);
  expect(fleet.plane.tap(sample.node, 0)).toMatchObject({ samples: Array(20).fill(sample), missed: 5 });
});

test(`${LARGE} isolates of a new deploy keep each object under 200 calls a second, and get a push in 5 s`, async ({
  annotate,
}) => {
  const fleet = startFleet();
  fleet.load(LARGE, { overMs: 3000, forMs: 9000, width: 1024, deploy: deployed('second') });
  await fleet.pass(3500);
  const lag = await push(fleet, 'second', 10_000);
  expect(lag).toBeLessThan(5000);
  expect(fleet.lastUse.first).toBeUndefined();
  expect(fleet.peak(0)).toBeLessThan(200);
  expect(busiestRelay(fleet)).toBeLessThan(200);
  expect(fleet.counted()).toBe(fleet.served);
  await annotate(
    `calls a second: control plane ${fleet.calls[0]}, busiest relay ${busiestRelay(fleet)}; push ${lag} ms`,
  );
}, 300_000);
