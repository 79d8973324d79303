import { expect, test } from 'vitest';
import { pass, useFakeClock, watch } from '../test/support/fake-clock.ts';
import { runTopology } from '../test/support/pipeline.ts';
import { log, logs } from '../test/support/telemetry.ts';

useFakeClock();

const delayed = () => runTopology({ stages: [{ name: 'hold', type: 'delay', spec: { delay: '1s' } }] });

test('concurrent events are each held for the delay, side by side, while their callers wait', async () => {
  const weir = await delayed();
  const answers = ['a', 'b'].map((body) => watch(weir.post('logs', logs([log(body)]))));
  await pass(999);
  expect([weir.labels(), answers[0].status]).toEqual([[], undefined]);
  await pass(1);
  expect([weir.labels(), answers.map(({ status }) => status)]).toEqual([
    ['a', 'b'],
    [200, 200],
  ]);
});

test('an event whose client leaves is not passed on', async () => {
  const weir = await delayed();
  const client = new AbortController();
  watch(weir.post('logs', logs([log('a')]), { signal: client.signal }));
  await pass(500);
  client.abort();
  await pass(1000);
  expect(weir.labels()).toEqual([]);
  expect(weir.counts('main/hold')).toMatchObject({ in: 1, failed: 1 });
});
