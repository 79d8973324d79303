/** Each stage against a plain model, however its input is ordered and split, and whenever it restarts. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boundsOf, Histogram } from '../../src/otlp/points/histogram.ts';
import { seeded } from '../../test/support/arbitrary.ts';
import {
  at,
  CUMULATIVE,
  DELTA,
  expectOneWriter,
  metric,
  point,
  runSeries,
  seriesOf,
} from '../../test/support/series.ts';
import { log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';

const sum = (list) => list.reduce((a, b) => a + b, 0);
const few = (...values) => fc.constantFrom(...values);

const settings = fc.record({ temporality: few('delta', 'cumulative'), shards: few(1, 1, 3), interval: few('10s') });

/** What happens before each item: nothing, a new request, or that and a restart, a push or some seconds. */
const breaks = fc.infiniteStream(few('', '', '', 'request', 'request', 'restart', 'push', 4, 11));

/** `wrap` makes a request of one item. Gives the points, once all have been sent. */
async function run(type, spec, signal, items, wrap, before) {
  const weir = await runSeries(type, spec);
  let waiting = [];
  const send = async () => {
    const [list] = Object.keys(waiting[0] ?? {});
    if (list) expect((await weir.send(signal, { [list]: waiting.flatMap((one) => one[list]) })).leftOut).toBe(0);
    waiting = [];
  };
  for (const item of items) {
    const { value: event } = before.next();
    if (event) await send();
    if (event === 'restart') weir.restart();
    if (event === 'push') await weir.respec(spec);
    if (typeof event === 'number') await weir.clock.advance(event * 1000);
    waiting.push(wrap(item));
  }
  await send();
  await weir.clock.advance(11_000);
  const points = weir.points();
  expectOneWriter(points);
  const counts = weir.counts();
  expect([counts.in, counts.made, counts.out, counts.failed]).toEqual([items.length, points.length, points.length, 0]);
  return points;
}

function addTo(totals, key, numbers) {
  const total = totals.get(key) ?? {};
  for (const [name, amount] of Object.entries(numbers)) total[name] = (total[name] ?? 0) + amount;
  totals.set(key, total);
}

const withoutZeros = (totals) =>
  new Map(
    [...totals]
      .map(([key, numbers]) => [key, Object.fromEntries(Object.entries(numbers).filter(([, amount]) => amount !== 0))])
      .filter(([, numbers]) => Object.keys(numbers).length > 0),
  );

/** Exponential buckets are compared at a scale that every merge here stays above. */
const COARSE = -2;

function numbersOf({ value, count = 0n, sum = 0, bucket_counts = [], zero_count = 0n, scale = 0, positive, negative }) {
  if (value !== undefined) return { value: Number(value) };
  const numbers = { count: Number(count), sum, zero: Number(zero_count) };
  for (const [i, amount] of bucket_counts.entries()) numbers[i] = Number(amount);
  for (const [sign, { offset = 0, bucket_counts = [] } = {}] of Object.entries({ positive, negative })) {
    for (const [i, amount] of bucket_counts.entries()) {
      const name = `${sign} ${(offset + i) >> (scale - COARSE)}`;
      numbers[name] = (numbers[name] ?? 0) + Number(amount);
    }
  }
  return numbers;
}

/** What a backend makes of the points: the sum of the deltas, or the last of a cumulative series. */
function totalsOf(points) {
  const totals = new Map();
  for (const one of points) {
    if (one.temporality === CUMULATIVE) totals.delete(seriesOf(one));
    addTo(totals, seriesOf(one), numbersOf(one));
  }
  return withoutZeros(totals);
}

const BOUNDS = [0, 4, 64];

function histogramOf(values) {
  const bucket_counts = [...BOUNDS, Number.POSITIVE_INFINITY].map((bound, i) =>
    BigInt(values.filter((value) => value <= bound && !(value <= BOUNDS[i - 1])).length),
  );
  return { count: BigInt(values.length), sum: sum(values), explicit_bounds: BOUNDS, bucket_counts };
}

function exponentialOf(values, scale) {
  const side = (sign) => {
    const indexes = values.filter((one) => one * sign > 0).map((one) => Math.ceil(Math.log2(one * sign) * 16) - 1);
    const lowered = indexes.map((index) => index >> (4 - scale));
    const offset = Math.min(0, ...lowered);
    const bucket_counts = Array(Math.max(0, ...lowered) - offset + 1).fill(0n);
    for (const index of lowered) bucket_counts[index - offset]++;
    return { offset, bucket_counts };
  };
  const zero_count = BigInt(values.filter((one) => one === 0).length);
  return { count: BigInt(values.length), sum: sum(values), scale, zero_count, positive: side(1), negative: side(-1) };
}

