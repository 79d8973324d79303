import { expect, test } from 'vitest';
import { decode, flatten, payloadOf } from '../../../test/support/oracle.ts';
import { loadTopology } from '../../../test/support/pipeline.ts';
import { log, logs, plainAttributes } from '../../../test/support/telemetry.ts';
import { dryRun } from './dry-run.ts';

const records = logs([log('fine', {}, { severity_number: 9 }), log('broken', {}, { severity_number: 17 })]);
const decoded = [{ payload: payloadOf('logs', records), unreadable: 0, warnings: [] }];

// A capture sink has no `create` here, so a run that made one would throw.
const sinks = [{ name: 'out', type: 'capture' }];

async function run(stream, { request, ...trial } = {}) {
  const { topology, problems } = await loadTopology({ sinks, ...stream });
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  const { outcome, nodes } = await dryRun(topology, { source: 'otlp-in', inputs: [{ decoded, request }], ...trial });
  const left = (id) => nodes.get(id).payloads.flatMap(({ signal, bytes }) => flatten(decode(signal, bytes)));
  return { outcome, nodes, left, bodies: (id) => left(id).map(({ record }) => record.body.string_value) };
}

test('follows records through routes to sinks that are never created', async () => {
  const { outcome, nodes, bodies } = await run({
    routes: { errors: { logs: 'record.severity_number >= 17' } },
    sinks: [{ name: 'out', type: 'capture', route: 'errors', required: false }],
  });
  expect(outcome.kind).toBe('delivered');
  expect(bodies('otlp-in')).toEqual(['fine', 'broken']);
  expect(bodies('main/out')).toEqual(['broken']);
  expect(nodes.get('main/').counts).toMatchObject({ in: 2, out: 1, dropped: { unrouted: 1 } });
});

test.each([false, true])('waits for neither a batch nor a delay, with ordered: %s', async (ordered) => {
  const { bodies } = await run({
    spec: { delivery_timeout: '5m' },
    ordered,
    stages: [
      { name: 'batch', type: 'batch', spec: { timeout: '1m' } },
      { name: 'delay', type: 'delay', spec: { delay: '1m' } },
    ],
  });
  expect(bodies('main/out')).toEqual(['fine', 'broken']);
});

test('names the node that rejects', async () => {
  const { outcome, nodes } = await run({
    stages: [{ name: 'check', type: 'cel_validator', spec: { logs: 'false', on_mismatch: 'reject' } }],
  });
  expect(outcome).toMatchObject({ kind: 'reject', message: expect.stringContaining('stage "check"') });
  expect(nodes.get('main/check')).toMatchObject({ counts: { failed: 2 }, errors: [expect.any(String)] });
  expect(nodes.get('main/out').counts.in).toBe(0);
});

test('shows expressions the given request, and sets the attributes of its key', async () => {
  const stream = {
    spec: { keys: [{ name: 'shop', key: 'a-long-enough-key', attributes: { tenant: 'shop' } }] },
    filter: "request.country == 'SE'",
  };
  expect((await run(stream)).bodies('main/out')).toEqual([]);
  const { left } = await run(stream, { request: { country: 'SE', key: 'shop' } });
  expect(plainAttributes(left('main/out')[0].resource.attributes).tenant).toBe('shop');
});

test('feeds an inactive stream only when asked to', async () => {
  expect((await run({ active: false })).nodes.get('otlp-in').counts.dropped).toEqual({ no_active_stream: 2 });
  expect((await run({ active: false }, { everyStream: true })).bodies('main/out')).toHaveLength(2);
});

test('requests merge in a real batch, unless the second comes after its timeout', async () => {
  const stages = [
    { name: 'batch', type: 'batch' },
    { name: 'one', type: 'cel_validator', spec: { logs: 'size(logs.resource_logs) == 1', on_mismatch: 'reject' } },
  ];
  const kind = async (afterMs) => (await run({ stages }, { inputs: [{ decoded }, { decoded, afterMs }] })).outcome.kind;
  expect([await kind(199), await kind(201)]).toEqual(['reject', 'delivered']);
});
