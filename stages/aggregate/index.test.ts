import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Share } from '../../src/component/budget.ts';
import { reject, retry } from '../../src/component/outcome.ts';
import { API_KEY, startIntake } from '../../test/support/datadog-intake.ts';
import { encode } from '../../test/support/oracle.ts';
import { errorsOf, loadTopology, runTopology } from '../../test/support/pipeline.ts';
import {
  at,
  CUMULATIVE,
  counter,
  DELTA,
  expectOneWriter,
  metric,
  point,
  runSeries,
} from '../../test/support/series.ts';
import { attributes, log, logs, metrics } from '../../test/support/telemetry.ts';

async function start(spec = {}, options?) {
  const weir = await runSeries('aggregate', spec, options);
  return {
    ...weir,
    add: (list, resource?) => weir.send('metrics', metrics([list].flat(), resource)),
    values: () => weir.points().map(({ value }) => value),
  };
}

const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const total = (value, times, attrs = {}) => counter([point(value, attrs, times)], CUMULATIVE);
const buckets = (explicit_bounds, counts, rest = {}) => ({
  explicit_bounds,
  bucket_counts: counts.map(BigInt),
  count: BigInt(counts.reduce((a, b) => a + b)),
  ...rest,
});
const histogram = (value, times?) => metric('histogram', [point(value, {}, times)], times ? CUMULATIVE : DELTA);
const exponential = (scale, offset, counts, rest = {}, times?) => {
  const count = BigInt(counts.reduce((a, b) => a + b));
  const value = { scale, count, positive: { offset, bucket_counts: counts.map(BigInt) }, ...rest };
  return metric('exponential_histogram', [point(value, {}, times)], times ? CUMULATIVE : DELTA);
};
const OVERFLOW = { 'otel.metric.overflow': true };

