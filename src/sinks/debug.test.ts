import { expect, it } from 'vitest';
import { openSink } from '../../test/support/open-sink.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { gauge, log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';
import debug from './debug.ts';

const NOON = 1_704_110_400_000_000_000n;
const histogram = { data_points: [{ count: 3n, sum: 9.5, bucket_counts: [1n, 2n], explicit_bounds: [5] }] };
const failed = {
  start_time_unix_nano: NOON,
  end_time_unix_nano: NOON + 12_500_000n,
  status: { code: 2, message: 'declined' },
  events: [{ name: 'retried' }],
};
const event = [
  payloadOf('logs', logs([log('paid', { user: 'ada', total: 12 }, { time_unix_nano: NOON, severity_number: 9 })])),
  payloadOf('metrics', metrics([gauge('load', { cpu: 0 }), { name: 'latency', unit: 'ms', histogram }])),
  payloadOf('traces', traces([span('POST /pay', {}, failed)])),
];

async function printed(spec: object) {
  const sink = openSink(debug, spec);
  await sink.send(event);
  return sink.printed;
}

it('prints a line per record', async () => {
  expect(await printed({})).toEqual([
    '2024-01-01T12:00:00.000Z log [checkout] INFO paid user="ada" total=12',
    'gauge [checkout] load 1.5 cpu=0',
    'histogram [checkout] latency count=3 sum=9.5 ms',
    '2024-01-01T12:00:00.000Z span [checkout] POST /pay 12.5ms ERROR declined',
  ]);
});

it('prints only counts when basic', async () => {
  const counts = (await printed({ verbosity: 'basic' })).map((line) => line.replace(/, \d+ bytes$/, ''));
  expect(counts).toEqual(['1 log record', '2 data points', '1 span']);
});

it('adds resources, scopes, ids, buckets and events when detailed', async () => {
  expect(await printed({ verbosity: 'detailed' })).toEqual(
    expect.arrayContaining([
      'resource service.name="checkout"',
      '  scope test',
      `      trace=${'01'.repeat(16)} span=${'02'.repeat(8)}`,
      '      ≤5: 1, ≤∞: 2',
      '      event retried',
    ]),
  );
});
