import { expect, test } from 'vitest';
import { condition } from '../src/component/condition.ts';
import { TooLarge } from '../src/otlp/limits.ts';
import { runStage } from '../test/support/record-stage.ts';
import { log, logs, span, traces } from '../test/support/telemetry.ts';
import split from './split.ts';

test('each line that is not blank becomes a record, in place, with the same attributes', () => {
  const data = logs([log('first'), log('a\r\n\n  b\n \nc\n', { n: 1 }), log('\n'), log(7), log('last\n')]);
  const { bodies, attributes, counted } = runStage(split, { by: 'lines' }, data);
  expect(bodies).toEqual(['first', 'a', '  b', 'c', 7n, 'last']);
  expect(attributes).toEqual([{}, { n: 1n }, { n: 1n }, { n: 1n }, {}, {}]);
  expect(counted).toEqual({ 'drop:empty': 1, 'note:unsplit': 1 });
});

test('each element of an array, or of a JSON array in a text, becomes a record', () => {
  const data = logs([log([1, { a: 'x' }]), log([]), log(' [true, "y"]'), log('[broken'), {}]);
  const { bodies, counted } = runStage(split, { by: 'array' }, data);
  expect(bodies).toEqual([1n, { a: 'x' }, true, 'y', '[broken', null]);
  expect(counted).toEqual({ 'drop:empty': 1, 'note:unsplit': 2 });
});

test('single lines and other signals pass as they are', () => {
  expect(runStage(split, { by: 'lines' }, logs([log('one')])).unchanged).toBe(true);
  expect(runStage(split, { by: 'lines' }, traces([span('a\nb')])).unchanged).toBe(true);
  expect(split.checkWhen(condition.parse({ traces: 'true' }))).toContain('works on logs');
});

test('a split past the limit on records or on size is refused', () => {
  const lines = (count, attributes) => () =>
    runStage(split, { by: 'lines' }, logs([log('a\n'.repeat(count), attributes)]));
  expect(lines(250_001)).toThrow(TooLarge);
  expect(lines(400, { big: 'x'.repeat(100_000) })).toThrow(TooLarge);
});
