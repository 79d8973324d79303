import { describe, expect, test } from 'vitest';
import { errorsOf, loadTopology } from '../../test/support/pipeline.ts';
import { formatProblem } from './problem.ts';

const OUT = { name: 'out', type: 'capture' };
const KEYS = { keys: [{ name: 'app', key: 'secret' }] };
const noop = (name, from?) => ({ name, type: 'noop', from });
const batch = (spec = {}) => ({ name: 'batch', type: 'batch', spec });
const stream = (fields) => ({ spec: KEYS, sinks: [OUT], ...fields });
const messages = async (topology, severity) =>
  (await loadTopology(topology)).problems
    .filter((problem) => problem.severity === severity)
    .map(({ path, message }) => `${path}: ${message}`);

test('every problem is reported at once, each with its file, line and path', async () => {
  const text = `sources:
  - name: in
    type: otlp
    spec: { delivery_timeot: 2s, retry_after: 2 }
streams:
  - name: web
    source: inn
    stages:
      - name: a
        type: cel_fliter
      - name: b
        type: cel_filter
        form: a
        spec:
          logs: record.severity_txt == 'x'
    sinks:
      - { name: out, type: otlp, spec: { url: "\${env:BACKEND}" } }
`;
  expect(await errorsOf(text)).toEqual([
    'weir.yaml:4:13: error: sources[0].spec.delivery_timeot: unknown field "delivery_timeot"; did you mean "delivery_timeout"?',
    'weir.yaml:4:34: error: sources[0].spec.retry_after: "2" is not a duration; write one such as 200ms, 1.5s or 1m30s',
    'weir.yaml:7:5: error: streams[0].source: unknown source "inn"; did you mean "in"?',
    'weir.yaml:10:9: error: streams[0].stages[0].type: unknown stage type "cel_fliter"; did you mean "cel_filter"?',
    'weir.yaml:13:9: error: streams[0].stages[1].form: unknown field "form"; did you mean "from"?',
    expect.stringMatching(/^weir.yaml:15:11: error: streams\[0\].stages\[1\].spec.logs: .*severity_txt.*severity_text/),
    'weir.yaml:17:42: error: streams[0].sinks[0].spec.url: the variable BACKEND is not set',
  ]);
});

test("a stream's field at the top of the file is told where it belongs", async () => {
  expect(await errorsOf('sources: [{ name: in, type: otlp }]\nsinks: [{ name: out, type: debug }]\n')).toEqual([
    'weir.yaml:2:1: error: sinks: belongs in a stream, as in streams: [{ name: main, source: NAME, sinks: … }]',
  ]);
});

