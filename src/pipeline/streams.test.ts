import { describe, expect, test } from 'vitest';
import { pass, useFakeClock, watch } from '../../test/support/fake-clock.ts';
import { encode } from '../../test/support/oracle.ts';
import { runTopology } from '../../test/support/pipeline.ts';
import { gauge, log, logs, metrics, span, traces } from '../../test/support/telemetry.ts';
import { reject, retry } from '../component/outcome.ts';

useFakeClock();

const capture = (name, fields = {}) => ({ name, type: 'capture', ...fields });
const stream = (name, fields = {}) => ({ name, source: 'in', sinks: [capture(name)], ...fields });
const streams = (list, options?) => runTopology({ sources: [{ name: 'in', type: 'otlp' }], streams: list }, options);
const ONE = logs([log('a')]);

describe('streams', () => {
  test('each sees the event as it arrived, whatever the others do to theirs', async () => {
    const change = { name: 'change', type: 'transform', spec: { steps: [{ set: 'body', value: "'changed'" }] } };
    const weir = await streams([stream('first', { stages: [change] }), stream('second')]);
    await weir.post('logs', ONE);
    expect([weir.labels('first'), weir.labels('second')]).toEqual([['changed'], ['a']]);
  });

  test('one can read several sources, and tell them apart', async () => {
    const weir = await runTopology({
      sources: ['web', 'app', 'other'].map((name) => ({ name, type: 'otlp', spec: { path: name } })),
      streams: [
        {
          name: 'main',
          source: ['web', 'app'],
          filter: "request.source == 'app'",
          sinks: [capture('out', { from: 'web' })],
        },
      ],
    });
    for (const name of ['web', 'app', 'other']) await weir.post('logs', logs([log(name)]), { path: `/${name}` });
    expect(weir.labels()).toEqual(['app']);
  });

  test('a filter is opt-in: a signal that it does not name stays out', async () => {
    const weir = await runTopology({ filter: { logs: true, traces: "span.name == 'kept'" } });
    await weir.post('logs', ONE);
    await weir.post('metrics', metrics([gauge('gone')]));
    await weir.post('traces', traces([span('kept'), span('gone')]));
    expect(weir.labels()).toEqual(['a', 'kept']);
    expect(weir.counts('main/')).toMatchObject({ in: 4, out: 2, dropped: { filtered: 2 } });
  });

  test.each([
    [undefined, 422, []],
    ['match', 200, ['a']],
    ['no_match', 200, []],
  ])('a failing condition with on_error %s answers %i', async (on_error, status, delivered) => {
    const weir = await runTopology({ filter: { logs: "record.attributes[0].key == ''", on_error } });
    expect([(await weir.post('logs', ONE)).status, weir.labels()]).toEqual([status, delivered]);
  });

  test('with none active, the answer is 200 and counts every record', async () => {
    const weir = await streams([stream('off', { active: false })]);
    expect(await weir.post('logs', logs([log('a'), log('b')]))).toMatchObject({ status: 200, rejected: 2 });
    expect([weir.labels('off'), weir.counts('in').dropped]).toEqual([[], { no_active_stream: 2 }]);
  });

  test('a slow one holds back the answer, and a retry outranks a rejection', async () => {
    const slow = () => new Promise((resolve) => setTimeout(resolve, 1000, retry('down')));
    const weir = await streams([stream('fine'), stream('picky'), stream('slow')], {
      answers: { slow, picky: () => reject('no') },
    });
    const answer = watch(weir.post('logs', ONE));
    await pass(999);
    expect(answer.status).toBeUndefined();
    await pass(1);
    expect(answer).toMatchObject({ status: 503, message: 'sink "slow" of stream "slow": down' });
    expect(answer.headers.get('retry-after')).toBe('2');
  });

  test('partial_success has the largest count among branches', async () => {
    const leaving = (count) => (_, call) => call.leaveOut('too_large', count, 'too large');
    const weir = await streams([stream('x'), stream('y')], { answers: { x: leaving(1), y: leaving(2) } });
    expect((await weir.post('logs', logs([log('a'), log('b'), log('c')]))).rejected).toBe(2);
  });

  test('they can share a destination', async () => {
    const weir = await runTopology({
      sources: [{ name: 'in', type: 'otlp' }],
      destinations: [capture('shared')],
      streams: ['x', 'y'].map((name) => stream(name, { sinks: [{ name: 'out', destination: 'shared' }] })),
    });
    await weir.post('logs', ONE);
    expect(weir.labels()).toEqual(['a', 'a']);
  });

  test('a sink that throws is a retry, and its error reaches the operator alone', async () => {
    const out = () => Promise.reject(new Error('at 10.0.0.7 with s3cr3t-token'));
    const weir = await runTopology(
      { filter: "'${env:TOKEN}' != ''" },
      { env: { TOKEN: 's3cr3t-token' }, answers: { out } },
    );
    expect(await weir.post('logs', ONE)).toMatchObject({
      status: 503,
      message: 'sink "out" of stream "main": it failed unexpectedly',
    });
    expect(weir.complaints).toEqual([expect.stringContaining('at 10.0.0.7 with ${env:TOKEN}')]);
  });
});

