import { describe, expect, test } from 'vitest';
import { readAnswer } from '../../test/support/client.ts';
import { pass, useFakeClock, watch } from '../../test/support/fake-clock.ts';
import { encode } from '../../test/support/oracle.ts';
import { runTopology } from '../../test/support/pipeline.ts';
import { log, logs, span, traces } from '../../test/support/telemetry.ts';
import { MIB, SHARED_BYTES } from '../component/budget.ts';
import { retry } from '../component/outcome.ts';

useFakeClock();

const after = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms));
const capture = (name, fields = {}) => ({ name, type: 'capture', ...fields });
const mark = (name, fields = {}) => ({
  name,
  type: 'transform',
  spec: { steps: [{ set: `attributes.${name}`, value: 1 }] },
  ...fields,
});
const mebibytes = (count) => Buffer.concat(Array(count).fill(encode('logs', logs([log('x'.repeat(MIB - 100))]))));
const tally = (answers) => Object.fromEntries([200, 503].map((s) => [s, answers.filter((a) => a.status === s).length]));

describe('while one backend hangs under load, no request that goes elsewhere is refused', () => {
  const keys = ['noisy', 'quiet'].map((name) => ({ name, key: name }));
  const byKey = (name) => ({ name, source: 'in', filter: `request.key == '${name}'`, sinks: [capture(name)] });
  const ofSource = (name, stages = []) => ({ name, source: name, stages, sinks: [capture(name)] });
  const sources = ['noisy', 'quiet'].map((name) => ({ name, type: 'otlp', spec: { path: name } }));
  const batch = [{ name: 'batch', type: 'batch', spec: { timeout: '10ms' } }];
  const bySignal = [capture('noisy', { route: 'logs' }), capture('quiet', { route: '_default' })];
  const LARGE = { logs: mebibytes(1), traces: encode('traces', traces([span('x'.repeat(MIB))])) };

  test.for([
    ['another source', { sources, streams: [ofSource('noisy'), ofSource('quiet')] }, (name) => ({ path: `/${name}` })],
    [
      'another source, with batches',
      { sources, streams: [ofSource('noisy', batch), ofSource('quiet', batch)] },
      (name) => ({ path: `/${name}` }),
    ],
    [
      'another key',
      { sources: [{ name: 'in', type: 'otlp', spec: { keys } }], streams: [byKey('noisy'), byKey('quiet')] },
      (name) => ({ headers: { 'x-api-key': name } }),
    ],
    ['another sink of the same source', { routes: { logs: { logs: true } }, sinks: bySignal }, () => ({})],
  ])('%s', async ([, topology, as]) => {
    const weir = await runTopology(topology, { answers: { noisy: after(7000) } });
    const [noisy, quiet] = [[], []];
    for (let i = 0; i < 100; i++) {
      noisy.push(watch(weir.post('logs', LARGE.logs, as('noisy'))));
      if (i % 10 === 9) quiet.push(watch(weir.post('traces', LARGE.traces, as('quiet'))));
      await pass(20);
    }
    expect(tally(quiet)).toEqual({ 200: 10, 503: 0 });
    expect(tally(noisy)[503]).toBeGreaterThan(50);
    await pass(8000);
    expect(weir.memory.used).toBe(0);
  });
});

test('what a stage makes of small requests is leased, and the ones that find no room get 503', async () => {
  let peak = 0;
  let held = 0;
  const out = async ([{ bytes }]) => {
    held += bytes.length;
    peak = Math.max(peak, held);
    await after(1000)();
    held -= bytes.length;
  };
  const weir = await runTopology(
    { stages: [{ name: 's', type: 'split', spec: { by: 'lines' } }] },
    { answers: { out } },
  );
  const body = logs([log('a\n'.repeat(2500), { padding: 'x'.repeat(10_000) })]);
  const answers = Array.from({ length: 10 }, () => watch(weir.post('logs', body)));
  await pass(1000);
  expect(peak).toBeGreaterThan(20 * MIB);
  expect(peak).toBeLessThan(SHARED_BYTES / 2);
  expect([tally(answers), weir.memory.used]).toEqual([{ 200: 1, 503: 9 }, 0]);
});

