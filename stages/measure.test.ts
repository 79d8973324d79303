import { expect, test } from 'vitest';
import { errorsOf } from '../test/support/pipeline.ts';
import { runSeries } from '../test/support/series.ts';
import { log, logs, span, traces } from '../test/support/telemetry.ts';

const value = "attributes.get_number('v')";

async function measured(metrics, records, spec = {}) {
  const weir = await runSeries('measure', { metrics, ...spec });
  const outcome = await weir.send('logs', logs(records, { 'service.name': 'shop', page: 'any' }));
  await weir.until(60);
  return { ...weir, outcome };
}

test('counts, sums and makes histograms, and passes on nothing else', async () => {
  const when = "attributes.get_attr('name') == 'lcp'";
  const weir = await measured(
    [
      { name: 'views', when, dimensions: 'page' },
      { name: 'time', when, unit: 'ms', value },
      { name: 'lcp', when, unit: 'ms', value, buckets: [2500, 4000] },
    ],
    [log('', { name: 'lcp', v: 2500, page: '/' }), log('', { name: 'lcp', v: '4000.5' }), log('', { v: 1 })],
  );
  const resource = { 'service.name': 'shop' };
  expect(weir.points()).toMatchObject([
    { name: 'views', resource, attributes: { page: '/' }, value: 1n },
    { name: 'views', resource, attributes: { page: 'any' }, value: 1n },
    { name: 'time', value: 6500.5 },
    { name: 'lcp', count: 2n, sum: 6500.5, explicit_bounds: [2500, 4000], bucket_counts: [1n, 0n, 1n] },
  ]);
  expect(weir.records().map(({ metric }) => [metric.unit, metric.sum?.is_monotonic])).toEqual([
    [undefined, true],
    [undefined, true],
    ['ms', undefined],
    ['ms', undefined],
  ]);
  expect(weir.counts()).toMatchObject({ in: 3, made: 4, out: 4, dropped: { merged: 2, filtered: 1 } });
});

test('skips and notes a value that is not finite and an expression that fails, and the other metrics count', async () => {
  const weir = await measured(
    [
      { name: 'all' },
      { name: 'sum', value },
      { name: 'own', value: "attributes.attr('v')" },
      { name: 'large', when: "attributes.attr('v') > 1" },
    ],
    [2, 'text', Number.POSITIVE_INFINITY].map((v) => log('', { v })),
  );
  expect(weir.outcome).toMatchObject({ kind: 'delivered', leftOut: 0 });
  expect(weir.points().map(({ value }) => value)).toEqual([3n, 2, 2, 2n]);
  expect(weir.counts().notes).toEqual({ not_finite: 4, expression_failed: 1 });
});

test("scales by a log's sampling threshold", async () => {
  const weir = await measured(
    [{ name: 'count' }, { name: 'sum', value }],
    [log('', { v: 3, 'sampling.threshold': 'c' }), log('', { v: 1, 'sampling.threshold': 8 }), log('', { v: 1 })],
  );
  expect(weir.points().map(({ value }) => value)).toEqual([6n, 14]);
});

test('measures only the signals that a value can be read from', async () => {
  const weir = await measured([{ name: 'events', value: 'size(span.events)' }], [log('')]);
  await weir.send('traces', traces([span('a', {}, { events: [{}, {}], trace_state: 'ot=th:8' })]));
  await weir.until(120);
  expect(weir.points()).toMatchObject([{ value: 4 }]);
});

test('counts a record once, though its metrics go to several shards', async () => {
  const weir = await measured(
    [...'abcdefgh'].map((name) => ({ name })),
    [log('')],
    { shards: 4 },
  );
  expect(weir.counts()).toMatchObject({ in: 1, made: 8, out: 8, dropped: { merged: 1 } });
});

test.for([
  [[], 'at least one metric'],
  [[{ name: 'a' }, { name: 'a' }], 'named "a" already'],
  [[{ name: 'a', buckets: [1] }], 'needs a value'],
  [[{ name: 'a', when: { logs: true }, value: 'size(span.events)' }], 'nothing would be measured'],
  [[{ name: 'a', when: 'nonsense(', value: '1' }], 'when'],
  [[{ name: 'a', value: "attributes.get_attr('v')" }], "use get_number('key')"],
])('refuses the metrics %j', async ([metrics, message]) => {
  const stages = [{ name: 'it', type: 'measure', spec: { metrics } }];
  expect(await errorsOf({ stages, sinks: [{ name: 'out', type: 'capture' }] })).toEqual([
    expect.stringContaining(message),
  ]);
});
