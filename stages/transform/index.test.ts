import { expect, test } from 'vitest';
import { ExpressionError } from '../../src/cel/index.ts';
import { condition } from '../../src/component/condition.ts';
import { problemsOf, runStage } from '../../test/support/record-stage.ts';
import { gauge, log, logs, metrics, plainAttributes, span, traces } from '../../test/support/telemetry.ts';
import transform from './index.ts';

const run = (steps, data, options) => runStage(transform, { steps }, data, options);

test('attributes are set, renamed and deleted on every signal, under keys with dots', () => {
  const steps = [
    { set: 'attributes.a.b', value: '[1, 2].map(n, n * 2)' },
    { rename: 'attributes.old', to: 'attributes.new.name' },
    { delete: 'attributes.gone' },
    { delete: 'attributes.missing' },
    { rename: 'attributes.missing', to: 'attributes.kept' },
  ];
  const own = { old: { deep: 1.5 }, gone: 1, kept: true };
  for (const data of [logs([log('', own)]), traces([span('', own)]), metrics([gauge('m', own)])]) {
    expect(run(steps, data).attributes).toEqual([{ 'a.b': [2n, 4n], 'new.name': { deep: 1.5 }, kept: true }]);
  }
});

test('a later step sees what the earlier ones did, in its value and in its condition', () => {
  const steps = [
    { set: 'attributes.n', value: 1 },
    { set: 'resource.attributes.n', value: "attributes.attr('n') + 1" },
    { set: 'body', value: "resource.attributes.get_attr('n')" },
    { set: 'attributes.seen', value: true, when: { logs: "record.body.string_value == '2'" } },
    { rename: 'attributes.seen', to: 'scope.attributes.seen' },
  ];
  const { bodies, items } = run(steps, logs([log('')]));
  expect([bodies, plainAttributes(items[0].scope.attributes)]).toEqual([['2'], { seen: true }]);
});

test('is_error follows what an earlier step did to the record', () => {
  const steps = [
    { rename: 'attributes.level', to: 'severity_text' },
    { set: 'attributes.failed', value: 'is_error' },
    { set: 'severity_text', value: "'INFO'" },
    { set: 'attributes.still', value: true, when: 'is_error' },
  ];
  expect(run(steps, logs([log('', { level: 'error' })])).attributes).toEqual([{ failed: true }]);
});

test('if_absent leaves what is there, and null writes nothing', () => {
  const steps = [
    { set: 'attributes.a', value: "'default'", if_absent: true },
    { set: 'severity_text', value: "'INFO'", if_absent: true },
    { set: 'attributes.b', value: "attributes.attr('missing')" },
  ];
  const { attributes, records } = run(steps, logs([log('', { a: '', b: 1 }, { severity_text: 'WARN' }), log('')]));
  expect(attributes).toEqual([{ a: '', b: 1n }, { a: 'default' }]);
  expect(records.map((record) => record.severity_text)).toEqual(['WARN', 'INFO']);
});

test('keys are removed by pattern, or kept by name', () => {
  const steps = [
    { delete_matching: 'attributes', pattern: '^http\\.request\\.header\\.' },
    { keep: 'resource.attributes', keys: ['service.name'] },
  ];
  const data = logs([log('', { 'http.request.header.cookie': 'x', ok: 1 })], { 'service.name': 'a', host: 'b' });
  const { attributes, resources } = run(steps, data);
  expect([attributes, resources]).toEqual([[{ ok: 1n }], [{ 'service.name': 'a' }]]);
});

test("changing the resource for some records leaves the others' alone", () => {
  const when = condition.parse("attributes.has_attr('team')");
  const data = logs([log('1', { team: 'a' }), log('2'), log('3', { team: 'b' })], { team: 'none' });
  const { bodies, resources, attributes } = run([{ rename: 'attributes.team', to: 'resource.attributes.team' }], data, {
    when,
  });
  expect(bodies).toEqual(['1', '2', '3']);
  expect(resources).toEqual([{ team: 'a' }, { team: 'none' }, { team: 'b' }]);
  expect(attributes).toEqual([{}, {}, {}]);
});

test('a field is set on the signals that have it', () => {
  const steps = [{ set: 'name', value: "'renamed'" }];
  expect(run(steps, traces([span('a')])).records[0].name).toBe('renamed');
  expect(run(steps, metrics([gauge('a')])).items[0].metric.name).toBe('renamed');
  expect(run(steps, logs([log('a')])).unchanged).toBe(true);
});

test("a span's name and status can be rewritten", () => {
  const steps = [
    { set: 'name', value: "span.name.replace_pattern('/[0-9]+', '/{id}')" },
    { set: 'span.status.code', value: 2 },
    { delete: 'status.message' },
  ];
  const [record] = run(steps, traces([span('GET /users/17', {}, { status: { message: 'x' } })])).records;
  expect([record.name, record.status]).toEqual(['GET /users/{id}', { code: 2 }]);
});