/** How an SDK reports some measurements with each instrument. */
const INSTRUMENTS = {
  counter: ['sum', (values) => ({ as_int: BigInt(sum(values.map(Math.abs)) * 8) }), { is_monotonic: true }],
  level: ['sum', (values) => ({ as_double: sum(values) })],
  explicit: ['histogram', histogramOf],
  exponential: ['exponential_histogram', exponentialOf],
};

const measurements = fc.array(few(0, 0.125, 1, 3, 4, 5, -2, 100, 70_000), { maxLength: 3 });

const senders = fc.array(
  fc.record({
    name: few(...Object.keys(INSTRUMENTS)),
    temporality: few(DELTA, CUMULATIVE),
    route: few('a', 'b'),
    zone: few(1n, 2n),
    pod: few('x', 'y'),
    scale: few(0, 2, 4),
    exports: fc.array(measurements, { minLength: 1, maxLength: 4 }),
  }),
  { minLength: 1, maxLength: 8 },
);

/** A sender's exports, of which a cumulative one may also come twice. Each sender has a start time of its own. */
function exportsOf({ name, temporality, route, zone, pod, scale, exports }, number) {
  const [kind, report, rest] = INSTRUMENTS[name];
  const attrs = number % 2 ? { route, 'pod.name': pod } : { 'pod.name': pod, route };
  const requests = exports.map((own, i) => {
    const values = temporality === DELTA ? own : exports.slice(0, i + 1).flat();
    const value = report(values, Math.max(0, scale - i));
    const one = point(value, attrs, { start: 5000 + number, time: 6000 + i });
    return metrics([metric(kind, [one], temporality, rest, name)], { zone, pod });
  });
  return temporality === DELTA ? requests : [...requests, requests[0]];
}

const shuffled = (list) => fc.shuffledSubarray(list, { minLength: list.length });

test('aggregate gives the totals of what was measured', async () => {
  const input = senders.chain((all) => fc.tuple(fc.constant(all), shuffled(all.flatMap(exportsOf))));
  const property = fc.asyncProperty(input, settings, breaks, async ([all, requests], spec, before) => {
    const model = new Map();
    for (const { name, route, zone, exports } of all) {
      const { as_int, as_double, ...rest } = INSTRUMENTS[name][1](exports.flat(), 0);
      const series = seriesOf({ name, resource: { zone }, attributes: { route } });
      addTo(model, series, numbersOf({ value: as_int ?? as_double, ...rest }));
    }
    const points = await run('aggregate', { ...spec, without: 'pod*' }, 'metrics', requests, (one) => one, before);
    expect(totalsOf(points)).toEqual(withoutZeros(model));
  });
  await fc.assert(property, seeded(25));
});

const WEIGHTS = { '': 1, 8: 2, c: 4 };

const records = fc.array(
  fc.record({
    service: few('shop', 'bank'),
    name: few('a', 'b', ''),
    failed: fc.boolean(),
    route: few(undefined, '/', 7n),
    ms: few(0, 1, 4, 5, 64, 1000),
    threshold: few(...Object.keys(WEIGHTS)),
  }),
  { minLength: 1, maxLength: 30 },
);

const scaled = (numbers, { threshold }) =>
  Object.fromEntries(Object.entries(numbers).map(([name, amount]) => [name, amount * WEIGHTS[threshold]]));

const spanOf = ({ service, name, failed, route, ms, threshold }) => {
  const times = { start_time_unix_nano: at(1), end_time_unix_nano: at(1 + ms / 1000) };
  const fields = { ...times, status: { code: failed ? 2 : 0 }, trace_state: threshold && `ot=th:${threshold}` };
  return traces([span(name, { ...(route && { route }), ms }, fields)], { ms, 'service.name': service });
};

const SPANS = { dimensions: 'route', buckets: BOUNDS.map((ms) => `${ms}ms`) };

function modelOfSpans(all) {
  const model = new Map();
  for (const one of all) {
    const resource = { 'service.name': one.service };
    const attributes = {
      ...resource,
      ...(one.route && { route: one.route }),
      'span.name': one.name,
      'span.kind': 'SPAN_KIND_UNSPECIFIED',
      'status.code': one.failed ? 'STATUS_CODE_ERROR' : 'STATUS_CODE_UNSET',
    };
    const series = (name) => seriesOf({ name: `traces.span.metrics.${name}`, resource, attributes });
    addTo(model, series('calls'), scaled({ value: 1 }, one));
    addTo(model, series('duration'), scaled(numbersOf(histogramOf([one.ms])), one));
  }
  return withoutZeros(model);
}