test.each([
  [
    'an unknown parent',
    { stages: [noop('first'), noop('b', 'frist')], sinks: [OUT, { ...OUT, name: 'o', from: 'first' }] },
    /unknown parent "frist"; did you mean "first"/,
  ],
  ['a sink as a parent', { sinks: [OUT, { ...OUT, name: 'next', from: 'out' }] }, /"out" is a sink/],
  ['a cycle', { stages: [noop('a', 'b'), noop('b', 'a')] }, /cycle: a → b → a/],
  ['a duplicate name', { stages: [noop('out')] }, /sinks\[0\].name: duplicate name "out"/],
  ['a stage that leads to no sink', { stages: [noop('a'), noop('b', 'otlp-in')] }, /stage "a" leads to no sink/],
  ['a stream without sinks', { sinks: [] }, /sinks: needs at least one/],
  [
    'an unknown route',
    { routes: { errors: 'true' }, sinks: [{ ...OUT, route: 'error' }] },
    /unknown route "error"; did you mean "errors"/,
  ],
  ['route beside routes', { routes: { a: 'true' }, sinks: [{ ...OUT, route: 'a', routes: ['a'] }] }, /not both/],
  ['a route named _default', { routes: { _default: 'true' } }, /built in/],
  [
    'an unknown destination',
    { destinations: [{ name: 'vendor', type: 'capture' }], sinks: [{ name: 'o', destination: 'vendr' }] },
    /did you mean "vendor"/,
  ],
  ['a sink with no type', { sinks: [{ name: 'o' }] }, /needs a type, or a destination/],
  ['a type named like a property of objects', { sinks: [{ name: 'o', type: 'constructor' }] }, /unknown sink type/],
  ['a syntax error in CEL', { filter: { logs: 'record.body ==' } }, /filter.logs: /],
  ['a bad regular expression', { filter: "scope.name.matches('(')" }, /filter: .*(regular expression|pattern)/],
  ["one signal's variable in a condition for all", { filter: 'record.flags == 1u' }, /\{ logs: … \}/],
  [
    'a misspelt signal in a condition',
    { filter: { log: 'true', traces: 'true' } },
    /filter.log: unknown field "log"; did you mean "logs"/,
  ],
  ['when on a stage of whole events', { stages: [{ ...batch(), when: 'true' }] }, /takes no when/],
  ['a wrong choice', { stages: [batch({ on_reject: 'isolated' })] }, /must be all or isolate; did you mean "isolate"/],
  ['neither a choice nor a number', { stages: [batch({ shards: 'Auto' })] }, /a number or auto; did you mean "auto"/],
  [
    'neither a choice nor an object',
    { stages: [{ name: 'r', type: 'redact', spec: { patterns: ['sk_live_.+'] } }] },
    /patterns\[0\]: must be email, credit_card, ip, jwt, credentials or an object/,
  ],
  [
    'a backspace in a pattern',
    { stages: [{ name: 'r', type: 'redact', spec: { patterns: [{ regex: '\bsk_live_.+' }] } }] },
    /patterns\[0\].regex: .*is a backspace/,
  ],
  [
    'a backspace in a glob',
    { stages: [{ name: 'r', type: 'redact', spec: { keys: ['\btoken'] } }] },
    /keys\[0\]: a glob has only/,
  ],
  ['a wrong type', { stages: [batch({ max_records: 'many' })] }, /max_records: must be a number/],
  ['a wrong size', { stages: [batch({ max_bytes: '1 meg' })] }, /"1 meg" is not a size/],
  [
    'request in a stage below a batch',
    { stages: [batch(), { name: 'f', type: 'cel_filter', spec: { logs: "request.ip != ''" } }] },
    /stages\[1\].spec.logs: request is not available below/,
  ],
  [
    'request in a when below a batch',
    { stages: [batch(), { name: 'd', type: 'drop', when: "request.ip != ''" }] },
    /when: request is not available/,
  ],
  [
    "request in a sample's key below a batch",
    { stages: [batch(), { name: 's', type: 'sample', spec: { rate: 1, key: 'request.ip' } }] },
    /spec.key: request is not available/,
  ],
  [
    "request in a step's when below a batch",
    {
      stages: [
        batch(),
        { name: 't', type: 'transform', spec: { steps: [{ delete: 'body', when: "request.ip != ''" }] } },
      ],
    },
    /steps\[0\].when: request is not available/,
  ],
  [
    'request in a route below a batch',
    { stages: [batch()], routes: { a: "request.ip != ''" }, sinks: [{ ...OUT, route: '_default' }] },
    /route "a" reads request/,
  ],
  ['a reference to the admin token', { filter: "'${env:WEIR_ADMIN_TOKEN}' == ''" }, /cannot refer to WEIR_ADMIN_TOKEN/],
  ['a name that no URL can hold', { sinks: [{ ...OUT, name: '..' }] }, /sinks\[0\].name: a name cannot be \. or \.\./],
  ['a source under /admin', { spec: { ...KEYS, path: '/admin' } }, /collides with Weir's own/],
  ['the same secret twice', { spec: { keys: [...KEYS.keys, ...KEYS.keys] } }, /keys\[1\].key: this is the same secret/],
  [
    'an origin with a path',
    { spec: { cors: { origins: ['https://a.example/app'] } } },
    /origins\[0\]: .* is not an origin/,
  ],
  ['half a rate limit', { spec: { rate_limit: { per: 'ip', requests: 5 } } }, /set requests and window/],
])('%s is the one error', async (_, fields, expected) => {
  expect(await messages(stream(fields), 'error')).toEqual([expect.stringMatching(expected)]);
});

test('sources whose paths collide are named', async () => {
  const sources = [
    { name: 'a', type: 'otlp', spec: { path: '/x' } },
    { name: 'b', type: 'otlp', spec: { path: 'x/' } },
  ];
  expect(await messages({ sources, streams: [] }, 'error')).toEqual([
    expect.stringMatching(/sources\[1\].*\/x\/v1\/logs collides with source "a"/),
  ]);
});

test('nats sources share a durable only when they share its subject', async () => {
  const errors = (...specs) => {
    const spec = { url: 'nats://127.0.0.1', stream: 'telemetry', durable: 'shared', subject: 'telemetry.logs' };
    const sources = [{}, ...specs].map((own, i) => ({ name: `s${i}`, type: 'nats', spec: { ...spec, ...own } }));
    return messages({ sources, streams: [] }, 'error');
  };
  const subject = 'telemetry.traces';
  expect(await errors({}, { subject, durable: 'own' }, { subject, stream: 'other' })).toEqual([]);
  expect(await errors({ subject })).toEqual([
    expect.stringMatching(/sources\[1\].spec.durable: source "s0" has the same/),
  ]);
});

test('hold times are added up along each way to a sink', async () => {
  const delay = (name, time, from?) => ({ name, type: 'delay', from, spec: { delay: time } });
  const sinks = [
    { ...OUT, from: 'long' },
    { ...OUT, name: 'quick', from: 'short' },
  ];
  const fields = { stages: [batch({ timeout: '5s' }), delay('long', '3s'), delay('short', '2999ms', 'batch')], sinks };
  expect(await messages(stream(fields), 'error')).toEqual([
    expect.stringMatching(
      /sink "out".* 8s by "batch" \(5s\) and "long" \(3s\).*delivery_timeout of source "otlp-in" \(8s\)/,
    ),
  ]);
  expect(await messages(stream({ ...fields, spec: { delivery_timeout: '0.25m' } }), 'error')).toEqual([]);
});

describe('warnings', () => {
  const check = { name: 'check', type: 'cel_validator', spec: { logs: 'true', on_mismatch: 'reject' } };
  const nats = {
    name: 'n',
    type: 'nats',
    spec: { url: 'nats://127.0.0.1', stream: 's', subject: { logs: "'s.' + attributes.get_attr('team')" } },
  };

  test.each([
    [{ stages: [batch(), check] }, /this validator can reject a whole batch/],
    [{ stages: [check, batch()], sinks: [nats] }, /can reject a whole batch/],
    [{ sinks: [nats] }, /no validator checks/],
    [{ routes: { a: { logs: 'true' } }, sinks: [{ ...OUT, route: 'a' }] }, /no sink would take/],
    [{ routes: { a: 'true' } }, /nothing uses route "a"/],
    [{ spec: {} }, /open to anyone/],
    [
      { stages: [noop('a')], sinks: [OUT, { ...OUT, name: 'raw', from: 'otlp-in' }] },
      /"raw" sets from and "out" does not/,
    ],
  ])('%j has one, and still loads', async (fields, expected) => {
    expect(await messages(stream(fields), 'warning')).toEqual([expect.stringMatching(expected)]);
    expect((await loadTopology(stream(fields))).topology).toBeDefined();
  });

  test('a careful topology has none', async () => {
    expect(
      (await loadTopology(stream({ stages: [check, batch({ on_reject: 'isolate' })], sinks: [nats] }))).problems,
    ).toEqual([]);
  });
});

describe('variables', () => {
  const specOf = async (spec, env) =>
    (await loadTopology(stream({ stages: [batch(spec)] }), env)).topology.streams[0].nodes[0].spec;

  test('one can give a number, and a default stands in for one that is unset or empty', async () => {
    const spec = { max_records: '${env:N}', timeout: '${env:UNSET:-1s}', max_bytes: '${env:EMPTY:-1}KiB' };
    expect(await specOf(spec, { N: '7', EMPTY: '' })).toMatchObject({ max_records: 7, timeout: 1000, max_bytes: 1024 });
  });

  test('one can give a number where a word would also do', async () => {
    expect(await specOf({ shards: '${env:N}' }, { N: '4' })).toMatchObject({ shards: 4 });
  });

  test.each(['${TOKEN}', '${TOKEN:-a}', '${ENV:TOKEN}', '${ env:TOKEN }', '${env.TOKEN}', '${env:TOKEN'])(
    '%s is warned about, because it reads none',
    async (key) => {
      expect(await messages(stream({ spec: { keys: [{ name: 'app', key }] } }), 'warning')).toEqual([
        'sources[0].spec.keys[0].key: this is taken as plain text; to read the variable TOKEN, write ${env:TOKEN}',
      ]);
    },
  );

  test("a pattern's group and an escaped reference are not taken for one", async () => {
    const filter = "signal.replace_pattern('(?P<ID>.)', '${ID}') == '$${env:N}'";
    expect((await loadTopology(stream({ filter }))).problems).toEqual([]);
  });

  test('a doubled dollar keeps the text as it is', async () => {
    expect((await specOf({ key: "'$${env:N}'" }, {})).key.source).toBe("'${env:N}'");
  });

  test('no problem shows a resolved value, or a piece of one', async () => {
    const fields = { stages: [batch({ timeout: '${env:A}', on_reject: '${env:A}', key: '${env:B}' })] };
    const { problems } = await loadTopology(stream(fields), { A: 'zq', B: 'hunter2 + swordfish' });
    expect(problems).toHaveLength(3);
    expect(problems.map(formatProblem).join()).not.toMatch(/zq|hunter2|swordfish/);
  });
});

describe('files as people save them', () => {
  const YAML =
    'x-out: &out { type: capture }\nsources:\n- name: in\n  type: otlp\n  spec:\nstreams:\n- name: s\n  source: in\n  stages:\n  sinks: [{ name: out, <<: *out }]\n';
  const JSONC = `// A topology
{
\t"sources": [{ "name": "in", "type": "otlp", "spec": { "cors": { "origins": ["https://*.a.example"] } } }], /* it's
\tone */
\t"streams": [{ "name": "s", "source": "in", "sinks": [{ "name": "out", "type": "capture" },] }], // done
}`;

  test.each([
    ['YAML with anchors and empty fields', YAML],
    ['YAML with a BOM and CRLF', `\uFEFF---\n${YAML}`.replaceAll('\n', '\r\n')],
    ['JSON with comments, tabs and trailing commas', JSONC],
    ['the same with a BOM and CRLF', `\uFEFF${JSONC.replaceAll('\n', '\r\n')}`],
  ])('%s loads', async (_, text) => {
    expect((await loadTopology(text)).topology?.streams[0].nodes.map(({ id }) => id)).toEqual(['s/out']);
  });

  test('digits that no number would give back stay as they were typed', async () => {
    const keys = '[{ name: 007, key: 12345678901234567890123, attributes: { tenant: 0042, shard: 42 } }]';
    const { topology } = await loadTopology(`sources: [{ name: in, type: otlp, spec: { keys: ${keys} } }]`);
    expect(topology?.sources[0].spec.keys).toMatchObject([
      { name: '007', key: '12345678901234567890123', attributes: { tenant: '0042', shard: 42 } },
    ]);
  });

  test('a number with a point is a double where a step sets it, and keeps its spelling in a header', async () => {
    const { topology } = await loadTopology(`sources: [{ name: in, type: otlp }]
streams:
- name: s
  source: in
  stages:
  - { name: t, type: transform, spec: { steps: [{ set: body, value: 1.0 }, { set: body, value: -1e3 }, { set: body, value: 1 }] } }
  - { name: all, type: sample, spec: { rate: 1.0 } }
  sinks: [{ name: out, type: otlp, spec: { url: "https://a.example", headers: { x-api-version: 2.10 } } }]`);
    const [transform, sample, sink] = topology.streams[0].nodes.map(({ spec }) => spec);
    expect(transform.steps.map(({ value }) => value.type)).toEqual(['double', 'double', 'int']);
    expect([sample.rate, sink.headers]).toEqual([1, { 'x-api-version': '2.10' }]);
  });

  test.each([
    ['', /1:1: .*a topology is an object/],
    ['sources: []\nsources: []', /2:1: .*unique/],
    ['streams:\n- filter: !has(scope.name)', /2:11: .*in quotes/],
    ['sources: [{ spec: { path: ${env:P} } }]', /in quotes/],
    [JSONC.replace('"otlp"', '"otpl"'), /3:30: .*did you mean "otlp"/],
    [`# ${'x'.repeat(600_000)}`, /at most 512KiB/],
    ['sources: &a [*a]', /1:\d+/],
    ['sources:\n- spec: { cors: { origins: [*.a.example] } }', /^\S+:2:29: .*in quotes$/],
    ['sources:\n- spec:\n    origins: *', /^\S+:3:14: .*in quotes$/],
    ['streams:\n- filter: signal == "logs" ? true : false', /2:11: .*in quotes/],
    ['sources:\n- spec: { cors: { origins: https://a.example, https://b.example } }', /^\S+:2:47: .*a list in \[ \]/],
    ["streams:\n- filter: { logs: attributes.exists(a, a.key == 'x') }", /^\S+:2:40: .*holds a comma in quotes/],
    ['sources:\n- spec: { max_body_bytes:1MB }', /^\S+:2:11: .*a space after a colon/],
    ['streams:\n- spec: { pattern: "\\d+" }', /2:21: .*write two backslashes/],
    ["streams:\n- filter: 'logs' == signal", /2:18: .*whole value in double quotes/],
    ["streams:\n- filter: { logs: signal in ['logs'] }", /2:29: .*whole value in double quotes/],
    ['sources:\n- name:\u00a0in\n  type: otlp', /2:3: .*no-break space/],
    ['sources: [{ type: otlp }]\nstreams: [{ name: s, source: in }]', /unknown source "in"; there is none/],
  ])('a broken file says where and why (%#)', async (text, expected) => {
    expect((await errorsOf(text)).join('\n')).toMatch(expected);
  });
});