describe('routes', () => {
  const routes = { a: "attributes.has_attr('a')", b: "attributes.has_attr('b')" };
  const DATA = logs([log('a', { a: 1 }), log('both', { a: 1, b: 1 }), log('b', { b: 1 }), log('none')]);

  test('a sink takes each matching record once, one without routes takes all, and _default the rest', async () => {
    const sinks = [
      capture('a', { route: 'a' }),
      capture('ab', { routes: ['a', 'b'] }),
      capture('all'),
      capture('rest', { route: '_default' }),
    ];
    const weir = await runTopology({ routes, sinks });
    await weir.post('logs', DATA);
    expect(sinks.map(({ name }) => weir.labels(name))).toEqual([
      ['a', 'both'],
      ['a', 'both', 'b'],
      ['a', 'both', 'b', 'none'],
      ['none'],
    ]);
  });

  test('what reaches no sink is counted as unrouted, and is no partial success', async () => {
    const weir = await runTopology({
      routes,
      sinks: [capture('a', { route: 'a' }), capture('rest', { route: '_default' })],
    });
    expect(await weir.post('logs', DATA)).toMatchObject({ status: 200, rejected: 0 });
    expect(weir.counts('main/')).toMatchObject({ in: 4, out: 3, dropped: { unrouted: 1 } });
  });

  test("a stage can take a route, and a route sees its parent's output", async () => {
    const stages = [
      { name: 'mark', type: 'transform', route: 'a', spec: { steps: [{ set: 'attributes.b', value: 1 }] } },
    ];
    const weir = await runTopology({ routes, stages, sinks: [capture('out', { route: 'b' })] });
    await weir.post('logs', DATA);
    expect(weir.labels()).toEqual(['a', 'both']);
  });

  test('a route is evaluated once per record, however many children use it', async () => {
    const weir = await runTopology({ routes, sinks: ['x', 'y', 'z'].map((name) => capture(name, { route: 'a' })) });
    const condition = weir.pipeline.topology.streams[0].conditions.get('a');
    const bind = condition.bind.bind(condition);
    let evaluations = 0;
    condition.bind = (...given) => {
      const matches = bind(...given);
      return (cursor) => ++evaluations > 0 && matches(cursor);
    };
    await weir.post('logs', DATA);
    expect([evaluations, weir.labels('z')]).toEqual([4, ['a', 'both']]);
  });

  test('a route that fails rejects the event before any sink has it', async () => {
    const weir = await runTopology({
      routes: { first: "attributes[0].key == 'a'" },
      sinks: [capture('all'), capture('a', { route: 'first' })],
    });
    expect(await weir.post('logs', DATA)).toMatchObject({
      status: 422,
      message: expect.stringContaining('route "first"'),
    });
    expect(weir.attempts('all')).toEqual([]);
  });
});

