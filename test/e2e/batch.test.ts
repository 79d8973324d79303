/** Batches and partitions in real Durable Objects. */
import { connect } from 'node:net';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { recordsOf, startBackend } from '../support/backend.ts';
import { encode } from '../support/oracle.ts';
import { log, logs } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const batch = (spec) => [{ name: 'batch', type: 'batch', spec }];
const LONG = { delivery_timeout: '15s' };

/** Each is a source under its own path, and a stream of the same name. */
const CASES = {
  full: { spec: LONG, stages: batch({ max_records: 64, timeout: '10s' }) },
  pairs: { spec: LONG, stages: batch({ max_records: 2, timeout: '10s' }) },
  withdraw: { spec: LONG, stages: batch({ max_records: 3, timeout: '10s' }) },
  crowd: { spec: LONG, stages: batch({ max_records: 25, timeout: '10s' }) },
  deliver: { spec: { ...LONG, on_disconnect: 'deliver' }, stages: batch({ max_records: 3, timeout: '10s' }) },
  isolate: { spec: LONG, stages: batch({ max_records: 64, timeout: '10s', on_reject: 'isolate' }) },
  quick: { spec: { delivery_timeout: '300ms' }, stages: batch({ timeout: '20ms' }) },
  sharded: { spec: { delivery_timeout: '2m' }, stages: batch({ timeout: '1m', shards: 3 }) },
  ordered: {
    ordered: true,
    stages: [{ name: 'delay', type: 'delay', spec: { delay: '10ms' } }, ...batch({ max_records: 3, timeout: '20ms' })],
  },
};

let backend;
let weir;

beforeAll(async () => {
  backend = await startBackend();
  const cases = Object.entries(CASES);
  const sinks = [{ name: 'out', type: 'otlp', spec: { url: backend.url, timeout: '20s' } }];
  weir = await startWeir({
    sources: cases.map(([name, { spec }]) => ({ name, type: 'otlp', spec: { path: name, ...spec } })),
    streams: cases.map(([name, { spec: _, ...fields }]) => ({ name, source: name, sinks, ...fields })),
  });
});
afterAll(() => Promise.all([weir?.stop(), backend.close()]));
beforeEach(() => backend.reset());

const send = (name, body, init = {}) => weir.post('logs', logs([log(String(body))]), { path: `/${name}`, ...init });
const bodiesIn = (records) => records.map(({ record }) => record.body.string_value);
const arrived = () => bodiesIn(backend.records('logs'));
const numbers = (count) => Array.from({ length: count }, (_, i) => String(i));
const eventually = (check) => vi.waitFor(check, { timeout: 10_000, interval: 20 });
const entered = (name, count) => eventually(async () => expect((await weir.counts(`${name}/`)).in).toBe(count));

/** A script for the backend that holds its answers until `open` gives one. */
function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { script: () => opened, open };
}

test('64 concurrent requests become one', async () => {
  const answers = await Promise.all(numbers(64).map((n) => send('full', n)));
  expect(answers.map(({ status }) => status)).toEqual(Array(64).fill(200));
  expect([backend.requests.length, arrived().sort()]).toEqual([1, numbers(64).sort()]);
});

test("each caller is answered with its own batch's result, without waiting for another batch", async () => {
  backend.answerNext({ status: 503 }, {}, { status: 400 });
  const statuses = [];
  const callers = numbers(7).map(async (n) => statuses.push([n, (await send('pairs', n)).status]));
  await eventually(() => expect(statuses).toHaveLength(6));
  const expected = backend.requests.flatMap((request, i) =>
    bodiesIn(recordsOf(request)).map((n) => [n, [503, 200, 422][i]]),
  );
  expect(statuses.toSorted()).toEqual(expected.sort());
  await Promise.all([...callers, send('pairs', 'last')]);
});

test('a bad body does not touch the requests that are batched beside it', async () => {
  const bad = weir.post('logs', encode('logs', logs([log('bad')])).subarray(0, -2), { path: '/pairs' });
  const answers = await Promise.all([send('pairs', 'a'), bad, send('pairs', 'b')]);
  expect(answers.map(({ status }) => status)).toEqual([200, 400, 200]);
});

test('a client that disconnects before the flush is withdrawn', async () => {
  const client = new AbortController();
  const stays = send('withdraw', 'stays');
  const gone = send('withdraw', 'gone', { signal: client.signal }).catch(() => {});
  await entered('withdraw', 2);
  client.abort();
  await gone;
  await eventually(async () => expect((await weir.counts('withdraw/batch')).failed).toBe(1));
  await Promise.all([stays, send('withdraw', 'x'), send('withdraw', 'y')]);
  expect(arrived().sort()).toEqual(['stays', 'x', 'y']);
});

