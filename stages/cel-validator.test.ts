import { expect, test } from 'vitest';
import { errorsOf, runTopology } from '../test/support/pipeline.ts';
import { gauge, log, logs, metrics, span, traces } from '../test/support/telemetry.ts';

const validator = (spec) => ({ name: 'check', type: 'cel_validator', spec });
const validating = (spec) => runTopology({ stages: [validator(spec)] });
const batchOf = (max_records) => ({ name: 'batch', type: 'batch', spec: { max_records, timeout: '5s' } });

const NAMED_SERVICE = "logs.resource_logs.all(r, r.resource.attributes.exists(a, a.key == 'service.name'))";
const NAMED_METRICS = "metrics.resource_metrics.all(r, r.scope_metrics.all(s, s.metrics.all(m, m.name != '')))";

test('logs from a resource without a service name are rejected, naming the stage', async () => {
  const weir = await validating({ logs: NAMED_SERVICE, on_mismatch: 'reject' });
  expect((await weir.post('logs', logs([log('named')]))).status).toBe(200);
  expect(await weir.post('logs', logs([log('nameless')], {}))).toMatchObject({
    status: 422,
    message: expect.stringContaining('"check"'),
  });
  expect(weir.labels()).toEqual(['named']);
});

test('a delivery with one nameless metric is dropped whole, and counted', async () => {
  const weir = await validating({ metrics: NAMED_METRICS, on_mismatch: 'drop' });
  expect(await weir.post('metrics', metrics([gauge('named'), gauge('')]))).toMatchObject({ status: 200, rejected: 0 });
  expect(weir.attempts()).toEqual([]);
  expect(weir.counts('main/check')).toMatchObject({ in: 2, out: 0, dropped: { mismatch: 2 } });
});

test('a span without a valid trace id rejects its delivery', async () => {
  const weir = await validating({
    traces: 'traces.resource_spans.all(r, r.scope_spans.all(s, s.spans.all(span, size(span.trace_id) == 16)))',
    on_mismatch: 'reject',
  });
  expect((await weir.post('traces', traces([span('good')]))).status).toBe(200);
  expect(
    (await weir.post('traces', traces([span('good'), span('bad', {}, { trace_id: new Uint8Array(3) })]))).status,
  ).toBe(422);
});

test.each([
  ['123e4567-e89b-12d3-a456-426614174000', 200],
  ['123E4567-E89B-12D3-A456-426614174000', 422],
  ['123e4567-e89b-12d3-a456-426614174000.>', 422],
  ['123e4567-e89b-12d3-a456-426614174000\n', 422],
])('the tenant %j gets %i from an anchored pattern', async (tenant, status) => {
  const uuid = '^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$';
  const each = `record.attributes.exists(a, a.key == 'tenant.id' && a.value.string_value.matches('${uuid}'))`;
  const weir = await validating({
    logs: `logs.resource_logs.all(r, r.scope_logs.all(s, s.log_records.all(record, ${each})))`,
    on_mismatch: 'reject',
  });
  expect((await weir.post('logs', logs([log('x', { 'tenant.id': tenant })]))).status).toBe(status);
});

test('an event that passes goes on in full', async () => {
  const weir = await validating({
    logs: "logs.resource_logs.exists(r, r.scope_logs.exists(s, s.log_records.exists(record, record.severity_text == 'ERROR')))",
    on_mismatch: 'drop',
  });
  await weir.post('logs', logs([log('info'), log('error', {}, { severity_text: 'ERROR' })]));
  expect(weir.labels()).toEqual(['info', 'error']);
});

test('an empty or missing expression accepts its signal', async () => {
  const weir = await validating({ logs: '', metrics: 'false', on_mismatch: 'reject' });
  await weir.post('logs', logs([log('log')]));
  await weir.post('traces', traces([span('span')]));
  expect(weir.labels()).toEqual(['log', 'span']);
});

test('a failing expression rejects, also when a mismatch would only drop', async () => {
  const weir = await validating({ logs: 'logs.resource_logs[3].schema_url == ""', on_mismatch: 'drop' });
  expect((await weir.post('logs', logs([log('x')]))).status).toBe(422);
});

test('it sees only the records that a filter above has kept', async () => {
  const weir = await runTopology({
    stages: [
      { name: 'filter', type: 'cel_filter', spec: { logs: "record.body.string_value == 'kept'" } },
      validator({ logs: 'size(logs.resource_logs[0].scope_logs[0].log_records) == 1', on_mismatch: 'reject' }),
    ],
  });
  expect((await weir.post('logs', logs([log('gone'), log('kept')]))).status).toBe(200);
});

test('below a batch, drop removes one signal and passes the others', async () => {
  const weir = await runTopology({ stages: [batchOf(2), validator({ metrics: NAMED_METRICS, on_mismatch: 'drop' })] });
  await Promise.all([weir.post('metrics', metrics([gauge('')])), weir.post('logs', logs([log('kept')]))]);
  expect(weir.labels()).toEqual(['kept']);
});

test('an invalid delivery rejects its neighbours below a batch, and only itself above one', async () => {
  const check = validator({ logs: NAMED_SERVICE, on_mismatch: 'reject' });
  const statuses = async (stages) => {
    const weir = await runTopology({ stages });
    const answers = await Promise.all([
      weir.post('logs', logs([log('bad')], {})),
      weir.post('logs', logs([log('good')])),
    ]);
    return answers.map(({ status }) => status);
  };
  expect(await statuses([batchOf(2), check])).toEqual([422, 422]);
  expect(await statuses([check, batchOf(1)])).toEqual([422, 200]);
});

test('on_mismatch has no default', async () => {
  const errors = await errorsOf({ stages: [validator({ logs: 'true' })], sinks: [{ name: 'out', type: 'capture' }] });
  expect(errors).toEqual([expect.stringContaining('on_mismatch: is required')]);
});
