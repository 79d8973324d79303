import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { condition } from '../../src/component/condition.ts';
import { thresholdOf, thresholdText } from '../../src/otlp/sampling/threshold.ts';
import { problemsOf, runStage } from '../../test/support/record-stage.ts';
import { gauge, log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';
import sample from './index.ts';

const id = (randomness) => new Uint8Array(Buffer.from(randomness.padEnd(14, '0').padStart(32, '1'), 'hex'));
const traced = (randomness, trace_state = '') => span(randomness, {}, { trace_id: id(randomness), trace_state });
const sessions = Array.from({ length: 1000 }, (_, n) => `session-${n}`);
const sessionSpans = (trace_state = '') =>
  traces(sessions.map((name) => span(name, { 'session.id': name }, { trace_state })));
const states = ({ records }) => records.map((record) => record.trace_state);

test.each([
  [1, '0'],
  [0.5, '8'],
  [1 / 3, 'aaab'],
  [0.25, 'c'],
  [0.1, 'e666'],
  [0.01, 'fd70a'],
  [0.001, 'ffbe77'],
  [1e-30, 'ffffffffffffff'],
])('the rate %d has the threshold %s', (rate, text) => {
  expect(thresholdText(thresholdOf(rate))).toBe(text);
});

test('a trace is kept when its randomness reaches the threshold, on spans and on log records', () => {
  const ids = ['bfffffffffffff', 'c0'];
  const spans = runStage(sample, { rate: 0.25 }, traces(ids.map((one) => traced(one))));
  expect(spans.records).toMatchObject([{ name: 'c0', trace_state: 'ot=th:c' }]);
  expect(spans.counted).toEqual({ 'drop:sampled_out': 1 });
  const records = runStage(sample, { rate: 0.25 }, logs(ids.map((one) => log(one, {}, { trace_id: id(one) }))));
  expect([records.bodies, records.attributes]).toEqual([['c0'], [{ 'sampling.threshold': 'c' }]]);
});

test('an explicit randomness decides, a threshold only rises, and the rest of the trace state stays', () => {
  const data = traces([
    traced('00', 'vendor=a, ot=x:y;rv:f0000000000000;th:8'),
    traced('ff', 'ot=rv:10000000000000'),
    traced('ff', 'ot=th:f'),
    traced('d0', 'ot=th:f'),
    traced('ff', 'ot=th:nonsense'),
  ]);
  expect(states(runStage(sample, { rate: 0.25 }, data))).toEqual([
    'ot=th:c;x:y;rv:f0000000000000,vendor=a',
    'ot=th:f',
    'ot=th:c',
    'ot=th:c',
  ]);
});

test('a session gets the same decision on every signal, from the record or its resource', () => {
  const expected = sessions.filter((name) => createHash('sha256').update(name).digest('hex').slice(-14) >= 'e666');
  const byResource = {
    resource_logs: sessions.flatMap((name) => logs([log(name)], { 'session.id': name }).resource_logs),
  };
  const points = metrics(sessions.map((name) => gauge(name, { 'session.id': name })));
  const when = condition.parse({ metrics: 'true' });
  expect(Math.abs(expected.length - 100)).toBeLessThan(30);
  expect(runStage(sample, { rate: 0.1 }, sessionSpans()).records.map(({ name }) => name)).toEqual(expected);
  expect(runStage(sample, { rate: 0.1 }, byResource).bodies).toEqual(expected);
  expect(runStage(sample, { rate: 0.1 }, points, { when }).attributes).toEqual(
    expected.map((name) => ({ 'session.id': name })),
  );
});

test('sampling sessions after traces multiplies the probabilities, and leaves a consistent mark', () => {
  const marks = states(runStage(sample, { rate: 0.5 }, sessionSpans('ot=th:8')));
  expect(marks.length).toBeGreaterThan(450);
  for (const mark of marks) expect(mark).toMatch(/^ot=th:c;rv:[c-f][0-9a-f]{13}$/);
});

test('a session is kept whole where records have a randomness of their own, and no threshold contradicts it', () => {
  const names = ({ records }) => records.map(({ name }) => name);
  const spans = runStage(sample, { rate: 0.5 }, sessionSpans('ot=th:4;rv:50000000000000,vendor=a'));
  expect(names(spans)).toEqual(names(runStage(sample, { rate: 0.5 }, sessionSpans())));
  expect(new Set(states(spans))).toEqual(new Set(['ot=rv:50000000000000,vendor=a']));
  const own = { 'session.id': names(spans)[0], 'sampling.randomness': '50000000000000' };
  const marked = logs([log('', { ...own, 'sampling.threshold': '4' })]);
  expect(runStage(sample, { rate: 0.5 }, marked).attributes).toEqual([own]);
});

test('sampling sessions twice is the same as once at the lower rate', () => {
  const once = runStage(sample, { rate: 0.1 }, sessionSpans());
  const twice = runStage(sample, { rate: 0.1 }, runStage(sample, { rate: 0.5 }, sessionSpans()).payload);
  expect(twice.records).toEqual(once.records);
});

test('a key of its own is the same as a number and as text', () => {
  const kept = (convert) => {
    const data = logs(sessions.slice(0, 50).map((name, n) => log(name, { user: convert(n) })));
    return runStage(sample, { rate: 0.5, key: "attributes.attr('user')" }, data).bodies;
  };
  expect(kept(String)).toEqual(kept(Number));
  expect(kept(String).length).toBeLessThan(40);
});

test.each([
  ['trace_id', ['bare'], { 'drop:sampled_out': 1, 'note:missing_key': 1 }],
  ['keep', ['traced', 'bare'], { 'note:missing_key': 2 }],
  ['drop', [], { 'drop:missing_key': 2 }],
])('on_missing_key: %s keeps %j', (on_missing_key, bodies, counted) => {
  const data = logs([log('traced', {}, { trace_id: id('00') }), log('bare', {}, { trace_id: new Uint8Array(16) })]);
  const result = runStage(sample, { rate: 0.5, key: "attributes.get_attr('user')", on_missing_key }, data);
  expect([result.bodies, result.counted]).toEqual([bodies, counted]);
});

test('metrics are left alone unless the condition names them', () => {
  const data = metrics([gauge('m', { 'session.id': 'a' })]);
  expect(runStage(sample, { rate: 0 }, data).unchanged).toBe(true);
  expect(runStage(sample, { rate: 0 }, data, { when: condition.parse('true') }).unchanged).toBe(true);
});

test('a rate of 1 changes nothing, 0 keeps nothing, and a percentage does not load', () => {
  expect(runStage(sample, { rate: 1 }, traces([traced('00')])).unchanged).toBe(true);
  expect(runStage(sample, { rate: 0 }, traces([traced('ffffffffffffff')])).records).toEqual([]);
  expect(problemsOf(sample, { rate: 10 })).toContain('such as 0.1');
});