describe('merging', () => {
  test('sends each series once in an interval, and an idle one not at all', async () => {
    const weir = await start({ without: ['pod*'] });
    await weir.add(counter([point(1n, { route: 'a', pod: 'x' }), point(2n, { route: 'b' })]), { 'pod.id': 1, zone: 1 });
    await weir.add(counter([point(4n, { pod: 'y', route: 'a' })]), { zone: 1, 'pod.id': 2 });
    await weir.until(59.9);
    expect(weir.points()).toEqual([]);
    await weir.until(200);
    await weir.add(counter([point(8n, { route: 'b' })]), { zone: 1 });
    await weir.until(600);
    const common = { name: 'm', resource: { zone: 1n }, temporality: DELTA };
    expect(weir.points()).toEqual([
      { ...common, attributes: { route: 'a' }, start: 0, time: 60, value: 5n },
      { ...common, attributes: { route: 'b' }, start: 0, time: 60, value: 2n },
      { ...common, attributes: { route: 'b' }, start: 180, time: 240, value: 8n },
    ]);
    expect(weir.counts()).toMatchObject({ in: 4, made: 3, out: 3, failed: 0, dropped: { merged: 4 } });
  });

  test('keeps what describes a metric and its scope, and tells units, kinds and scopes apart', async () => {
    const weir = await start();
    const about = { description: 'd', unit: 's', metadata: attributes({ k: 'v' }) };
    const scope = { name: 'lib', version: '1', attributes: attributes({ a: 1 }) };
    const list = [{ ...counter([point(1n)]), ...about }, counter([point(2n)]), metric('sum', [point(4n)])];
    const scope_metrics = [{ scope, schema_url: 's', metrics: list }, { metrics: [counter([point(8n)])] }];
    await weir.send('metrics', { resource_metrics: [{ schema_url: 'r', scope_metrics }] });
    await weir.until(60);
    expect(weir.values()).toEqual([1n, 2n, 4n, 8n]);
    expect(weir.records()[0]).toMatchObject({ scope, schema_urls: ['r', 's'], metric: { name: 'm', ...about } });
  });

  test('takes attributes as equal however they are ordered and spelt, and not across types', async () => {
    const weir = await start();
    const plain = Buffer.from(encode('metrics', metrics([counter([point(1n, { k: 'v', n: 1 })])])));
    const keyLast = Buffer.from(plain);
    Buffer.from('12030a01760a016b', 'hex').copy(keyLast, plain.indexOf(Buffer.from('0a016b12030a0176', 'hex')));
    for (const body of [plain, keyLast]) await weir.send('metrics', body);
    const others = [{ n: 1, k: 'v' }, { k: 'v', n: '1' }, { m: { a: 1, b: 2 } }, { m: { b: 2, a: 1 } }];
    await weir.add(counter(others.map((attrs) => point(1n, attrs))));
    await weir.until(60);
    expect(weir.values()).toEqual([3n, 1n, 2n]);
  });

  test.for([
    ['integers exactly', [2n ** 62n, 1n], 2n ** 62n + 1n],
    ['integers that outgrow 64 bits as a double', [2n ** 62n, 2n ** 62n], 2 ** 63],
    ['an integer and a double', [1n, 0.5], 1.5],
  ])('adds %s', async ([, values, sum]) => {
    const weir = await start();
    for (const value of values) await weir.add(counter([point(value)]));
    await weir.until(60);
    expect(weir.values()).toEqual([sum]);
  });

  test('keeps the latest reading of a gauge, whatever came last', async () => {
    const weir = await start({ temporality: 'cumulative' });
    for (const time of [2, 3, 1]) await weir.add({ name: 'g', gauge: { data_points: [point(time, {}, { time })] } });
    await weir.until(600);
    expect(weir.points()).toMatchObject([{ value: 3, time: 60 }]);
  });

  test('adds histograms, and claims no sum or extreme that one of them lacks', async () => {
    const weir = await start();
    await weir.add(histogram(buckets([1, 2], [1, 0, 2], { sum: 9, min: 0.5, max: 5 })));
    await weir.add(histogram(buckets([1, 2], [0, 0, 0])));
    await weir.add(histogram(buckets([1, 2], [0, 1, 1], { sum: 8, max: 6 })));
    await weir.until(60);
    const [merged] = weir.points();
    expect(merged).toMatchObject(buckets([1, 2], [1, 1, 3], { sum: 17, max: 6 }));
    expect(merged.min).toBeUndefined();
  });

  test('gives a histogram with other bounds a series of its own', async () => {
    const weir = await start();
    await weir.add([1, 2, 1].map((bound) => histogram(buckets([bound], [1, 0]))));
    await weir.add(histogram(buckets([2], [0, 1])));
    await weir.until(60);
    expect(weir.points()).toMatchObject([
      { attributes: {}, ...buckets([1], [2, 0]) },
      { attributes: { 'weir.buckets': expect.stringMatching(/^[\da-f]{8}$/) }, ...buckets([2], [1, 1]) },
    ]);
  });

  test('adds exponential histograms at the highest scale that fits, and not across zero thresholds', async () => {
    const weir = await start();
    await weir.add([exponential(2, -3, [1, 1, 1, 1]), exponential(1, 0, [5])]);
    await weir.add(exponential(1, 0, [7], { zero_threshold: 0.5 }));
    await weir.until(60);
    await weir.add([exponential(0, 1, [1]), exponential(0, 200, [1])]);
    await weir.until(120);
    expect(weir.points()).toMatchObject([
      { scale: 1, count: 9n, positive: { offset: -2, bucket_counts: [1n, 2n, 6n] } },
      { count: 7n, zero_threshold: 0.5, attributes: { 'weir.buckets': expect.any(String) } },
      { scale: -1, count: 2n, positive: { bucket_counts: [1n, ...Array(99).fill(0n), 1n] } },
    ]);
  });

  test.for([
    ['no temporality', counter([point(1n)], 0)],
    ['no name', counter([point(1n)], DELTA, '')],
    ['no value', counter([point({})])],
    ['a sum that is not finite', counter([point(Number.NaN)])],
    ['a counter below zero', counter([point(-1n)])],
    ['a bucket too few', histogram(buckets([1, 2], [1, 1]))],
    ['bounds that fall', histogram(buckets([2, 1], [1, 1, 1]))],
    ['a wrong count', histogram(buckets([1], [1, 1], { count: 3n }))],
    ['a count that no double holds', histogram(buckets([1], [2 ** 60, 0]))],
    ['an impossible scale', exponential(21, 0, [1])],
    ['an impossible bucket', exponential(0, 2 ** 30, [1])],
  ])('leaves out a point with %s, tells the client, and merges the rest', async ([, bad]) => {
    const weir = await start();
    const outcome = await weir.add([bad, counter([point(1n)])]);
    expect(outcome).toMatchObject({ kind: 'delivered', leftOut: 1, warnings: [expect.stringContaining('be merged')] });
    await weir.until(60);
    expect(weir.values()).toEqual([1n]);
    expect(weir.counts().dropped).toEqual({ unmergeable: 1, merged: 1 });
  });

  test('passes logs, summaries and what does not match `when` at once, and their caller waits', async () => {
    const answers = {};
    const weir = await start({}, { when: { metrics: "metric.name != 'other'" }, answers });
    await weir.send('logs', logs([log('a')]));
    const summary = { name: 's', summary: { data_points: [point({ count: 1n })] } };
    await weir.add([summary, counter([point(1n)], DELTA, 'other'), counter([point({ flags: 1 })])]);
    expect(weir.labels()).toEqual(['a', 's', 'other']);
    expect(weir.rows()).toEqual([]);
    answers.out = () => reject('no');
    expect(await weir.add(summary)).toMatchObject({ kind: 'reject' });
    expect(weir.counts()).toMatchObject({ in: 5, out: 4, dropped: { merged: 1 } });
  });
});