test('of callers who come at once and share envelopes, exactly those that disconnect are withdrawn', async () => {
  const client = new AbortController();
  const bodies = Array.from({ length: 24 }, (_, i) => `${i % 3 === 1 ? 'gone' : 'stays'} ${i}`);
  const answers = bodies.map((body) =>
    send('crowd', body, body.startsWith('gone') ? { signal: client.signal } : {}).catch(() => {}),
  );
  await entered('crowd', 24);
  client.abort();
  await eventually(async () => expect((await weir.counts('crowd/batch')).failed).toBe(8));
  const later = Array.from({ length: 9 }, (_, i) => `later ${i}`);
  await Promise.all([...answers, ...later.map((body) => send('crowd', body))]);
  expect(arrived().sort()).toEqual([...bodies.filter((body) => body.startsWith('stays')), ...later].sort());
});

test('with on_disconnect: deliver, its records go out all the same', async () => {
  const client = new AbortController();
  const gone = ['a', 'b'].map((body) => send('deliver', body, { signal: client.signal }).catch(() => {}));
  await entered('deliver', 2);
  client.abort();
  await Promise.all(gone);
  expect((await send('deliver', 'c')).status).toBe(200);
  expect(arrived().sort()).toEqual(['a', 'b', 'c']);
});

test('so do those of pages that close as soon as they have sent', async () => {
  for (const n of numbers(30)) {
    const body = encode('logs', logs([log(n, { padding: 'x'.repeat(n * 2000) })]));
    const head = `POST /deliver/v1/logs HTTP/1.1\r\nhost: weir\r\ncontent-length: ${body.length}\r\n\r\n`;
    const page = connect(Number(new URL(weir.url).port), '127.0.0.1');
    await new Promise((resolve) => page.write(Buffer.concat([Buffer.from(head), body]), resolve));
    page.destroy();
  }
  await eventually(() => expect(arrived().sort()).toEqual(numbers(30).sort()));
});

test('a batch that is being sent is awaited past the delivery_timeout', async () => {
  backend.answer({ delayMs: 2000 });
  expect((await send('quick', 'slow')).status).toBe(200);
});

test('with isolate, 63 of 64 merged callers get 200 and one gets 422', async () => {
  backend.answer((request) => ({ status: bodiesIn(recordsOf(request)).includes('13') ? 400 : 200 }));
  const answers = await Promise.all(numbers(64).map((n) => send('isolate', n)));
  expect(answers.map(({ status }) => status)).toEqual(numbers(64).map((n) => (n === '13' ? 422 : 200)));
  expect([backend.requests.length, arrived().length]).toEqual([13, 63]);
});

test('an ordered stream keeps its order behind a slow sink, and a failure fails those queued behind it', async () => {
  const second = gate();
  backend.answerNext({ delayMs: 100 }, second.script);
  const answers = [];
  for (const n of numbers(9)) {
    answers.push(send('ordered', n));
    await entered('ordered', answers.length);
  }
  second.open({ status: 503 });
  const statuses = (await Promise.all(answers)).map(({ status }) => status);
  const accepted = arrived().length;
  expect(statuses).toEqual(numbers(9).map((n) => (n < accepted ? 200 : 503)));
  for (const n of numbers(9).slice(accepted)) await send('ordered', n);
  expect(arrived()).toEqual(numbers(9));
});

test('behind a stalled sink what is held is bounded, the rest get 503 at once, and throughput returns', async () => {
  const { script, open } = gate();
  backend.answer(script);
  const body = encode('logs', logs([log('x'.repeat(1024 * 1024)), log('y')]));
  const answers = [];
  const callers = numbers(80).map(async () => answers.push(await weir.post('logs', body, { path: '/pairs' })));
  await eventually(() => expect(answers.length + backend.requests.length).toBe(80));
  expect(backend.requests.length).toBeLessThan(32);
  expect(new Set(answers.map(({ status, headers }) => `${status} ${headers.get('retry-after')}`))).toEqual(
    new Set(['503 2']),
  );
  open({});
  await Promise.all(callers);
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(backend.requests.length);
  expect((await weir.post('logs', body, { path: '/pairs' })).status).toBe(200);
});

test('a request of nearly 20 MiB goes through a batch whole', async () => {
  const body = Buffer.concat(Array(20).fill(encode('logs', logs([log('x'.repeat(1024 * 1024 - 100))]))));
  expect((await weir.post('logs', body, { path: '/pairs' })).status).toBe(200);
  expect(Buffer.concat(backend.requests.map((request) => request.body)).equals(body)).toBe(true);
});

// Last, because a drain is for good.
test('a number of shards spreads callers over that many objects', async () => {
  const answers = [];
  for (const n of numbers(40)) {
    answers.push(send('sharded', n));
    await entered('sharded', answers.length);
  }
  await weir.admin('/drain', { method: 'POST' });
  await Promise.all(answers);
  expect([backend.requests.length, arrived().length]).toEqual([3, 40]);
});
