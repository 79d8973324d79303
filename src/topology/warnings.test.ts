import { describe, expect, test } from 'vitest';
import { loadTopology } from '../../test/support/pipeline.ts';

const OUT = { name: 'out', type: 'capture' };
const KEYS = { keys: [{ name: 'app', key: 'opens-the-source' }] };
const stage = (type, spec, name = type) => ({ name, type, spec });

async function warningsOf(given) {
  const { topology, problems } = await loadTopology(given.streams ? given : { spec: KEYS, sinks: [OUT], ...given });
  expect(topology, JSON.stringify(problems)).toBeDefined();
  return problems.map(({ path, message }) => `${path}: ${message}`);
}

describe('an expression that can never find what it looks for', () => {
  test.for([
    ["request.headers[?'x-sf-token'].hasValue()", /never has 'x-sf-token', because Weir hides/],
    ["request.headers['Authorization'] == 'a'", /never has 'Authorization', because Weir hides/],
    ["'cookie' in request.headers", /never has 'cookie'/],
    ['has(request.headers.authorization)', /never has 'authorization'/],
    ["request.headers.?cookie.orValue('') == 'a'", /never has 'cookie'/],
    ["attributes.exists(a, a.key == request.headers['X-Team'])", /write 'x-team'/],
    ["signal == 'trace'", /signal is never 'trace'; did you mean 'traces'/],
    ["'spans' != signal", /signal is never 'spans'/],
    ["signal in ['logs', 'Metrics']", /signal is never 'Metrics'/],
  ])('%s loads, with a warning', async ([filter, warning]) => {
    expect(await warningsOf({ filter })).toEqual([expect.stringMatching(warning)]);
  });

  test.for([
    "request.headers['x-team'] == 'Authorization'",
    `attributes.get_attr('note') == "signal == 'trace'"`,
    "['a'].exists(signal, signal == 'trace')",
    "signal in ['logs', 'traces']",
  ])('%s has none', async (filter) => {
    expect(await warningsOf({ filter })).toEqual([]);
  });

  const key = "request.headers[?'x-sf-token'].orValue('')";
  const logs = `${key} == 'a'`;
  test.for([
    ['stages[0].spec.key', { stages: [stage('batch', { key })] }],
    ['stages[0].spec.key', { stages: [stage('sample', { rate: 0.5, key })] }],
    ['stages[0].spec.steps[0].value', { stages: [stage('transform', { steps: [{ set: 'body', value: key }] })] }],
    ['stages[0].when.logs', { stages: [{ ...stage('drop'), when: { logs } }] }],
    ['ordered.key', { ordered: { key } }],
    ['routes.a', { routes: { a: logs }, sinks: [{ ...OUT, routes: ['a', '_default'] }] }],
  ])('is found at %s', async ([path, fields]) => {
    expect(await warningsOf(fields)).toEqual([expect.stringContaining(`streams[0].${path}: request.headers never`)]);
  });
});

describe('shards', () => {
  const batch = stage('batch', { shards: 4 });
  const dedupe = stage('dedupe', { shards: 4 });
  const fedBy = (source, stages) => ({
    sources: [
      { name: 'queue', type: 'nats', spec: { url: 'nats://127.0.0.1', stream: 's' } },
      { name: 'http', type: 'otlp', spec: KEYS },
    ].filter(({ name }) => source.includes(name)),
    streams: [{ name: 'main', source, stages, sinks: [OUT] }],
  });

  test.for([
    ['below a batch', { stages: [stage('batch', {}, 'first'), batch] }, 'the objects of stage "first"'],
    ['below a tail_sample', { stages: [stage('tail_sample', { rate: 1 }), batch] }, 'stage "tail_sample"'],
    ['of a batch in an ordered stream', { ordered: true, stages: [batch] }, 'ordered.partitions'],
    ['of a dedupe in an ordered stream', { ordered: true, stages: [dedupe] }, 'ordered.partitions'],
    ['below a source that fetches', fedBy(['queue'], [batch]), 'the object of the source'],
  ])('%s are ignored, with a warning', async ([, given, where]) => {
    expect(await warningsOf(given)).toEqual([expect.stringMatching(`spec.shards: shards is ignored.*${where}`)]);
  });

  test.for([
    ['below a dedupe, which sends only keys', { stages: [dedupe, batch] }],
    ['of a dedupe below a batch', { stages: [batch, dedupe] }],
    ['of a dedupe below a source that fetches', fedBy(['queue'], [dedupe])],
    ['below sources of both kinds', fedBy(['queue', 'http'], [batch])],
    ['that are not set', { ordered: true, stages: [stage('dedupe'), stage('batch')] }],
  ])('%s have no warning', async ([, given]) => {
    expect(await warningsOf(given)).toEqual([]);
  });
});

describe('routes that each have a sink', () => {
  const routed = (...conditions) =>
    warningsOf({
      routes: Object.fromEntries(conditions.map((condition, i) => [`r${i}`, condition])),
      sinks: conditions.map((_, i) => ({ ...OUT, name: `out${i}`, route: `r${i}` })),
    });

  test.for([
    [{ logs: 'true' }, { traces: 'true' }, { metrics: true }],
    ['true'],
    ["signal == 'logs'", "signal in ['metrics', 'traces'] || attributes.has_attr('a')"],
    ["signal != 'logs'", "!(signal == 'traces' || signal == 'metrics')"],
  ])('leave nothing unrouted when they cover every signal (%#)', async (conditions) => {
    expect(await routed(...conditions)).toEqual([]);
  });

  test.for([
    [{ logs: 'true' }, { traces: 'true' }],
    ["signal == 'logs' && attributes.has_attr('a')", "signal != 'logs'"],
  ])('have a warning when they may not (%#)', async (conditions) => {
    expect(await routed(...conditions)).toEqual([expect.stringContaining('match only _default')]);
  });
});

describe('sampling spans by session', () => {
  const sampling = (spec, when?) => warningsOf({ stages: [{ ...stage('sample', { rate: 0.5, ...spec }), when }] });

  test.for([[{}], [{}, '!is_error'], [{ key: "attributes.get_attr('session.id')" }]])(
    'with %j is a warning, because servers do not know the session',
    async ([spec, when]) => {
      expect(await sampling(spec, when)).toEqual([
        expect.stringMatching(/session\.id.*breaks the traces.*tail_sample/),
      ]);
    },
  );

  test.for([[{ key: "''" }], [{ rate: 1 }], [{}, { logs: 'true' }], [{}, "signal == 'logs'"]])(
    'is not what %j does, so that is no warning',
    async ([spec, when]) => {
      expect(await sampling(spec, when)).toEqual([]);
    },
  );
});

describe('metrics that are made above a sink which takes only deltas', () => {
  const sinks = [{ name: 'vendor', type: 'datadog', spec: { api_key: 'not-a-real-key' } }];
  const made = (temporality) => stage('span_metrics', { temporality });
  const about = async (...stages) => (await warningsOf({ stages, sinks })).filter((line) => /cumulative/.test(line));

  test('are warned of if they are cumulative', async () => {
    expect(await about(made('cumulative'))).toEqual([expect.stringMatching(/give "span_metrics" temporality: delta/)]);
  });

  test('are not if they are deltas, or become deltas on the way', async () => {
    expect([await about(made('delta')), await about(made('cumulative'), stage('aggregate', {}))]).toEqual([[], []]);
  });
});