test('a `when` that fails rejects the event, and adds none of it', async () => {
  const weir = await start({}, { when: "attributes.attr('n') > 0" });
  expect(await weir.add(counter([point(1n, { n: 1 }), point(2n)]))).toMatchObject({ kind: 'reject' });
  await weir.add(counter([point(4n, { n: 1 })]));
  await weir.until(60);
  expect(weir.values()).toEqual([4n]);
  expect(weir.counts()).toMatchObject({ in: 3, failed: 2, dropped: { merged: 1 } });
});

test('the partitions of an ordered stream share one writer', async () => {
  const weir = await start();
  const ordered = { key: "resource.attributes.get_attr('pod')" };
  await weir.push({ ordered, stages: [{ name: 'it', type: 'aggregate', spec: { without: 'pod' } }] });
  for (const pod of 'abcdef') await weir.add(counter([point(1n)]), { pod });
  await weir.until(60);
  expect(weir.values()).toEqual([6n]);
});

describe('cumulative input', () => {
  test('is differenced for each sender, and a point that is no newer adds nothing', async () => {
    const weir = await start({ without: 'pod' });
    for (const [pod, value, time] of [
      ['a', 5n, 1],
      ['b', 100n, 1],
      ['a', 8n, 3],
      ['a', 8n, 3],
      ['a', 6n, 2],
    ])
      await weir.add(total(value, { time }), { pod });
    await weir.until(60);
    await weir.add(total(8n, { time: 61 }), { pod: 'a' });
    await weir.until(120);
    await weir.add(total(101n, { time: 121 }), { pod: 'b' });
    await weir.until(180);
    expect(weir.points()).toMatchObject([
      { value: 108n, time: 60 },
      { value: 1n, time: 180 },
    ]);
  });

  test('begins with a baseline if it started before the stage, and counts a restart or a fall whole', async () => {
    const weir = await start();
    await weir.add(total(1000n, { start: -5, time: 1 }));
    await weir.add(total(1002n, { start: -5, time: 2 }));
    await weir.add(total(10n, { start: -5, time: 3 }));
    await weir.add(total(100n, { start: 4, time: 5 }));
    await weir.until(60);
    expect(weir.values()).toEqual([112n]);
    expect(weir.counts().notes).toEqual({ baseline: 1 });
  });

  test('may fall where it is not monotonic', async () => {
    const weir = await start();
    for (const [time, value] of [10n, 4n].entries()) {
      await weir.add(metric('sum', [point(value, {}, { time: time + 1 })], CUMULATIVE));
      await weir.until(60 * (time + 1));
    }
    expect(weir.values()).toEqual([10n, -6n]);
  });

  test('is differenced by bucket, across a change of scale, with only the extremes that moved', async () => {
    const weir = await start();
    const [first, second] = [1, 2].map((time) => ({ start: -1, time }));
    await weir.add([
      histogram(buckets([1], [1, 1], { sum: 3, min: 1, max: 2 }), first),
      exponential(1, 0, [1, 1, 1], {}, first),
    ]);
    await weir.add([
      histogram(buckets([1], [1, 3], { sum: 12, min: 1, max: 5 }), second),
      exponential(0, 0, [2, 4], {}, second),
    ]);
    await weir.until(60);
    expect(weir.points()).toMatchObject([
      buckets([1], [0, 2], { sum: 9, max: 5 }),
      { count: 3n, positive: { offset: 1, bucket_counts: [3n] } },
    ]);
    expect(weir.points()[0].min).toBeUndefined();
  });

  test('is not counted again when its sender has been forgotten, or after a push that changes `without`', async () => {
    const weir = await start();
    await weir.add(total(5n, { time: 1 }, { pod: 'a' }));
    await weir.respec({ without: 'pod' });
    await weir.add(total(6n, { time: 2 }, { pod: 'a' }));
    await weir.until(3 * 3600);
    expect(weir.rows().map(({ bytes }) => bytes < 200)).toEqual([true]);
    weir.restart();
    await weir.add(total(50n, { time: 3 }, { pod: 'a' }));
    await weir.add(total(52n, { time: 4 }, { pod: 'a' }));
    await weir.add(total(7n, { start: 9000, time: 9001 }, { pod: 'b' }));
    await weir.until(4 * 3600);
    expect(weir.values()).toEqual([5n, 1n, 9n]);
  });
});

