import fc from 'fast-check';
import protobuf from 'protobufjs';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { anyData, seeded } from '../../../test/support/arbitrary.ts';
import { startBackend } from '../../../test/support/backend.ts';
import { logEvent, openSink, problemsOf } from '../../../test/support/open-sink.ts';
import { decode, flatten, payloadOf } from '../../../test/support/oracle.ts';
import { span, traces } from '../../../test/support/telemetry.ts';
import otlp from './index.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());

const spans = payloadOf('traces', traces([span('s')]));

it.each([
  { encoding: 'protobuf', compression: 'none' },
  { encoding: 'json', compression: 'gzip' },
])('delivers any records unchanged as $encoding with compression $compression', async (spec) => {
  const sink = openSink(otlp, { url: backend.url, ...spec });
  await fc.assert(
    fc.asyncProperty(anyData, async ({ signal, data }) => {
      const payload = payloadOf(signal, data);
      fc.pre(payload.count > 0);
      backend.reset();
      await sink.send([payload]);
      expect(backend.records(signal)).toEqual(flatten(decode(signal, payload.bytes)));
      expect(backend.requests[0].headers['content-type']).toContain(spec.encoding);
      expect(backend.requests[0].headers['content-encoding'] ?? 'none').toBe(spec.compression);
    }),
    seeded(15),
  );
});

describe('the address', () => {
  it("is the base with the signal's path, unless the signal has its own", async () => {
    await openSink(otlp, { url: `${backend.url}/otlp/`, traces_url: `${backend.url}/spans` }).send([
      ...logEvent('a'),
      spans,
    ]);
    expect(backend.requests.map(({ path }) => path).sort()).toEqual(['/otlp/v1/logs', '/spans']);
  });

  it('may be missing for a signal, whose records are then counted and reported', async () => {
    const result = await openSink(otlp, { logs_url: `${backend.url}/v1/logs` }).send([...logEvent('a'), spans]);
    expect(result).toEqual({
      failure: undefined,
      leftOut: { no_address: 1 },
      warnings: ['the sink has no address for traces'],
    });
    expect(backend.records('logs')).toHaveLength(1);
  });

  it('must be given, and a base must not name a signal', () => {
    expect(problemsOf(otlp, {})).toEqual([expect.stringContaining('needs url')]);
    expect(problemsOf(otlp, { url: 'https://example.test/v1/logs' })).toEqual([
      expect.stringContaining('url: is a base'),
    ]);
  });
});

describe('an answer of success', () => {
  const partial = (rejected: number, message: string) =>
    protobuf.Writer.create().uint32(10).fork().uint32(8).int64(rejected).uint32(18).string(message).ldelim().finish();

  function answered(body) {
    backend.answer({ body });
    return openSink(otlp, { url: backend.url }).send(logEvent('a', 'b', 'c'));
  }

  it.each([
    ['protobuf', partial(2, 'too old')],
    ['JSON', { partialSuccess: { rejectedLogRecords: '2', errorMessage: 'too old' } }],
    ['snake-case JSON', { partial_success: { rejected_log_records: 2, error_message: 'too old' } }],
  ])('has its rejections counted and passed on from %s', async (_, body) => {
    expect(await answered(body)).toEqual({
      failure: undefined,
      leftOut: { rejected_by_destination: 2 },
      warnings: ['the destination rejected records: too old'],
    });
  });

  it.each([
    ['protobuf', partial(2, 'x'.repeat(100_000))],
    ['JSON', { partialSuccess: { rejectedLogRecords: '2', errorMessage: 'x'.repeat(100_000) } }],
  ])('has its rejections counted from %s that is too long to read whole', async (_, body) => {
    expect((await answered(body)).leftOut).toEqual({ rejected_by_destination: 2 });
  });

  it('cannot reject more records than were sent', async () => {
    expect((await answered(partial(99, ''))).leftOut).toEqual({ rejected_by_destination: 3 });
  });

  it('has its warning passed on', async () => {
    expect(await answered(partial(0, 'slow down'))).toMatchObject({ warnings: ['the destination warns: slow down'] });
  });

  it.each([Uint8Array.of(10, 0), 'accepted', 'null', '{"partialSuccess":{}}'])('of %j says nothing', async (body) => {
    expect(await answered(body)).toEqual({ failure: undefined, leftOut: {}, warnings: [] });
  });

  it('that is a web page is no delivery', async () => {
    expect((await answered('<!DOCTYPE html><title>Sign in</title>')).failure?.kind).toBe('retry');
  });
});
