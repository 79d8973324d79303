import { expect, test } from 'vitest';
import { encode } from '../test/support/oracle.ts';
import { runTopology } from '../test/support/pipeline.ts';
import { log, logs } from '../test/support/telemetry.ts';

test('noop needs no spec, and passes the bytes on as they came', async () => {
  const weir = await runTopology({ stages: [{ name: 'passthrough', type: 'noop', from: 'otlp-in' }] });
  const data = logs([log('a', { b: 1 })]);
  await weir.post('logs', data);
  expect(weir.events()[0][0].bytes).toEqual(encode('logs', data));
});