describe('required: false', () => {
  const withExtra = (extra, fields = {}) =>
    runTopology({ sinks: [capture('out'), capture('extra', { required: false, ...fields })] }, { answers: { extra } });

  test('its failure is counted and changes no answer', async () => {
    const weir = await withExtra(() => retry('down'));
    expect(await weir.post('logs', ONE)).toMatchObject({ status: 200, rejected: 0, message: '' });
    await weir.idle();
    expect(weir.counts('main/extra')).toMatchObject({ in: 1, failed: 1 });
  });

  test('nobody waits for it, it holds no more than max_pending_bytes, and it gives that back', async () => {
    const weir = await withExtra(() => new Promise((resolve) => setTimeout(resolve, 5000)), {
      max_pending_bytes: '2.5kb',
    });
    const before = weir.memory.used;
    for (let i = 0; i < 5; i++) expect((await weir.post('logs', logs([log('x'.repeat(1000))]))).status).toBe(200);
    await pass(5000);
    expect(weir.counts('main/extra')).toMatchObject({ in: 5, out: 2, dropped: { overflow: 3 } });
    expect(weir.memory.used).toBe(before);
  });

  test('however much it may hold, a stalled one leaves the sources their memory', async () => {
    const weir = await withExtra(() => new Promise((resolve) => setTimeout(resolve, 5000)), {
      max_pending_bytes: '1GiB',
    });
    const body = encode('logs', logs([log('x'.repeat(8_000_000))]));
    for (let i = 0; i < 9; i++) expect((await weir.post('logs', body)).status).toBe(200);
    await pass(5000);
    expect(weir.counts('main/extra')).toMatchObject({ out: 2, dropped: { overflow: 7 } });
  });
});

describe('retry', () => {
  const flaky = (results, fields, spec?) =>
    runTopology(
      { spec, sinks: [capture('steady'), capture('out', fields)] },
      { answers: { out: () => results.shift() } },
    );

  test.each([
    ['beside the spec', { retry: { max_attempts: 3 } }],
    ['in the spec', { spec: { retry: { max_attempts: 3 } } }],
  ])('%s, it repeats that sink alone', async (_, fields) => {
    const weir = await flaky([retry('blip'), retry('blip')], fields);
    const answer = watch(weir.post('logs', ONE));
    await pass(400);
    expect([answer.status, weir.attempts().length, weir.attempts('steady').length]).toEqual([200, 3, 1]);
    expect(weir.counts('main/out')).toMatchObject({ in: 1, out: 1, failed: 0, notes: { retried: 2 } });
  });

  test("it waits out the destination's Retry-After, unless that is past the delivery_timeout", async () => {
    const weir = await flaky(
      [retry('busy', { afterMs: 2000 }), retry('busy', { afterMs: 2000 })],
      { retry: { max_attempts: 9 } },
      { delivery_timeout: '3s' },
    );
    const answer = watch(weir.post('logs', ONE));
    await pass(1999);
    expect(weir.attempts()).toHaveLength(1);
    await pass(1);
    expect([answer.status, weir.attempts().length]).toEqual([503, 2]);
  });

  test('it never repeats a rejection', async () => {
    const weir = await flaky([reject('no')], { retry: { max_attempts: 3 } });
    expect([(await weir.post('logs', ONE)).status, weir.attempts().length]).toEqual([422, 1]);
  });

  test('it sends again only what the destination did not take, under the same id', async () => {
    const ids = [];
    const out = ([payload], call) =>
      ids.push(call.id) === 1 ? retry('half', { remaining: [payload.slice(1)] }) : undefined;
    const weir = await runTopology({ sinks: [capture('out', { retry: { max_attempts: 2 } })] }, { answers: { out } });
    watch(weir.post('logs', logs([log('a'), log('b')])));
    await pass(200);
    expect([weir.labels(), ids[0] === ids[1]]).toEqual([['b'], true]);
    expect(weir.counts('main/out')).toMatchObject({ in: 2, out: 2 });
  });
});
