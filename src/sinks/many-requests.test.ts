/** Events that take several requests. */
import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { recordsOf, startBackend } from '../../test/support/backend.ts';
import { bodiesIn, logEvent, openSink } from '../../test/support/open-sink.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import { NoMemory } from '../component/reservation.ts';
import otlp from './otlp/index.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterEach(() => vi.useRealTimers());
afterAll(() => backend.close());

const send = (event, spec = {}, call = {}) => openSink(otlp, { url: backend.url, ...spec }).send(event, call);
const arrived = () => backend.records('logs').map(({ record }) => record.body.string_value);
const numbered = (count: number, length = 100) => Array.from({ length: count }, (_, i) => `${i}`.padEnd(length, '.'));
const below = (resourceBytes: number, bodies: string[]) => [
  payloadOf(
    'logs',
    logs(
      bodies.map((body) => log(body)),
      { large: 'x'.repeat(resourceBytes) },
    ),
  ),
];

/** Takes one of `numbered`'s records. */
const ONE_EACH = { max_request_bytes: 200 };

describe.each([true, false])('where ordered is %s', (ordered) => {
  it('every piece is sent after one is refused, and only that one is given back', async () => {
    backend.answerNext({ status: 400 });
    const [first, ...others] = numbered(20);
    const { failure } = await send(logEvent(first, ...others), ONE_EACH, { ordered });
    expect([failure?.kind, bodiesIn(failure?.remaining)]).toEqual(['reject', [first]]);
    expect(arrived().sort()).toEqual(others.sort());
  });

  it('a destination that is down gets one request', async () => {
    backend.answer({ status: 503 });
    const { failure } = await send(logEvent(...numbered(20)), ONE_EACH, { ordered });
    expect(failure).toMatchObject({ kind: 'retry', remaining: undefined });
    expect(backend.requests).toHaveLength(1);
  });

  it('what is given back after a failure is all that did not arrive, in order', async () => {
    const bodies = numbered(40);
    backend.answer(({ body }) => ({ status: body.includes(bodies[3]) ? 400 : body.includes(bodies[9]) ? 503 : 200 }));
    const { failure } = await send(logEvent(...bodies), ONE_EACH, { ordered });
    expect(failure?.kind).toBe('retry');
    expect(bodiesIn(failure?.remaining)).toEqual(bodies.filter((body) => !arrived().includes(body)));
  });

  it('a resource that is too large costs a few requests, and not its neighbours', async () => {
    backend.answer(({ body }) => ({ status: body.length > 65_536 ? 413 : 200 }));
    const data = logs(
      Array.from({ length: 5000 }, (_, i) => log(`line ${(i * 7919) % 5003}`)),
      { large: 'x'.repeat(70_000) },
    );
    data.resource_logs.push(...logs([log('neighbour')]).resource_logs);
    const { failure, leftOut } = await send([payloadOf('logs', data)], {}, { ordered });
    expect({ failure, leftOut }).toEqual({ failure: undefined, leftOut: { too_large: 5000 } });
    expect(arrived()).toEqual(['neighbour']);
    expect(backend.requests.length).toBeLessThan(ordered ? 12 : 4);
  });

  it('a large resource that fits loses only the records that do not', async () => {
    backend.answer(({ body }) => ({ status: body.length > 65_536 ? 413 : 200 }));
    const bodies = numbered(200);
    const { leftOut } = await send(below(60_000, ['y'.repeat(6000), ...bodies]), {}, { ordered });
    expect(leftOut).toEqual({ too_large: 1 });
    expect(ordered ? arrived() : arrived().sort()).toEqual(ordered ? bodies : bodies.sort());
  });

  it('records that fit once compressed are sent, after any number that did not', async () => {
    backend.answer(({ headers }) => ({ status: headers['content-length'] > 8000 ? 413 : 200 }));
    const noise = numbered(16).map(() => randomBytes(10_000).toString('hex'));
    const event = logEvent(...noise, ...numbered(16).map((n) => n.padEnd(25_000, 'x')));
    expect((await send(event, { compression: 'gzip' }, { ordered })).leftOut).toEqual({ too_large: 16 });
  });

  it('a destination that answers 413 to everything is not asked about each record', async () => {
    backend.answer({ status: 413 });
    expect((await send(logEvent(...numbered(2000)), {}, { ordered })).leftOut).toEqual({ too_large: 2000 });
    expect(backend.requests.length).toBeLessThan(30);
  });
});