test('cumulative output starts with a zero, goes on over a restart while idle, and ends when it is stale', async () => {
  const weir = await start({ temporality: 'cumulative' });
  await weir.add(counter([point(2n)]));
  await weir.until(70);
  weir.restart();
  await weir.add(counter([point(3n)]));
  await weir.until(1200);
  await weir.add(counter([point(1n)]));
  await weir.until(1260);
  expect(weir.points().map(({ start, time, value }) => [start, time, value])).toEqual([
    [0, 0, 0n],
    [0, 60, 2n],
    ...[120, 180, 240, 300, 360].map((time) => [0, time, 5n]),
    [1200, 1200, 0n],
    [1200, 1260, 1n],
  ]);
});

describe('bounds', () => {
  test('max_series is for each metric, whatever the resource, and the rest is one series', async () => {
    const weir = await start({ max_series: 2 });
    for (const id of [1, 2, 3, 1, 4]) await weir.add([counter([point(1n)]), counter([point(1n)], DELTA, 'n')], { id });
    await weir.until(60);
    for (const wanted of ['m', 'n']) {
      expect(weir.points().filter(({ name }) => name === wanted)).toMatchObject([
        { resource: { id: 1n }, value: 2n },
        { resource: { id: 2n }, value: 1n },
        { attributes: OVERFLOW, value: 2n },
      ]);
    }
    expect(weir.counts().notes).toEqual({ overflow: 4 });
  });

  test('huge attributes go to the overflow series, unless they are removed', async () => {
    const weir = await start({ without: 'gone' });
    const huge = 'x'.repeat(40_000);
    for (const time of [1, 2]) {
      await weir.add([total(BigInt(time), { time }, { huge }), total(BigInt(10 * time), { time }, { gone: huge })]);
      await weir.add(counter([point(100n)]), { huge });
    }
    await weir.until(60);
    expect(weir.points().map(({ attributes, value }) => [attributes, value])).toEqual([
      [OVERFLOW, 202n],
      [{}, 20n],
    ]);
  });

  test('endless sets of bounds are counted once the overflow series have no room for them', async () => {
    const weir = await start({ max_series: 1 });
    const outcome = await weir.add(many(20, (i) => histogram(buckets([i], [1, 0]))));
    await weir.until(60);
    expect([outcome.leftOut, weir.points().length]).toEqual([3, 17]);
    expect(weir.counts().dropped).toEqual({ merged: 17, unmergeable: 3 });
    expectOneWriter(weir.points());
  });

  test('large series fill only their share of memory, take few rows, and give the memory back', async () => {
    const weir = await start();
    for (let page = 0; page < 6; page++)
      await weir.add(counter(many(300, (i) => point(1n, { id: `${page} ${i}`.padEnd(7000) }))));
    expect(weir.memory.used / 2 ** 20).toSatisfy((mib) => mib > 23 && mib < 25);
    expect(weir.rows().length).toBeLessThan(12);
    await weir.until(40);
    expect(weir.memory.used).toBe(0);
    await weir.until(60);
    expect(weir.values().reduce((a, b) => a + b)).toBe(1800n);
    expect(weir.counts().notes.overflow).toBeGreaterThan(500);
  });

  test('new senders are refused and counted when there is no room, and known ones go on', async () => {
    const weir = await start({ without: 'id' });
    const bounds = many(2000, (i) => i);
    const wide = (count, times) => {
      const one = point(buckets(bounds, [count, ...bounds.map(() => 0)]), { id: '####' }, times);
      const text = Buffer.from(encode('metrics', metrics([metric('histogram', [one], CUMULATIVE)]))).toString('latin1');
      return (id) => Buffer.from(text.replace('####', String(1000 + id)), 'latin1');
    };
    const outcome = await weir.send('metrics', Buffer.concat(many(530, wide(1, { time: 1 }))));
    expect(outcome).toMatchObject({ leftOut: 12, warnings: [expect.stringContaining('more senders')] });
    expect(await weir.send('metrics', wide(3, { time: 2 })(0))).toMatchObject({ leftOut: 0 });
    await weir.until(420);
    await weir.send('metrics', wide(1, { start: 400, time: 410 })(600));
    await weir.until(480);
    expect(weir.points().map(({ count }) => count)).toEqual([520n, 1n]);
    expect(weir.counts().dropped).toEqual({ merged: 520, too_many_senders: 12 });
  });

  test('while other stages hold the memory, known series go on and new ones overflow', async () => {
    const weir = await start();
    const wide = (from) => counter(many(60, (i) => point(1n, { id: String(from + i).padEnd(7000) })));
    await weir.add(wide(0));
    const others = new Share(weir.memory.part('aggregation', 0));
    expect(others.hold(43 * 2 ** 20)).toBe(true);
    expect(await weir.add(wide(30))).toMatchObject({ kind: 'delivered', leftOut: 0 });
    expect(weir.counts().notes).toEqual({ overflow: 30 });
    expect(others.hold(52 * 2 ** 20 - (weir.memory.used - 43 * 2 ** 20))).toBe(true);
    expect(await weir.add(wide(0))).toMatchObject({ kind: 'retry' });
    others.release();
    await weir.until(60);
    expect(weir.values().reduce((a, b) => a + b)).toBe(120n);
  });

  test('a stage that holds max_bytes answers with a retry, and takes data again once that is delivered', async () => {
    const answers = { out: () => retry('down', { unavailable: true }) };
    const weir = await start({ max_bytes: 100 }, { answers });
    await weir.add(counter(many(5, (i) => point(1n, { i }))));
    await weir.until(61);
    expect(await weir.add(counter([point(1n)]))).toMatchObject({ kind: 'retry' });
    delete answers.out;
    await weir.until(1200);
    expect(await weir.add(counter([point(1n)]))).toMatchObject({ kind: 'delivered' });
    expect(weir.counts()).toMatchObject({ in: 7, failed: 1, made: 5 });
  });

  test('shards share the series, and each has an overflow series of its own', async () => {
    const weir = await start({ shards: 2, max_series: 20 });
    for (const _ of [1, 2]) await weir.add(counter(many(100, (i) => point(1n, { i }))));
    await weir.until(60);
    const overflows = weir.points().filter(({ attributes }) => attributes['otel.metric.overflow']);
    expect(overflows.map(({ attributes }) => attributes['weir.shard']).sort()).toEqual([0n, 1n]);
    expect([weir.points().length, weir.values().reduce((a, b) => a + b)]).toEqual([22, 200n]);
    expect(weir.counts().dropped).toEqual({ merged: 200 });
  });
});

