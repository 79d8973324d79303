import { expect, test } from 'vitest';
import { Malformed, TooLarge } from '../../src/otlp/limits.ts';
import { problemsOf, runStage } from '../../test/support/record-stage.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import parse from './index.ts';

const run = (spec, body, attributes) => runStage(parse, spec, logs([log(body, attributes)]));
const JSON_FORMAT = { format: 'json' };

test('JSON members become attributes of their own types, and the body stays', () => {
  const body =
    '\ufeff {"s":"é\\n","id":9007199254740993,"d":1.0,"n":null,"o":{"k":1,"k":[false]},"huge":18446744073709551615,"s2":"\\ud800"}\r\n';
  const { attributes, bodies } = run(JSON_FORMAT, body, { s: 'old', own: 1 });
  expect(bodies).toEqual([body]);
  expect(attributes).toEqual([
    {
      s: 'é\n',
      own: 1n,
      id: 9007199254740993n,
      d: 1,
      n: null,
      o: { k: [false] },
      huge: '18446744073709551615',
      s2: '\ufffd',
    },
  ]);
});

test('each body is read by itself, whatever came before it', () => {
  const bodies = ['{"a":{"k":1,"k":2},"b":', `{"a":"${'x'.repeat(999)}"}`, '{"k":1,"k":2}', '{"k":-3}'];
  const { attributes } = runStage(parse, JSON_FORMAT, logs(bodies.map((body) => log(body))));
  expect(attributes).toEqual([{}, { a: 'x'.repeat(999) }, { k: 2n }, { k: -3n }]);
});

test('a key named __proto__ is just an attribute', () => {
  const [{ attributes }] = run(JSON_FORMAT, '{"__proto__":{"admin":true}}').records;
  expect(attributes.map(({ key }) => key)).toEqual(['__proto__']);
});

test('a body that is a map already is taken as it is', () => {
  expect(run(JSON_FORMAT, { a: [1], b: 'x' }).attributes).toEqual([{ a: [1n], b: 'x' }]);
});

test('keys can take a prefix, and yield to the attributes that are there', () => {
  const { attributes } = run({ ...JSON_FORMAT, prefix: 'app.', if_absent: true }, '{"a":1,"b":2}', { 'app.a': 0 });
  expect(attributes).toEqual([{ 'app.a': 0n, 'app.b': 2n }]);
});

test('logfmt pairs may be quoted, empty or bare', () => {
  const { attributes } = run({ format: 'logfmt' }, ' level=info msg="say \\"hi\\"\\n" url=/a?b=c empty= retry\r\n');
  expect(attributes).toEqual([{ level: 'info', msg: 'say "hi"\n', url: '/a?b=c', empty: '', retry: true }]);
});

test('the named groups that took part in the match become attributes', () => {
  const pattern = '^(?P<method>\\w+) (?<path>\\S+)(?: (?P<status>\\d+))?';
  expect(run({ format: 'regex', pattern }, 'GET /cart').attributes).toEqual([{ method: 'GET', path: '/cart' }]);
});

test.each([
  ['json', 'plain words'],
  ['json', '{"a":1'],
  ['json', '{"a":1} trailing'],
  ['json', '[1]'],
  ['json', 5],
  ['logfmt', 'plain words, and x=1'],
  ['logfmt', 'x=1 was not what we expected'],
  ['logfmt', 'a="never closed'],
  ['logfmt', ''],
  ['regex', 'no digits'],
])('as %s, the body %j passes unchanged and is counted', (format, body) => {
  const spec = { format, pattern: format === 'regex' ? '(?P<n>\\d)' : undefined };
  expect(run(spec, body)).toMatchObject({ unchanged: true, counted: { 'note:unparsed': 1 } });
});

test('a body past the limit on depth or on values is refused', () => {
  const nested = (depth) => `{"a":${'['.repeat(depth)}${']'.repeat(depth)}}`;
  expect(run(JSON_FORMAT, nested(32)).unchanged).toBe(false);
  expect(() => run(JSON_FORMAT, nested(33))).toThrow(Malformed);
  expect(() => run(JSON_FORMAT, `{"a":[${'{},'.repeat(250_000)}{}]}`)).toThrow(TooLarge);
});

test.each([
  [{ format: 'regex' }, 'format: format: regex needs a pattern'],
  [{ format: 'regex', pattern: '(\\d+)' }, 'pattern: the pattern needs a named group'],
  [{ format: 'regex', pattern: '(' }, 'pattern: invalid regular expression'],
  [{ format: 'json', pattern: '(?P<a>.)' }, 'pattern: a pattern needs format: regex'],
])('%j does not load', (spec, problem) => {
  expect(problemsOf(parse, spec)).toContain(problem);
});
