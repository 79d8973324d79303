import { afterAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { recordsOf, startBackend } from '../../test/support/backend.ts';
import { bodiesIn, logEvent, openSink } from '../../test/support/open-sink.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { gauge, metrics, span, traces } from '../../test/support/telemetry.ts';
import otlp from './otlp/index.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());

const send = (event, spec = {}, call = {}) => openSink(otlp, { url: backend.url, ...spec }).send(event, call);
const arrived = () => backend.records('logs').map(({ record }) => record.body.string_value);

describe('a status', () => {
  it.each([200, 202, 204])('of %i is a delivery', async (status) => {
    backend.answer({ status });
    expect((await send(logEvent('a'))).failure).toBeUndefined();
  });

  it.each([400, 422])('of %i rejects', async (status) => {
    backend.answer({ status });
    expect((await send(logEvent('a'))).failure?.kind).toBe('reject');
  });

  it.each([401, 403, 404, 408, 415, 429, 500, 503])('of %i is a retry', async (status) => {
    backend.answer({ status });
    expect((await send(logEvent('a'))).failure).toMatchObject({ kind: 'retry', remaining: undefined });
  });

  it('that redirects is not followed', async () => {
    backend.answerNext({ status: 307, headers: { location: `${backend.url}/elsewhere` } });
    const { failure } = await send(logEvent('a'));
    expect(failure).toMatchObject({ kind: 'retry', detail: expect.stringContaining('redirects are not followed') });
    expect(backend.requests).toHaveLength(1);
  });

  it('brings its Retry-After, in seconds or as a date', async () => {
    const after = async (header: string) => {
      backend.answer({ status: 429, headers: { 'retry-after': header } });
      return (await send(logEvent('a'))).failure?.afterMs;
    };
    expect(await after('3')).toBe(3000);
    expect(await after(new Date(Date.now() + 3_600_000).toUTCString())).toBeGreaterThan(3_500_000);
    expect(await after('soon')).toBeUndefined();
  });

  it("is explained to the operator alone, without the request's credentials", async () => {
    backend.answer(({ headers, path }) => ({
      status: 401,
      body: `no tenant\nfor ${headers.authorization} at ${headers.host}${path} ${'x'.repeat(1_000_000)}`,
    }));
    const spec = { url: `${backend.url}?key=query-secret`, headers: { Authorization: 'Bearer header-secret' } };
    const { failure } = await send(logEvent('a'), spec);
    expect(failure?.message).toBe('the destination answered with status 401');
    expect(failure?.detail).toContain('no tenant for Bearer [hidden] at [hidden]/v1/logs?key=[hidden]');
    expect(failure?.detail?.length).toBeLessThan(600);
  });
});

describe('a destination that', () => {
  it.each(['hang', 'stall'] as const)(
    'chooses to %s is given up on in time, and its connection closed',
    async (fault) => {
      backend.answer({ fault });
      const { failure } = await send(logEvent('a'), {}, { timeLeft: () => 100 });
      expect(failure).toMatchObject({ kind: 'retry', message: 'the destination did not answer in time' });
      await vi.waitFor(() => expect(backend.requests.every(({ abandoned }) => abandoned)).toBe(true), 10_000);
    },
  );

  it.each(['reset', 'cut'] as const)('chooses to %s its answer is a retry', async (fault) => {
    backend.answer({ fault });
    const { failure } = await send(logEvent('a'));
    expect(failure).toMatchObject({ kind: 'retry', message: 'the connection to the destination failed' });
  });

  it('is still working when the client goes away is let go', async () => {
    const client = new AbortController();
    backend.answer(() => {
      client.abort();
      return { fault: 'hang' };
    });
    const { failure } = await send(logEvent('a'), { timeout: '1h' }, { signal: client.signal });
    expect(failure?.message).toContain('went away');
  });

  it('cannot be waited for at all is not called', async () => {
    expect((await send(logEvent('a'), {}, { timeLeft: () => 0 })).failure?.kind).toBe('retry');
    expect((await send(logEvent('a'), {}, { signal: AbortSignal.abort() })).failure?.kind).toBe('retry');
    expect(backend.requests).toEqual([]);
  });
});

describe('a 413', () => {
  it('halves the payload, in order, and leaves out only what is too large by itself', async () => {
    backend.answer((request) => ({
      status: recordsOf(request).length > 2 || request.body.includes('huge') ? 413 : 200,
    }));
    const { failure, leftOut } = await send(logEvent('a', 'b', 'c', 'huge', 'd', 'e', 'f'));
    expect({ failure, leftOut }).toEqual({ failure: undefined, leftOut: { too_large: 1 } });
    expect(arrived()).toEqual(['a', 'b', 'c', 'd', 'e', 'f']);
  });

  it('that is followed by a failure stops there, and gives back what did not arrive', async () => {
    backend.answerNext({ status: 413 }, { status: 413 }, {}, { status: 503 });
    const { failure } = await send(logEvent('a', 'b', 'c', 'd'));
    expect(arrived()).toEqual(['a']);
    expect(bodiesIn(failure?.remaining)).toEqual(['b', 'c', 'd']);
    expect(failure?.remaining).toHaveLength(1);
  });
});

describe('the signals of one event', () => {
  const event = [
    ...logEvent('a'),
    payloadOf('metrics', metrics([gauge('m')])),
    payloadOf('traces', traces([span('s')])),
  ];

  it('go side by side', async () => {
    backend.answer(() => vi.waitUntil(() => backend.requests.length === 3, 10_000).then(() => ({})));
    expect((await send(event)).failure).toBeUndefined();
  });

  it('fail apart, and a retry outranks a rejection', async () => {
    backend.answer(({ signal }) => ({ status: { logs: 400, metrics: 200, traces: 503 }[signal as string] }));
    const { failure } = await send(event);
    expect(failure?.kind).toBe('retry');
    expect(failure?.remaining?.map(({ signal }) => signal)).toEqual(['logs', 'traces']);
  });
});
