import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { runTopology } from '../../test/support/pipeline.ts';
import { log, logs } from '../../test/support/telemetry.ts';

const HOUR = { requests: 100, window: '1h' };
const SECOND = { requests: 5, window: '1s' };
const KEY = { name: 'app', key: 'right' };

beforeEach(() => vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => vi.useRealTimers());

const send = async (weir, key = 'right') =>
  (await weir.post('logs', logs([log('a')]), { headers: { 'x-api-key': key } })).status;
const accepted = async (weir, count) =>
  (await Promise.all(Array.from({ length: count }, () => send(weir)))).filter((status) => status === 200).length;

test.for([
  ['the long one first', { rate_limit: [HOUR, SECOND] }],
  ['the short one first', { rate_limit: [SECOND, HOUR] }],
  ['one per address and one per key', { rate_limit: HOUR, keys: [{ ...KEY, rate_limit: SECOND }] }],
])('with two limits, %s, a burst is charged only for what gets in', async ([, spec]) => {
  const weir = await runTopology({ spec });
  expect(await accepted(weir, 110)).toBe(5);
  let later = 0;
  for (let second = 0; second < 25; second++) {
    vi.advanceTimersByTime(1000);
    later += await accepted(weir, 5);
  }
  expect(later).toBe(95);
});

test('a binding and a bucket do not use up each other', async () => {
  const answers = [false, false, true];
  const limit = vi.fn(async () => ({ success: answers.shift() }));
  const rate_limit = [{ binding: 'SHARED' }, { requests: 1, window: '1h' }];
  const weir = await runTopology({ spec: { rate_limit } }, { env: { SHARED: { limit } } });
  expect([await send(weir), await send(weir), await send(weir), await send(weir)]).toEqual([429, 429, 200, 429]);
  expect(limit).toHaveBeenCalledTimes(3);
});

test('wrong keys use up the allowance of their address, and then the right one is not told apart', async () => {
  const weir = await runTopology({ spec: { rate_limit: { requests: 1, window: '1h' }, keys: [KEY] } });
  expect([await send(weir, 'wrong'), await send(weir, 'wrong'), await send(weir)]).toEqual([401, 429, 429]);
});
