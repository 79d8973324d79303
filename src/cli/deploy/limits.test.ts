import { expect, test } from 'vitest';
import { loadTopology } from '../../../test/support/pipeline.ts';
import { cutShort, variablesPastLimits } from './limits.ts';

const names = (count) => Array.from({ length: count }, (_, i) => `KEY_${i}`);

test('128 variables fit, each counted once, and one more does not', () => {
  expect(variablesPastLimits({ KEY_0: 'a' }, names(128))).toEqual([]);
  expect(variablesPastLimits({ OTHER: 'a' }, names(128))).toEqual([expect.stringContaining('would have 129')]);
});

test('a variable is measured in bytes, and its value is not shown', () => {
  const problems = variablesPastLimits({ FITS: 'a'.repeat(5120), WIDE: 'é'.repeat(2561), LIST: names(1000) }, []);
  expect(problems).toEqual([expect.stringContaining('WIDE has 5122 bytes'), expect.stringContaining('LIST has')]);
  expect(problems.join()).not.toMatch(/é|KEY_/);
});

const SLOW = { delivery_timeout: '45s' };
const OUT = { name: 'out', type: 'capture' };
const COPY = { name: 'copy', type: 'capture', required: false };

test.for([
  ['delivers after a disconnect', { spec: { ...SLOW, on_disconnect: 'deliver' } }, [/on_disconnect: deliver ends 30s/]],
  ['has a sink that is not required', { spec: SLOW, sinks: [OUT, COPY] }, [/sink "copy".*30s after the answer/]],
  ['has that sink in an object', { spec: SLOW, stages: [{ name: 'b', type: 'batch' }], sinks: [COPY] }, []],
  ['is always awaited', { spec: SLOW }, []],
  ['ends in time', { spec: { delivery_timeout: '30s', on_disconnect: 'deliver' }, sinks: [COPY] }, []],
])('the warnings for a source that %s', async ([, given, expected]) => {
  const { topology } = await loadTopology({ sinks: [OUT], ...given });
  expect(cutShort(topology)).toEqual(expected.map((warning) => expect.stringMatching(warning)));
});