describe('a slow destination', () => {
  /** Each answer takes `ms` on a clock of the test's own. */
  async function sendSlowly(ms: number, call = {}) {
    vi.useFakeTimers();
    const seen = { requests: 0, underWay: 0, most: 0 };
    const fetch = (_url, { signal }) =>
      new Promise((resolve, reject) => {
        seen.requests++;
        seen.most = Math.max(seen.most, ++seen.underWay);
        signal.addEventListener('abort', reject);
        setTimeout(() => {
          seen.underWay--;
          resolve(new Response(null, { headers: { 'content-length': '0' } }));
        }, ms);
      });
    const sink = openSink(otlp, { url: 'http://slow', via: 'SLOW', timeout: '1s', ...ONE_EACH }, { SLOW: { fetch } });
    const sent = sink.send(logEvent(...numbered(30)), call);
    await vi.runAllTimersAsync();
    return { ...(await sent), ...seen };
  }

  it('gets five requests at a time, for longer than the time-out', async () => {
    expect(await sendSlowly(900, { ordered: false })).toMatchObject({ failure: undefined, requests: 30, most: 5 });
  });

  it('gets one at a time in an ordered stream', async () => {
    expect(await sendSlowly(900)).toMatchObject({ failure: undefined, requests: 30, most: 1 });
  });

  it('is given up when it answers nothing within the time-out', async () => {
    expect(await sendSlowly(1100)).toMatchObject({ failure: { kind: 'retry' }, requests: 1 });
  });

  it("is given up at the caller's deadline", async () => {
    const { failure } = await sendSlowly(900, { timeLeft: () => 2000 });
    expect(bodiesIn(failure?.remaining)).toEqual(numbered(30).slice(2));
  });
});

describe.each(['protobuf', 'json'])('max_request_bytes with %s', (encoding) => {
  it('cuts at record boundaries, and a larger record goes alone', async () => {
    const bodies = [...numbered(50), 'x'.repeat(5000), ...numbered(50)];
    expect(await send(logEvent(...bodies), { encoding, max_request_bytes: 2000 })).toMatchObject({ leftOut: {} });
    expect(arrived()).toEqual(bodies);
    const over = backend.requests.filter(({ body }) => body.length > 2000);
    expect(over.map((request) => recordsOf(request).length)).toEqual([1]);
    expect(backend.requests.length).toBeLessThan(16);
  });

  it('does not send a larger resource once for each record', async () => {
    await send(below(70_000, numbered(1000)), { encoding, max_request_bytes: '64KiB' });
    expect(arrived()).toEqual(numbered(1000));
    expect(backend.requests.length).toBeLessThan(4);
  });

  it('rejects at once a resource that would be repeated into gigabytes', async () => {
    const { failure } = await send(below(999_000, numbered(5000, 500)), { encoding, max_request_bytes: '1MB' });
    expect(failure).toMatchObject({ kind: 'reject', message: expect.stringContaining('repeating the resource') });
    expect(backend.requests).toEqual([]);
  });
});

describe('memory', () => {
  const sendWithin = (room: number) =>
    send(
      logEvent(...numbered(12, 100_000)),
      { max_request_bytes: 150_000 },
      {
        ordered: false,
        reserve(bytes) {
          if (bytes > room) throw new NoMemory();
        },
      },
    );

  it('for one request at a time is enough', async () => {
    expect((await sendWithin(150_000)).failure).toBeUndefined();
    expect(arrived().sort()).toEqual(numbered(12, 100_000).sort());
  });

  it('for none is a retry', async () => {
    expect((await sendWithin(1000)).failure).toMatchObject({
      kind: 'retry',
      message: expect.stringContaining('in flight'),
    });
    expect(backend.requests).toEqual([]);
  });
});