describe('a request of 20 MiB, alone,', () => {
  const body = mebibytes(20);

  test('goes through any number of stages that rewrite it, one after another', async () => {
    const weir = await runTopology({ stages: [...'abcdef'].map((name) => mark(name)) });
    expect([(await weir.post('logs', body)).status, weir.memory.used]).toEqual([200, 0]);
  });

  test('goes to more branches than there is room for at once, which take turns', async () => {
    const names = [...'abcdef'];
    const used = [];
    const slow = () => used.push(weir.memory.used) && after(100)();
    const weir = await runTopology(
      {
        stages: names.map((name) => mark(name, { from: 'otlp-in' })),
        sinks: names.map((name) => capture(`${name}-out`, { from: name })),
      },
      { answers: Object.fromEntries(names.map((name) => [`${name}-out`, slow])) },
    );
    const answer = watch(weir.post('logs', body));
    await pass();
    await pass(1000);
    expect([answer.status, used.length, weir.memory.used]).toEqual([200, 6, 0]);
    expect(Math.max(...used)).toBeLessThanOrEqual(SHARED_BYTES);
  });

  test('gets 413 at once where its copies could never fit side by side', async () => {
    const names = [...'abcde'];
    const weir = await runTopology({
      stages: names.map((name) => mark(name)),
      sinks: names.map((name) => capture(`${name}-out`, { from: name })),
    });
    expect(await weir.post('logs', body)).toMatchObject({
      status: 413,
      message: expect.stringMatching(/limit is 92 MiB/),
    });
    expect(weir.memory.used).toBe(0);
  });
});

test.for([false, true])('no limit on one request applies to a batch of several, ordered: %s', async (ordered) => {
  const stages = [
    { name: 'batch', type: 'batch' },
    { name: 'split', type: 'split', spec: { by: 'lines' } },
  ];
  const sinks = [capture('out'), capture('whole', { from: 'batch' })];
  const weir = await runTopology({ ordered, stages, sinks });
  const answers = [...Array(30).fill(9000), 1].map((lines) =>
    watch(weir.post('logs', logs([log('a\n'.repeat(lines))]))),
  );
  await pass(200);
  expect(tally(answers)).toEqual({ 200: 31, 503: 0 });
  expect([weir.counts('main/out').out, weir.counts('main/whole').out]).toEqual([270_001, 31]);
});

describe('uploads that stall', () => {
  function upload(weir, declared) {
    const body = new ReadableStream({ start: (controller) => controller.enqueue(new Uint8Array(1)) });
    const headers = { 'content-length': String(declared) };
    return watch(weir.fetch('/v1/logs', { method: 'POST', body, duplex: 'half', headers }).then(readAnswer));
  }

  test('hold little, whatever they declare', async () => {
    const weir = await runTopology({});
    const answers = Array.from({ length: 120 }, () => upload(weir, 512 * 1024));
    await pass();
    expect([tally(answers)[503], weir.memory.used < 8 * MIB]).toEqual([0, true]);
    expect((await weir.post('logs', mebibytes(4))).status).toBe(200);
    await pass(30_000);
    expect([tally(answers)[503], weir.memory.used]).toEqual([120, 0]);
  });

  test('end at read_timeout, however small they are', async () => {
    const answer = upload(await runTopology({ spec: { read_timeout: '2s' } }), 1000);
    await pass(1999);
    expect(answer.status).toBeUndefined();
    await pass(1);
    expect(answer).toMatchObject({ status: 503, message: 'the body did not arrive within 2s' });
  });
});

test.for([
  ['application/x-protobuf', Buffer.alloc(20_000_000, '0a00', 'hex')],
  ['application/json', `{"resourceLogs":[${'{},'.repeat(6_000_000)}{}]}`],
])('millions of empty resources in %s get 413', async ([type, body]) => {
  const weir = await runTopology({});
  const answer = await weir.fetch('/v1/logs', { method: 'POST', body, headers: { 'content-type': type } });
  expect(await readAnswer(answer)).toMatchObject({
    status: 413,
    message: expect.stringContaining('1000000 resources'),
  });
});

test.for([
  [500, '2'],
  [5000, '5'],
  [30_000, '8'],
])(
  'the longest Retry-After of any sink, %i ms, reaches the client as far as SDKs still retry',
  async ([afterMs, told]) => {
    const answers = { plain: () => retry('down'), busy: () => retry('busy', { afterMs }) };
    const weir = await runTopology({ sinks: [capture('plain'), capture('busy')] }, { answers });
    expect((await weir.post('logs', logs([log('a')]))).headers.get('retry-after')).toBe(told);
  },
);
