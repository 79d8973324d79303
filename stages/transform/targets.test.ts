import { describe, expect, test } from 'vitest';
import { Malformed, TooLarge } from '../../src/otlp/limits.ts';
import { problemsOf, runStage } from '../../test/support/record-stage.ts';
import { attributes, log, logs, metrics, plainAttributes, span, traces } from '../../test/support/telemetry.ts';
import transform from './index.ts';

const run = (steps, data) => runStage(transform, { steps }, data);

describe('a member of the body', () => {
  test.each([
    [{ set: 'body.user.plan', value: "'gold'" }, { user: { id: 'a' } }, { user: { id: 'a', plan: 'gold' } }],
    [{ set: 'body.a.b', value: 'true' }, {}, { a: { b: true } }],
    [{ set: 'body.a.b', value: 'true' }, { 'a.b': false }, { 'a.b': true }],
    [{ set: 'body.a', value: 'true', if_absent: true }, { a: false }, { a: false }],
    [{ delete: 'record.body.a.b.c' }, { 'a.b': { c: 'x', d: 'y' } }, { 'a.b': { d: 'y' } }],
    [{ rename: 'body.a.b', to: 'body.c' }, { a: { b: 'x' } }, { a: {}, c: 'x' }],
    [{ rename: 'body.msg', to: 'body' }, { msg: { msg: 'x' } }, { msg: 'x' }],
    [{ rename: 'body', to: 'body.text' }, 'x', { text: 'x' }],
    [
      { rename: 'body.a.b', to: 'body.a.b.c' },
      { a: 'x', 'a.b': 'y' },
      { a: 'x', 'a.b': 'y' },
    ],
  ])('%j turns %j into %j', (step, before, after) => {
    expect(run([step], logs([log(before)])).bodies).toEqual([after]);
  });

  test('is passed over where the body cannot have it, and nothing is lost', () => {
    const steps = [{ set: 'body.a.b', value: '1' }, { delete: 'body.a.b' }, { rename: 'attributes.x', to: 'body.a.b' }];
    expect(run(steps, logs(['text', [1], { a: 1 }].map((body) => log(body, { x: 1 })))).unchanged).toBe(true);
  });

  test('cannot be put deeper than values may nest', () => {
    const deep = Array.from({ length: 30 }).reduce((inner) => [inner], 1);
    expect(() => run([{ rename: 'attributes.x', to: 'body.a.b' }], logs([log({}, { x: deep })]))).toThrow(Malformed);
  });
});

describe("the events' attributes", () => {
  const withEvents = (...lists) =>
    span('pay', { own: 1 }, { events: lists.map((own) => ({ name: 'e', attributes: attributes(own) })) });

  test('change on every event, step after step', () => {
    const steps = [
      { set: 'events.attributes.in', value: 'span.name', if_absent: true },
      { rename: 'events.attributes.a.b', to: 'events.attributes.c' },
      { delete: 'events.attributes.gone' },
      { delete_matching: 'events.attributes', pattern: '^x' },
      { truncate: 'events.attributes', length: 3 },
    ];
    const { records, attributes } = run(
      steps,
      traces([withEvents({ 'a.b': 'abcd', gone: 1 }, { in: 'own', x1: 1 }), withEvents()]),
    );
    expect(records.map(({ events = [] }) => events.map((event) => plainAttributes(event.attributes)))).toEqual([
      [{ in: 'pay', c: 'abc' }, { in: 'own' }],
      [],
    ]);
    expect(attributes).toEqual([{ own: 1n }, { own: 1n }]);
  });

  test('cannot be made larger than a payload', () => {
    const data = traces([{ ...withEvents(...Array(1000).fill({})), name: 'x'.repeat(1 << 20) }]);
    expect(() => run([{ set: 'events.attributes.a', value: 'span.name' }], data)).toThrow(TooLarge);
  });

  test('cannot be renamed out of their event', () => {
    expect(problemsOf(transform, { steps: [{ rename: 'events.attributes.a', to: 'attributes.a' }] })).toContain(
      'within',
    );
  });
});

test('the value of a gauge or a sum changes in its type, and a histogram is passed over', () => {
  const data = metrics([
    { name: 'g', gauge: { data_points: [{ as_int: 1500n }] } },
    { name: 's', sum: { data_points: [{ as_double: 2.5 }] } },
    { name: 'h', histogram: { data_points: [{ count: 1n }] } },
  ]);
  const values = (steps) => run(steps, data).records.map(({ as_int, as_double }) => [as_int, as_double]);
  const none = [undefined, undefined];
  const scaled = '(double(datapoint.as_int) + datapoint.as_double) / 1000.0';
  expect(values([{ set: 'datapoint.value', value: scaled }])).toEqual([[undefined, 1.5], [undefined, 0.0025], none]);
  expect(values([{ set: 'datapoint.value', value: '0' }])).toEqual([[0n, undefined], [0n, undefined], none]);
  expect(run([{ rename: 'datapoint.value', to: 'attributes.v' }], data).attributes).toEqual([
    { v: 1500n },
    { v: 2.5 },
    {},
  ]);
  expect(problemsOf(transform, { steps: [{ set: 'datapoint.value', value: "'1'" }] })).toContain('takes int or');
});

test('truncate cuts strings at a character, at any depth, and nothing else', () => {
  const steps = [{ truncate: 'attributes', length: 3 }];
  const others = { short: 'éé🙂', number: 123456789n, bytes: Uint8Array.of(1, 2, 3, 4) };
  const own = { text: 'a🙂é🙂b', nested: { 'long key': ['abcdef', 1.5] }, ...others };
  expect(run(steps, logs([log('abcdef', own)]))).toMatchObject({
    bodies: ['abcdef'],
    attributes: [{ text: 'a🙂é', nested: { 'long key': ['abc', 1.5] }, ...others }],
  });
  expect(run(steps, logs([log('', others)])).unchanged).toBe(true);
  expect(problemsOf(transform, { steps: [{ truncate: 'attributes' }] })).toContain('truncate needs `length`');
});

test.each([1772366400, 1772366400000, '1772366400', '2026-03-01 13:00:00+0100'])(
  'a time of %j and a level are renamed into their fields as the http source reads them',
  (time) => {
    const steps = [
      { rename: 'attributes.time', to: 'time_unix_nano' },
      { rename: 'attributes.level', to: 'severity_text' },
      { rename: 'attributes.word', to: 'severity_number' },
    ];
    expect(run(steps, logs([log('', { time, level: 50, word: 'Error' })])).records).toMatchObject([
      { time_unix_nano: 1772366400000000000n, severity_text: 'error', severity_number: 17 },
    ]);
  },
);
