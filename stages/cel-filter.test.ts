import { expect, test } from 'vitest';
import { errorsOf, runTopology } from '../test/support/pipeline.ts';
import { attributes, gauge, log, logs, metrics, span, traces } from '../test/support/telemetry.ts';

const filter = (spec, fields = {}) => ({ name: 'filter', type: 'cel_filter', spec, ...fields });
const filtering = (spec, fields?) => runTopology({ stages: [filter(spec, fields)] });
const CUSTOMER_A = "record.attributes.exists(a, a.key == 'customer' && a.value.string_value == 'A')";

const branches = (from) => ({
  stages: [
    filter({ logs: CUSTOMER_A }, { name: 'customer-a', from }),
    filter({ logs: `!${CUSTOMER_A}` }, { name: 'other-customers', from }),
  ],
  sinks: [
    { name: 'a', type: 'capture', from: 'customer-a' },
    { name: 'others', type: 'capture', from: 'other-customers' },
  ],
});

test('a branch and its negation give every record of one scope to exactly one sink', async () => {
  const weir = await runTopology(branches('otlp-in'));
  await weir.post(
    'logs',
    logs([log('1', { customer: 'A' }), log('2', { customer: 'B' }), log('3'), log('4', { customer: 'A' })]),
  );
  expect([weir.labels('a'), weir.labels('others')]).toEqual([
    ['1', '4'],
    ['2', '3'],
  ]);
});

test('below a batch, each branch gets one filtered batch', async () => {
  const { stages, sinks } = branches('batch');
  const weir = await runTopology({
    stages: [{ name: 'batch', type: 'batch', spec: { max_records: 4 } }, ...stages],
    sinks,
  });
  await Promise.all(['A', 'B', 'A', 'C'].map((customer) => weir.post('logs', logs([log(customer, { customer })]))));
  expect([weir.events('a').length, weir.events('others').length]).toEqual([1, 1]);
  expect([weir.labels('a'), weir.labels('others')]).toEqual([
    ['A', 'A'],
    ['B', 'C'],
  ]);
});

test('log records are kept by severity, and the rest counted', async () => {
  const weir = await filtering({ logs: "record.severity_text == 'ERROR'" });
  const answer = await weir.post(
    'logs',
    logs([log('kept', {}, { severity_text: 'ERROR' }), log('gone', {}, { severity_text: 'INFO' })]),
  );
  expect(answer).toMatchObject({ status: 200, rejected: 0, message: '' });
  expect(weir.labels()).toEqual(['kept']);
  expect(weir.counts('main/filter')).toMatchObject({ in: 2, out: 1, dropped: { filtered: 1 } });
});

test("data points are kept by their metric's name", async () => {
  const weir = await filtering({ metrics: "metric.name == 'http.server.request.duration'" });
  await weir.post('metrics', metrics([gauge('other'), gauge('http.server.request.duration', { a: 1 }, { a: 2 })]));
  expect(weir.labels()).toEqual(['http.server.request.duration', 'http.server.request.duration']);
});

test.each(['gauge', 'sum', 'histogram', 'exponential_histogram', 'summary'])(
  'the points of one %s are told apart',
  async (kind) => {
    const weir = await filtering({ metrics: "datapoint.attributes.get_attr('keep') == 'yes'" });
    const data_points = ['no', 'yes'].map((keep) => ({ attributes: attributes({ keep }) }));
    await weir.post('metrics', metrics([{ name: 'm', unit: 's', [kind]: { data_points } }]));
    expect(weir.records()).toMatchObject([{ kind, metric: { name: 'm', unit: 's' }, record: data_points[1] }]);
  },
);

test('spans are kept by their resource, and stay in their own resource and scope', async () => {
  const weir = await filtering({
    traces: "resource.attributes.exists(a, a.key == 'service.name' && a.value.string_value == 'checkout')",
  });
  const [other, checkout] = [traces([span('gone')], { 'service.name': 'cart' }), traces([span('kept')])];
  await weir.post('traces', { resource_spans: [...other.resource_spans, ...checkout.resource_spans] });
  expect(weir.records()).toMatchObject([
    { resource: checkout.resource_spans[0].resource, scope: { name: 'test' }, record: { name: 'kept' } },
  ]);
});

test('a signal without an expression passes, and "false" removes one with nothing passed on', async () => {
  const weir = await filtering({ logs: 'false' });
  expect((await weir.post('logs', logs([log('gone')]))).status).toBe(200);
  expect(weir.attempts()).toEqual([]);
  await weir.post('traces', traces([span('kept')]));
  expect(weir.labels()).toEqual(['kept']);
});

test('a missing resource and scope read as empty messages', async () => {
  const weir = await filtering({ logs: "size(resource.attributes) == 0 && scope.name == ''" });
  await weir.post('logs', { resource_logs: [{ scope_logs: [{ log_records: [log('bare')] }] }] });
  expect(weir.labels()).toEqual(['bare']);
});

test('an expression that fails for one record rejects the whole event, naming the stage', async () => {
  const weir = await filtering({ logs: "record.attributes[0].key == 'a'" });
  const answer = await weir.post('logs', logs([log('fine', { a: 1 }), log('no attributes')]));
  expect(answer).toMatchObject({ status: 422, message: expect.stringContaining('stage "filter"') });
  expect(weir.attempts()).toEqual([]);
  expect(weir.counts('main/filter')).toMatchObject({ in: 2, out: 0, failed: 2 });
});

test('records that do not match when skip the filter and keep their place', async () => {
  const weir = await filtering({ logs: "attributes.has_attr('keep')" }, { when: "attributes.has_attr('check')" });
  await weir.post('logs', logs([log('1'), log('2', { check: 1 }), log('3', { check: 1, keep: 1 }), log('4')]));
  expect(weir.labels()).toEqual(['1', '3', '4']);
});

test('a filter needs an expression that gives a boolean', async () => {
  const errors = (spec) => errorsOf({ stages: [filter(spec)], sinks: [{ name: 'out', type: 'capture' }] });
  expect(await errors({})).toEqual([expect.stringContaining('at least one of logs, metrics and traces')]);
  expect(await errors({ logs: 'record.severity_text' })).toEqual([expect.stringMatching(/spec\.logs: .*bool/)]);
});