describe('storage', () => {
  test('callers who come together share a row, and an interval leaves one row', async () => {
    const weir = await start();
    await weir.add(counter([point(1n)]));
    const answers = many(50, (i) => weir.start('metrics', metrics([counter([point(1n, { i })])])));
    await weir.clock.advance(25);
    expect(new Set((await Promise.all(answers)).map(({ kind }) => kind))).toEqual(new Set(['delivered']));
    expect(weir.rows()).toHaveLength(2);
    await weir.until(60);
    expect([weir.rows().length, weir.points().length]).toEqual([1, 51]);
  });

  test('a point that is sent again is identical, over a restart too, and later ones follow it', async () => {
    const answers = { out: () => retry('down', { unavailable: true }) };
    const weir = await start({}, { answers });
    await weir.add(counter([point(1n)]));
    await weir.until(65);
    await weir.add(counter([point(2n)]));
    weir.restart();
    await weir.until(110);
    const attempts = weir.attempts().map(([{ bytes }]) => Buffer.from(bytes).toString('hex'));
    expect([attempts.length > 1, new Set(attempts).size]).toEqual([true, 1]);
    await weir.until(130);
    delete answers.out;
    await weir.until(1200);
    expect(weir.values()).toEqual([1n, 2n]);
  });

  test('times do not go back with the clock', async () => {
    const weir = await start();
    await weir.until(600);
    await weir.add(counter([point(1n)]));
    await weir.until(661);
    weir.clock.time -= 300_000;
    weir.restart();
    await weir.add(counter([point(2n)]));
    await weir.until(1200);
    expect(weir.points().map(({ start, time }) => [start, time])).toEqual([
      [600, 660],
      [660, 720],
    ]);
  });

  test('what cannot be stored is refused and forgotten, and an interval that cannot be closed is closed later', async () => {
    const weir = await start();
    await weir.add(total(1n, { time: 1 }));
    const full = () =>
      vi.spyOn(weir.store(), 'add').mockImplementation(() => {
        throw new Error('the disk is full');
      });
    let disk = full();
    expect(await weir.add([total(5n, { time: 2 }), counter([point(100n)])])).toMatchObject({ kind: 'retry' });
    disk.mockRestore();
    await weir.add(total(5n, { time: 2 }));
    disk = full();
    await weir.until(65);
    expect(weir.points()).toEqual([]);
    disk.mockRestore();
    await weir.until(70);
    expect(weir.points()).toMatchObject([{ value: 5n, time: 60 }]);
    expect(weir.counts()).toMatchObject({ failed: 2, dropped: { merged: 2 } });
  });

  test('an event whose caller has gone or given up is not added', async () => {
    const weir = await start();
    const data = metrics([counter([point(1n)])]);
    for (const delivery of [{ signal: AbortSignal.abort() }, { deadline: 0 }])
      expect(await weir.send('metrics', data, delivery)).toMatchObject({ kind: 'retry' });
    await weir.until(60);
    expect(weir.points()).toEqual([]);
  });

  test('a removed stage sends its last interval and deletes its rows, but not one of another format', async () => {
    const weir = await start({ temporality: 'cumulative' });
    weir.store().add('series 9', Uint8Array.of(255));
    await weir.add(total(1n, { time: 1 }));
    await weir.push({});
    await weir.until(600);
    expect(weir.values()).toEqual([0n, 1n]);
    expect(weir.rows().map(({ label }) => label)).toEqual(['series 9']);
  });

  test('what waits is reported, can be purged, and is sent early at a shutdown', async () => {
    const weir = await start();
    await weir.add(counter([point(1n, { a: 1 }), point(1n, { a: 2 })]));
    const [holding] = weir.running.meters.report().holdings;
    expect(holding).toMatchObject({ records: 2, oldestAt: Number(at(0) / 1_000_000n) });
    expect(await weir.running.platform.act(holding, 'purge')).toMatchObject({ records: 2 });
    expect(weir.counts()).toMatchObject({ made: 2, dropped: { purged: 2 } });
    await weir.add(counter([point(4n)]));
    await weir.until(10);
    await weir.running.drain();
    await weir.add(counter([point(8n)]));
    await weir.until(60);
    expect(weir.points().map(({ time, value }) => [time, value])).toEqual([
      [10, 4n],
      [60, 8n],
    ]);
    expectOneWriter(weir.points());
  });
});