test('ids are taken as hexadecimal text, and times as timestamps or RFC 3339 text', () => {
  const steps = [
    { rename: 'attributes.span', to: 'span_id' },
    { rename: 'attributes.at', to: 'time_unix_nano' },
    { set: 'observed_time_unix_nano', value: "timestamp('1970-01-01T00:00:02Z')" },
  ];
  expect(
    run(steps, logs([log('', { span: '01020304050607FF', at: '1970-01-01T01:00:01.000000005+01:00' })])).records,
  ).toEqual([
    {
      body: { string_value: '' },
      span_id: Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 255),
      time_unix_nano: 1_000_000_005n,
      observed_time_unix_nano: 2_000_000_000n,
    },
  ]);
});

test('a day that no calendar has is not a time', () => {
  const steps = [{ rename: 'attributes.at', to: 'time_unix_nano' }];
  expect(() => run(steps, logs([log('', { at: '2026-02-30T00:00:00Z' })]))).toThrow(ExpressionError);
});

test('an attribute named __proto__ is just an attribute', () => {
  const steps = [
    { set: 'attributes.__proto__', value: "'x'" },
    { set: 'attributes.constructor', value: "attributes.get_attr('__proto__')", if_absent: true },
  ];
  expect(Object.entries(run(steps, logs([log('')])).attributes[0])).toEqual([
    ['__proto__', 'x'],
    ['constructor', 'x'],
  ]);
});

test('a failing step rejects by its number, or is skipped whole and counted', () => {
  const steps = [
    { set: 'attributes.ratio', value: "1 / attributes.attr('n')" },
    { rename: 'attributes.id', to: 'trace_id' },
    { set: 'attributes.done', value: true },
  ];
  const data = logs([log('', { n: 1, id: 'abcd' }), log('', { n: 0 })]);
  expect(() => run(steps, data)).toThrow(ExpressionError);
  expect(() => run(steps.slice(1), data)).toThrow('step 1: trace_id cannot take this string value');
  const { attributes, counted } = runStage(transform, { steps, on_error: 'skip' }, data);
  expect(attributes).toEqual([
    { n: 1n, id: 'abcd', ratio: 1n, done: true },
    { n: 0n, done: true },
  ]);
  expect(counted).toEqual({ 'note:step_skipped': 2 });
});

test.each([
  [
    { set: 'severityText', value: "'x'" },
    'steps.0.set: "severityText" cannot be changed; did you mean "severity_text"?',
  ],
  [{ delete: 'attributes["a.b"]' }, 'write attributes.a.b'],
  [{ delete: 'attributes' }, 'write attributes.KEY'],
  [{ delete: 'request.ip' }, '"request.ip" cannot be changed'],
  [{ delete: '__proto__' }, '"__proto__" cannot be changed'],
  [{ set: 'severity_number', value: "'high'" }, 'steps.0.value: severity_number takes int or uint, and this is string'],
  [{ rename: 'severity_number', to: 'severity_text' }, 'steps.0.to: severity_text takes string, and this is int'],
  [{ set: 'body', value: 'span.name' }, 'steps.0.value: no signal has both'],
  [{ set: 'body', value: 1, when: { traces: 'true' } }, 'steps.0.when: this step works on logs, not on traces'],
  [{ set: 'body', value: 'eu-west' }, `for a constant string write "'eu-west'"`],
  [{ set: 'body', value: '1.2.3' }, `for a constant string write "'1.2.3'"`],
  [{ set: 'body', value: 'https://api.example/v1' }, 'for a constant string write'],
  [{ set: 'body', value: '2030-01-31' }, 'this is a subtraction'],
  [{ set: 'body', value: 'record.bdy' }, "steps.0.value: LogRecord has no field 'bdy'"],
  [{ set: 'body' }, 'steps.0.set: set needs `value`'],
  [{ set: 'body', value: 1, delete: 'body' }, 'steps.0.delete: a step does one thing'],
  [{ delete: 'body', if_absent: true }, 'steps.0.if_absent: if_absent does not go with delete'],
  [{ rename: 'attributes.a', to: 'span.attributes.a' }, 'steps.0.to: rename and to are the same'],
  [{ keep: 'resource', keys: [] }, 'did you mean "resource.attributes"?'],
  [{ delete_matching: 'attributes', pattern: '(' }, 'steps.0.pattern: invalid regular expression'],
  [{}, 'steps.0: a step needs one of set, delete'],
])('the step %j does not load', (step, problem) => {
  expect(problemsOf(transform, { steps: [step] })).toContain(problem);
});
