import { expect, test, vi } from 'vitest';
import { builtIn } from '../create-worker.ts';
import * as document from './document.ts';
import { load } from './load.ts';
import { formatProblem } from './problem.ts';

const code = vi.hoisted(() => ({ stamp: 'of this release' }));
vi.mock('../../dist/stamp.js', () => code);

const textWith = (test: string, more = '') => `
sources: [{ name: in, type: otlp }]
streams:
  - name: main
    source: in
    filter: ${JSON.stringify(test)}
    sinks: [{ name: out, type: otlp, spec: { url: "\${env:URL}", headers: { version: 2.0 } } }]
${more}`;

const ENV = { URL: 'https://first.example', TEAM: 'a-secret-team' };
const loaded = (text: string, reading?: string, env: object = ENV) =>
  load(text, { file: 'weir.yaml', env: { ...env }, components: builtIn, reading });

test('a reading stands for the text, and takes the variables of whoever loads it', async () => {
  const text = textWith("signal == 'logs'");
  const { reading } = await loaded(text);
  const parse = vi.spyOn(document, 'parse');
  const again = await loaded(text, reading, { URL: 'https://second.example' });
  expect(parse).not.toHaveBeenCalled();
  const [{ filter, nodes }] = again.topology.streams;
  expect(nodes[0].spec).toMatchObject({ url: 'https://second.example', headers: { version: '2.0' } });
  expect([filter.expressions.logs.verdictFor('logs'), again.reading]).toEqual([true, reading]);
});

test('no value of a variable is in a reading, not even by way of an expression', async () => {
  const text = textWith("attributes.get_attr('team') == '${env:TEAM}'");
  const { reading } = await loaded(text);
  expect(reading).not.toMatch(/first\.example|a-secret-team/);
  const { topology } = await loaded(text, reading, { ...ENV, TEAM: 'another' });
  expect(String(topology.streams[0].filter)).toBe("attributes.get_attr('team') == 'another'");
});

test('where a reading does not load, the error has its place in the text', async () => {
  const text = textWith('true');
  const { problems, reading } = await loaded(text, (await loaded(text)).reading, {});
  expect(problems.filter(({ severity }) => severity === 'error').map(formatProblem)).toEqual([
    'weir.yaml:7:46: error: streams[0].sinks[0].spec.url: the variable URL is not set',
  ]);
  expect(reading).toBeUndefined();
});

async function madeByOtherCode(text: string) {
  const own = code.stamp;
  code.stamp = 'of another release';
  return (await loaded(text).finally(() => Object.assign(code, { stamp: own }))).reading;
}

test.for([
  ['that other code has made', (_, text) => madeByOtherCode(text)],
  ['of another text', async (_, text) => (await loaded(text.replace('main', 'other'))).reading],
  ['with one letter changed', (reading) => reading.replace('main', 'mein')],
  ['that is cut short', (reading) => reading.slice(0, 80)],
  ['that is empty', () => ''],
])('the text is read in place of a reading %s', async ([, change]) => {
  const text = textWith("scope.version == '1'");
  const { reading } = await loaded(text);
  const wrong = await change(reading, text);
  expect(wrong).not.toBe(reading);
  const again = await loaded(text, wrong);
  expect([again.topology.streams[0].name, again.reading]).toEqual(['main', reading]);
});

test.for(
  ['.inf', '-0.0', '!!binary aGk=', `[&a ${'x'.repeat(100_000)}${', *a'.repeat(5)}]`].map((value) => [
    value.slice(0, 14),
    value,
  ]),
)('a document with %s loads, and has no reading', async ([, value]) => {
  const { topology, reading } = await loaded(textWith('true', `x-own: ${value}`));
  expect([topology.streams.length, reading]).toEqual([1, undefined]);
});