describe('a push', () => {
  const hide = { name: 'hide', type: 'redact', spec: { keys: 'user' } };

  test('that moves a stage across it sends what waits through the old stages, and begins the series anew', async () => {
    const spec = { temporality: 'cumulative' };
    const weir = await start(spec, { below: [hide] });
    await weir.add(counter([point(1n, { user: 'ann' })]));
    await weir.respec(spec, { above: [hide], below: [] });
    await weir.add(counter([point(2n, { user: 'bob' })]));
    await weir.until(120);
    expect(weir.values()).toEqual([0n, 1n, 0n, 2n, 2n]);
    expect(new Set(weir.points().map(({ attributes }) => attributes.user))).toEqual(new Set(['[redacted]']));
    expectOneWriter(weir.points());
  });

  test('that adds a stage or shortens the interval keeps the totals', async () => {
    const weir = await start({ temporality: 'cumulative', interval: '1h' });
    await weir.add(counter([point(1n)]));
    await weir.respec({ temporality: 'cumulative', interval: '10s' }, { above: [hide] });
    await weir.add(counter([point(2n)]));
    await weir.until(10);
    expect(weir.values()).toEqual([0n, 3n]);
  });

  test('that changes the shards counts no sender twice, and lets no times overlap', async () => {
    const weir = await start();
    const all = (value, time) => many(20, (i) => total(value, { time }, { i }));
    await weir.add(all(5n, 1));
    await weir.until(20);
    await weir.respec({ shards: 3 });
    await weir.add(all(6n, 2));
    await weir.add(all(8n, 3));
    await weir.until(60);
    expect(weir.values().sort()).toEqual([...Array(20).fill(2n), ...Array(20).fill(5n)]);
    expectOneWriter(weir.points().sort((a, b) => a.time - b.time));
  });
});