test('span_metrics gives the count and the durations of the spans of each series', async () => {
  const property = fc.asyncProperty(records, settings, breaks, async (all, spec, before) => {
    const points = await run('span_metrics', { ...spec, ...SPANS }, 'traces', all, spanOf, before);
    expect(totalsOf(points)).toEqual(modelOfSpans(all));
  });
  await fc.assert(property, seeded(12));
});

test.for([
  ['few series, which are added up before the hop', 2],
  ['many series, whose spans cross it one by one', 701],
])('span_metrics gives the same for large requests with %s', async ([, names]) => {
  const all = Array.from({ length: 6000 }, (_, i) => ({
    service: 'shop',
    name: String(i % names).padEnd(i % names === 1 ? 200 : 1, '.'),
    ms: [0, 1, 4, 5, 64, 1000, 3][i % 7],
    threshold: Object.keys(WEIGHTS)[i % 3],
  }));
  const before = all.map((_, i) => ({ 4500: 'request', 5000: 'restart' })[i]).values();
  const points = await run('span_metrics', { ...SPANS, interval: '10s' }, 'traces', all, spanOf, before);
  expect(totalsOf(points)).toEqual(modelOfSpans(all));
});

test('max_series bounds the series of each interval, and changes no total', async () => {
  const property = fc.asyncProperty(records, few(1, 3), breaks, async (all, max_series, before) => {
    const points = await run('span_metrics', { ...SPANS, interval: '10s', max_series }, 'traces', all, spanOf, before);
    const calls = points.filter(({ value }) => value !== undefined);
    expect(sum(calls.map(({ value }) => Number(value)))).toBe(sum(all.map(({ threshold }) => WEIGHTS[threshold])));
    for (const { time } of calls)
      expect(calls.filter((other) => other.time === time).length).toBeLessThanOrEqual(max_series + 1);
  });
  await fc.assert(property, seeded(8));
});

test('measure gives the count, the sum and the histogram of the records that match', async () => {
  const value = "attributes.get_number('ms')";
  const definitions = [
    { name: 'count', dimensions: 'route' },
    { name: 'sum', value, when: "attributes.attr('failed') == true" },
    { name: 'histogram', value, buckets: BOUNDS },
  ];
  const logOf = ({ service, route, ms, failed, threshold }) =>
    logs([log('', { ...(route && { route }), ms, failed, 'sampling.threshold': threshold })], {
      'service.name': service,
    });
  const property = fc.asyncProperty(records, settings, breaks, async (all, spec, before) => {
    const model = new Map();
    for (const one of all) {
      const series = (name, attributes = {}) =>
        seriesOf({ name, resource: { 'service.name': one.service }, attributes });
      addTo(model, series('count', one.route && { route: one.route }), scaled({ value: 1 }, one));
      if (one.failed) addTo(model, series('sum'), scaled({ value: one.ms }, one));
      addTo(model, series('histogram'), scaled(numbersOf(histogramOf([one.ms])), one));
    }
    const points = await run('measure', { ...spec, metrics: definitions }, 'logs', all, logOf, before);
    expect(totalsOf(points)).toEqual(withoutZeros(model));
  });
  await fc.assert(property, seeded(12));
});

test('whole counts never run ahead of the fractions, nor a whole one behind, and no bucket drifts', () => {
  const observation = fc.tuple(few(0, 1, 5, 100), fc.double({ min: 1, max: 3, noNaN: true }));
  const intervals = fc.array(fc.array(observation, { minLength: 1, maxLength: 3 }), { maxLength: 40, size: 'max' });
  const property = fc.property(intervals, (all) => {
    const behind = [0, 0, 0, 0];
    let carry;
    for (const observations of all) {
      const histogram = new Histogram(boundsOf(BOUNDS));
      for (const [value, weight] of observations) {
        histogram.observe(value, weight);
        behind[[0, 1, 5, 100].indexOf(value)] += weight;
      }
      carry = histogram.round(carry);
      const { counts, count } = histogram;
      for (const [i, whole] of counts.entries()) behind[i] -= whole;
      expect(counts.every((one) => Number.isInteger(one) && one >= 0) && sum(counts) === count).toBe(true);
      expect(sum(behind) > -1e-6 && sum(behind) < 1 && behind.every((one) => Math.abs(one) < 2)).toBe(true);
    }
  });
  fc.assert(property, seeded(100));
});
