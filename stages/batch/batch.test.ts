import { describe, expect, test } from 'vitest';
import { reject, retry } from '../../src/component/outcome.ts';
import { listener } from '../../src/runtime/listener.ts';
import { pass, useFakeClock, watch } from '../../test/support/fake-clock.ts';
import { decode, encode, flatten, payloadOf } from '../../test/support/oracle.ts';
import { runTopology } from '../../test/support/pipeline.ts';
import { gauge, log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';

useFakeClock();

const batching = (spec, options?, rest = {}) =>
  runTopology({ stages: [{ name: 'batch', type: 'batch', spec }], ...rest }, options);
const send = (weir, bodies, init?) => watch(weir.post('logs', logs(bodies.map((body) => log(body))), init));
const sizes = (weir) => weir.events().map((event) => event.reduce((sum, { count }) => sum + count, 0));
const statuses = (answers) => answers.map(({ status }) => status);

test('a batch is sent 200ms after its first event, and its callers wait until then', async () => {
  const weir = await batching({});
  const first = send(weir, ['a']);
  await pass(150);
  const second = send(weir, ['b']);
  await pass(49);
  expect([sizes(weir), first.status]).toEqual([[], undefined]);
  await pass(1);
  expect([sizes(weir), statuses([first, second])]).toEqual([[2], [200, 200]]);
});

test('the time that an event waited for its hop is part of the timeout, also when another came ahead of it', async () => {
  const weir = await batching({});
  const [object, version] = [weir.running.object('any'), await weir.running.current()];
  const arrive = (event, delivery) => object.consume(version, 'main/batch', event, delivery);
  const event = [payloadOf('logs', logs([log('a')]))];
  for (const waitedMs of [0, 25, 10]) arrive(event, { deadline: Date.now() + 8000, waitedMs });
  await pass(174);
  expect(sizes(weir)).toEqual([]);
  await pass(1);
  expect(sizes(weir)).toEqual([3]);
  await pass(200);
  expect(sizes(weir)).toEqual([3]);
});

test('max_records counts all signals, and the event that reaches it is not split', async () => {
  const weir = await batching({ max_records: 4 });
  watch(weir.post('metrics', metrics([gauge('m', { a: 1 }, { a: 2 })])));
  watch(weir.post('traces', traces([span('s')])));
  await pass();
  expect(sizes(weir)).toEqual([]);
  send(weir, ['a', 'b', 'c']);
  await pass();
  expect(sizes(weir)).toEqual([6]);
});

test('max_bytes sends a batch before it would be passed, and an event that is larger goes alone', async () => {
  const one = encode('logs', logs([log('a')])).length;
  const weir = await batching({ max_bytes: 2 * one + 1 });
  for (const bodies of [['a'], ['b'], ['c'], ['x'.repeat(3 * one), 'y', 'z']]) {
    send(weir, bodies);
    await pass();
  }
  expect(sizes(weir)).toEqual([2, 1, 3]);
  expect(weir.events()[0][0].bytes.length).toBe(2 * one);
});

test('equal resources of several events stay separate entries', async () => {
  const weir = await batching({ max_records: 2 });
  send(weir, ['a']);
  send(weir, ['b']);
  await pass();
  expect(decode('logs', weir.events()[0][0].bytes).resource_logs).toHaveLength(2);
});

test("each caller gets its own batch's result, and a failure is everyone's in that batch", async () => {
  const results = [retry('down'), undefined, reject('no')];
  const weir = await batching({ max_records: 2 }, { answers: { out: () => results.shift() } });
  const answers = [...'abcdef'].map((body) => send(weir, [body]));
  await pass();
  expect(statuses(answers)).toEqual([503, 503, 200, 200, 422, 422]);
});

test('a caller that leaves before the batch is sent is withdrawn, and its neighbour is not', async () => {
  const weir = await batching({ max_records: 3 });
  const client = new AbortController();
  send(weir, ['gone', 'gone'], { signal: client.signal });
  await pass(10);
  client.abort();
  send(weir, ['stays']);
  await pass(200);
  expect(weir.labels()).toEqual(['stays']);
  expect(weir.counts('main/batch')).toMatchObject({ in: 3, out: 1, failed: 2 });
});

test('a caller is withdrawn also when an app around Weir has its own abort handler, which still runs', async () => {
  const weir = await batching({});
  const client = new AbortController();
  const request = new Request('http://weir/v1/logs', {
    method: 'POST',
    body: encode('logs', logs([log('gone')])),
    signal: client.signal,
  });
  let noticed = 0;
  request.signal.onabort = () => noticed++;
  listener(weir.pipeline)(request, '/v1/logs', () => {});
  await pass(10);
  client.abort();
  await pass(200);
  expect([noticed, weir.counts('main/batch').failed, weir.attempts()]).toEqual([1, 1, []]);
});

test('a caller whose deadline comes before the batch is sent is withdrawn', async () => {
  const weir = await batching({ timeout: '1s' });
  const [source] = weir.pipeline.topology.sources;
  const decoded = [{ payload: payloadOf('logs', logs([log('late')])), unreadable: 0, warnings: [] }];
  const outcome = watch(weir.pipeline.source(source).deliver(decoded, { deadline: Date.now() + 300 }));
  await pass(300);
  expect(outcome).toMatchObject({ kind: 'retry', message: expect.stringContaining('delivery_timeout') });
  await pass(1000);
  expect(weir.attempts()).toEqual([]);
});

test('once a batch is being sent, its callers wait for it past their deadline and cannot be withdrawn', async () => {
  const slow = () => new Promise((resolve) => setTimeout(resolve, 3000));
  const weir = await batching({ timeout: '100ms' }, { answers: { out: slow } }, { spec: { delivery_timeout: '1s' } });
  const client = new AbortController();
  send(weir, ['left'], { signal: client.signal });
  const waiting = send(weir, ['waits']);
  await pass(150);
  client.abort();
  await pass(2000);
  expect(waiting.status).toBeUndefined();
  await pass(1000);
  expect([waiting.status, weir.labels()]).toEqual([200, ['left', 'waits']]);
});

test('an event that must go alone neither joins an open batch nor shares its failure', async () => {
  const weir = await batching(
    {},
    { answers: { out: ([{ bytes }]) => (Buffer.from(bytes).includes('bad') ? retry('no') : undefined) } },
  );
  const { deliver } = weir.pipeline.source(weir.pipeline.topology.sources[0]);
  const outcomes = [
    ['bad', false],
    ['good', true],
  ].map(([body, alone]) => {
    const decoded = [{ payload: payloadOf('logs', logs([log(body)])), unreadable: 0, warnings: [] }];
    return watch(deliver(decoded, { deadline: Date.now() + 8000, alone }));
  });
  await pass(200);
  expect(outcomes.map(({ kind }) => kind)).toEqual(['retry', 'delivered']);
});

test('callers with different keys never share a batch', async () => {
  const weir = await batching({ key: "request.headers['x-team']" });
  for (const team of 'abab') send(weir, [team], { headers: { 'x-team': team } });
  await pass(200);
  expect([sizes(weir), weir.labels()]).toEqual([[2, 2], [...'aabb']]);
});

test('what a sink leaves out is a count for a lone caller, and a warning for merged ones', async () => {
  const weir = await batching(
    { max_records: 2 },
    { answers: { out: (_, call) => call.leaveOut('too_large', 1, 'one is too large') } },
  );
  const answers = [send(weir, ['a', 'b']), send(weir, ['c']), send(weir, ['d'])];
  await pass();
  expect(answers.map(({ rejected }) => rejected)).toEqual([1, 0, 0]);
  for (const { message } of answers) expect(message).toContain('one is too large');
});

describe('on_reject: isolate', () => {
  const holds = (event, body) =>
    flatten(decode('logs', event[0].bytes)).some(({ record }) => record.body.string_value.startsWith(body));
  const sinks = ['picky', 'easy'].map((name) => ({ name, type: 'capture' }));
  const picky = (event) => (holds(event, 'bad') ? reject('refused') : undefined);

  test('one bad caller of 64 costs twelve more calls, and no sink gets a record twice', async () => {
    const weir = await batching({ max_records: 64, on_reject: 'isolate' }, { answers: { picky } }, { sinks });
    const bodies = Array.from({ length: 64 }, (_, i) => (i === 37 ? 'bad' : `good ${i}`));
    const answers = bodies.map((body) => send(weir, [body]));
    await pass();
    expect(statuses(answers)).toEqual(bodies.map((body) => (body === 'bad' ? 422 : 200)));
    expect([weir.attempts('picky').length, weir.attempts('easy').length]).toEqual([13, 1]);
    expect(weir.labels('picky').sort()).toEqual(bodies.filter((body) => body !== 'bad').sort());
    expect(weir.counts('main/batch')).toMatchObject({ in: 64, out: 64 });
  });

  test('what a sink left out before its neighbour rejected is still told to the callers', async () => {
    const easy = (_, call) => call.leaveOut('too_large', 1, 'one is too large');
    const weir = await batching({ max_records: 2, on_reject: 'isolate' }, { answers: { picky, easy } }, { sinks });
    const answers = ['good', 'bad'].map((body) => send(weir, [body]));
    await pass();
    expect(answers[0]).toMatchObject({ status: 200, rejected: 0, message: expect.stringContaining('is too large') });
  });

  test('a sink below a second batch is not sent again what it accepted', async () => {
    const stages = [
      { name: 'outer', type: 'batch', spec: { max_records: 4, on_reject: 'isolate' } },
      { name: 'inner', type: 'batch', spec: { max_records: 4 } },
    ];
    const weir = await runTopology({ stages, sinks }, { answers: { picky } });
    const answers = ['a', 'bad', 'c', 'd'].map((body) => send(weir, [body]));
    await pass();
    expect([statuses(answers), weir.labels('easy')]).toEqual([
      [200, 422, 200, 200],
      ['a', 'bad', 'c', 'd'],
    ]);
  });

  test('nor is a sink beside that batch', async () => {
    const stages = [
      { name: 'outer', type: 'batch', spec: { max_records: 2, on_reject: 'isolate' } },
      { name: 'inner', type: 'batch' },
    ];
    const weir = await runTopology(
      { stages, sinks: [sinks[0], { ...sinks[1], from: 'outer' }] },
      { answers: { picky } },
    );
    const answers = ['a', 'bad'].map((body) => send(weir, [body]));
    await pass(1000);
    expect([statuses(answers), weir.labels('easy')]).toEqual([
      [200, 422],
      ['a', 'bad'],
    ]);
  });

  test('a failure that may pass is not narrowed down', async () => {
    const weir = await batching({ max_records: 4, on_reject: 'isolate' }, { answers: { out: () => retry('down') } });
    const answers = [...'abcd'].map((body) => send(weir, [body]));
    await pass();
    expect([statuses(answers), weir.attempts().length]).toEqual([[503, 503, 503, 503], 1]);
  });
});
