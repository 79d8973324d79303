import { expect, test } from 'vitest';
import { condition } from '../src/component/condition.ts';
import { runStage } from '../test/support/record-stage.ts';
import { log, logs } from '../test/support/telemetry.ts';
import drop from './drop.ts';

test('the matching records are removed and counted', () => {
  const when = condition.parse("attributes.has_attr('noise')");
  const data = logs([log('a', { noise: 1 }), log('b'), log('c', { noise: 1 }), log('d')]);
  expect(runStage(drop, {}, data, { when })).toMatchObject({ bodies: ['b', 'd'], counted: { 'drop:dropped': 2 } });
});

test('a drop without a condition does not load', () => {
  expect(drop.checkWhen(undefined)).toContain('needs `when`');
});
