import { expect, test } from 'vitest';
import { payloadOf } from '../../test/support/oracle.ts';
import { gauge, log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';
import { encodeJson } from '../otlp/json/encode.ts';
import { differences, joined, show } from './records.ts';

const jsonOf = (signal, data) => encodeJson(payloadOf(signal, data));
const shownLog = (...parts) => show(jsonOf('logs', logs([log(...parts)])));

test('a log record is its body and severity, and fields under the names that expressions use', () => {
  const fields = { severity_number: 18, time_unix_nano: 1_700_000_000_123_000_000n };
  const shown = shownLog('two\nlines \u202e', { n: 1, text: '1', nested: { list: [true, null] } }, fields);
  expect(shown).toMatchObject({ badge: 'error', tone: 'bad', headline: 'two\\nlines \\u202e' });
  expect(Object.fromEntries(shown.fields)).toMatchObject({
    time_unix_nano: '2023-11-14T22:13:20.123Z',
    'attributes.n': '1',
    'attributes.text': '"1"',
    'attributes.nested': '{list: [true, null]}',
    'resource.attributes.service.name': '"checkout"',
    'scope.name': 'test',
  });
});

test('a span is its name, and a data point its metric and value', () => {
  const failed = span('pay', {}, { status: { code: 2 }, events: [{ name: 'retry' }] });
  const shown = show(jsonOf('traces', traces([failed])));
  expect([shown.headline, shown.tone, shown.fields.get('events[0].name')]).toEqual(['pay', 'bad', 'retry']);
  const point = show(jsonOf('metrics', metrics([gauge('load', { cpu: 1 })])));
  expect([point.headline, point.fields.get('attributes.cpu')]).toEqual(['load 1.5', '1']);
});

test('a record with nothing in it is still shown', () => {
  expect(show(jsonOf('logs', logs([{}], {})))).toMatchObject({ badge: 'log', headline: '(no body)' });
});

test('two records differ in what was changed, removed and added', () => {
  expect(differences(shownLog('a', { gone: 1, same: 2 }), shownLog('b', { same: 2, fresh: 3 }))).toEqual([
    ['body', '"a"', '"b"'],
    ['attributes.gone', '1', undefined],
    ['attributes.fresh', undefined, '3'],
  ]);
});

test('tapped records join into one payload that holds them all', () => {
  const jsons = ['a', 'b'].map((body) => jsonOf('logs', logs([log(body, { long: 'x'.repeat(100) })])));
  expect(JSON.parse(joined(jsons)).resourceLogs).toEqual(jsons.flatMap((json) => JSON.parse(json).resourceLogs));
});
