/** What the stages do with one record that would not fit in memory. `npm run test:memory` shows that the runtime lives. */
import { expect, test } from 'vitest';
import { Writer } from '../src/otlp/writer.ts';
import { encode } from '../test/support/oracle.ts';
import { runTopology } from '../test/support/pipeline.ts';
import { log, logs } from '../test/support/telemetry.ts';

const MIB = 1024 * 1024;
const REDACT = { name: 'it', type: 'redact', spec: { patterns: 'email' } };
const ESCAPES = `ann@example.com ${'%41'.repeat(MIB)}`;

const field = (number, bytes) => new Writer().bytesField(number, bytes).finish();
const INTEGERS = field(5, Buffer.alloc(4_000_000, Uint8Array.of(10, 2, 24, 1)));
const withBody = (value) => field(1, field(2, field(2, field(5, value))));
const between = (huge) =>
  Buffer.concat([encode('logs', logs([log('a@b.co')])), huge, encode('logs', logs([log('z')]))]);

test.for([
  ['a million escapes', () => logs([log(ESCAPES)]), 1],
  ['19 MiB with escapes four deep', () => logs([log(`ann%25252540example.com ${'x'.repeat(19 * MIB)}`)]), 1],
  ['escapes after a field that was already changed', () => logs([log('ann@example.com', { late: ESCAPES })]), 1],
  ['a resource with a million escapes', () => logs([log('1'), log('2')], { owner: ESCAPES }), 2],
])('redact leaves out %s, and delivers the other records', async ([, data, count]) => {
  const weir = await runTopology({ stages: [REDACT] });
  const answer = await weir.post('logs', between(encode('logs', data())));
  expect(answer).toMatchObject({ status: 200, rejected: count, message: expect.stringContaining('too large') });
  expect([weir.labels(), weir.counts('main/it').dropped]).toEqual([['[redacted]', 'z'], { too_large: count }]);
  expect(Buffer.from(weir.events()[0][0].bytes).includes('example.com')).toBe(false);
});

test('redact scrubs 19 MiB of text with one layer of escapes', async () => {
  const weir = await runTopology({ stages: [REDACT] });
  await weir.post('logs', logs([log(`${'x'.repeat(19 * MIB)} ann%40example.com`)]));
  expect(weir.labels().map((body) => body.slice(19 * MIB))).toEqual([' [redacted]']);
});

test('parse leaves out a logfmt body whose values would not fit beside it', async () => {
  const weir = await runTopology({ stages: [{ name: 'it', type: 'parse', spec: { format: 'logfmt' } }] });
  const body = `a="€\\n${'x'.repeat(19 * MIB)}" ${'b=1 '.repeat(30_000)}`;
  expect(await weir.post('logs', between(encode('logs', logs([log(body)]))))).toMatchObject({ rejected: 1 });
  expect([weir.labels(), weir.counts('main/it').dropped]).toEqual([['a@b.co', 'z'], { too_large: 1 }]);
});

test('transform copies an array of a million integers', async () => {
  const steps = [{ set: 'attributes.copy', value: 'record.body' }, { delete: 'body' }];
  const weir = await runTopology({ stages: [{ name: 'it', type: 'transform', spec: { steps } }] });
  expect(await weir.post('logs', withBody(INTEGERS))).toMatchObject({ status: 200 });
  expect(Buffer.from(weir.events()[0][0].bytes).subarray(-INTEGERS.length).equals(INTEGERS)).toBe(true);
});

test('as a key, such an array fails its expression, and the limit is named', async () => {
  const weir = await runTopology({ stages: [{ name: 'it', type: 'sample', spec: { rate: 0.5, key: 'record.body' } }] });
  const answer = await weir.post('logs', withBody(INTEGERS));
  expect(answer).toMatchObject({ status: 422, message: expect.stringContaining('bytes of memory') });
});