test('the datadog sink tells a client with cumulative metrics of this stage', async () => {
  const intake = await startIntake();
  onTestFinished(() => intake.close());
  const weir = await runTopology({
    sinks: [{ name: 'out', type: 'datadog', spec: { url: intake.url, api_key: API_KEY } }],
  });
  const answer = await weir.post('metrics', metrics([total(1n)]));
  expect(answer).toMatchObject({ status: 200, message: expect.stringContaining('put an aggregate stage above') });
});

describe('loading', () => {
  const skew = { name: 'skew', type: 'enrich', spec: { clock_skew: true } };
  const merge = { name: 'merge', type: 'aggregate' };

  test.for([
    ['above it', [skew, merge], 1],
    ['above it for some metrics', [{ ...skew, when: { metrics: "metric.name == 'a'" } }, merge], 1],
    ['that names other signals', [{ ...skew, when: { logs: true, traces: true } }, merge], 0],
    ['that tests the signal', [{ ...skew, when: "signal != 'metrics'" }, merge], 0],
    ['that is off', [{ ...skew, spec: { geo: true } }, merge], 0],
    ['above span_metrics', [skew, { name: 'red', type: 'span_metrics' }], 0],
  ])('warns or not of clock_skew %s', async ([, stages, count]) => {
    const { problems } = await loadTopology({ stages, sinks: [{ name: 'out', type: 'capture' }] });
    const found = problems.filter(({ message }) => message.includes('start times'));
    expect(found.map(({ severity }) => severity)).toEqual(Array(count).fill('warning'));
  });

  test('refuses an interval that is too short', async () => {
    const stages = [{ ...merge, spec: { interval: '1ms' } }];
    expect(await errorsOf({ stages, sinks: [{ name: 'out', type: 'capture' }] })).toEqual([
      expect.stringContaining('at least 10ms'),
    ]);
  });
});
