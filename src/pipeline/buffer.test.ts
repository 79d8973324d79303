import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { errorsOf } from '../../test/support/pipeline.ts';
import {
  BROKEN,
  DOWN,
  HOUR,
  MINUTE,
  mentions,
  numbered,
  REFUSED,
  runStoring,
  SECOND,
} from '../../test/support/storing.ts';
import { MAX_ROW_BYTES, rowsOf } from '../component/store.ts';
import { wait } from '../util/wait.ts';

const out = (buffer = true, more = {}) => ({ name: 'out', type: 'capture', buffer, ...more });
const buffered = (buffer?, stream = {}) => runStoring({ sinks: [out(buffer)], ...stream });
const ALWAYS = { store: 'always' };
const NOTHING = { records: 0, setAside: 0 };

/** With the sink down and these requests stored. */
async function inOutage(requests, buffer?, stream?) {
  const weir = await buffered(buffer, stream);
  weir.answers.out = () => DOWN;
  for (const bodies of requests) expect(await weir.send(bodies)).toBe('delivered');
  return weir;
}

describe('a healthy sink', () => {
  test('is sent to directly, and no object is used', async () => {
    const weir = await buffered();
    const storage = vi.spyOn(weir.running, 'storage');
    expect(await weir.send(['a'])).toBe('delivered');
    expect(weir.labels()).toEqual(['a']);
    expect(storage).not.toHaveBeenCalled();
  });

  test('below a batch causes no write', async () => {
    const weir = await buffered(true, { stages: [{ name: 'batch', type: 'batch' }] });
    const storage = weir.running.storage('batch main/batch');
    const writes = [vi.spyOn(storage, 'setAlarm'), vi.spyOn(storage.store('backlog\nbuffer main/out/buffer'), 'add')];
    expect(await weir.send(['a'])).toBe('delivered');
    for (const write of writes) expect(write).not.toHaveBeenCalled();
    weir.answers.out = () => DOWN;
    expect(await weir.send(['b'])).toBe('delivered');
    for (const write of writes) expect(write).toHaveBeenCalled();
  });

  test('still rejects, also straight after an outage', async () => {
    const weir = await inOutage([['a']]);
    weir.answers.out = (event) => (mentions(event, 'bad') ? REFUSED : undefined);
    await weir.pass(MINUTE);
    expect(await weir.send(['bad'])).toBe('reject');
    expect(weir.counts('main/out')).toMatchObject({ in: 2, out: 1, failed: 1 });
    expect(weir.rows()).toEqual([]);
  });

  test('is not waited for with store: always', async () => {
    const weir = await buffered(ALWAYS);
    weir.answers.out = () => wait(SECOND, undefined, weir.clock).then(() => undefined);
    expect(await weir.send(['a'])).toBe('delivered');
    expect([weir.labels(), weir.held().records]).toEqual([[], 1]);
    await weir.pass(SECOND);
    expect([weir.labels(), weir.rows()]).toEqual([['a'], []]);
  });
});

describe('an outage', () => {
  test('gets probes, and then the backlog in large requests, each record once', async () => {
    const weir = await inOutage([]);
    const sent = [];
    for (let i = 0; i < 600; i++) {
      sent.push(...numbered(10, `${'x'.repeat(200)} ${i} `));
      expect(await weir.send(sent.slice(-10))).toBe('delivered');
      await weir.pass(SECOND);
    }
    expect(weir.attempts().length).toBeLessThan(80);
    expect(
      weir
        .attempts()
        .slice(3)
        .every(([{ count }]) => count === 1),
    ).toBe(true);
    expect(weir.held()).toEqual({ records: 6000, setAside: 0 });
    expect(weir.rows().length).toBeLessThan(150);
    expect(weir.counts('main/out')).toMatchObject({ in: 0, failed: 0 });

    weir.answers.out = undefined;
    await weir.pass(31 * SECOND);
    expect(weir.labels().sort()).toEqual(sent.sort());
    expect(weir.events().length).toBeLessThan(10);
    expect(weir.counts('main/out')).toMatchObject({ in: 6000, out: 6000 });
  });

  test('is caught up on without driving a slow backend into timeouts', async () => {
    const weir = await inOutage(Array.from({ length: 30 }, (_, i) => numbered(100, `${'x'.repeat(4000)} ${i} `)));
    let [freeAt, longest] = [0, 0];
    // It works off 500 kB a second, one request after another.
    weir.answers.out = async ([{ size }]) => {
      const now = weir.clock.now();
      freeAt = Math.max(freeAt, now) + size / 500;
      longest = Math.max(longest, freeAt - now);
      await wait(freeAt - now, undefined, weir.clock);
    };
    await weir.pass(30 * SECOND);
    expect(weir.counts('main/out').out).toBe(3000);
    expect(longest).toBeLessThan(3 * SECOND);
  });

  test('leaves no row and no alarm once it is over', async () => {
    const weir = await inOutage([['a']]);
    const storage = weir.running.storage(weir.holdings()[0].object);
    await weir.pass(HOUR);
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect([weir.labels(), weir.rows(), [...rowsOf(storage.store('wakes'))]]).toEqual([['a'], [], []]);
    const woken = vi.spyOn(weir.running, 'object');
    await weir.pass(48 * HOUR);
    expect(woken).not.toHaveBeenCalled();
  });

  test('of a backend that hangs costs the first caller no answer, and later ones no wait', async () => {
    const weir = await buffered();
    weir.answers.out = (_event, call) => wait(call.timeLeft(MINUTE), undefined, weir.clock).then(() => BROKEN);
    const waits = [];
    for (const body of 'ab') {
      const startedAt = weir.clock.now();
      expect(await weir.send([body])).toBe('delivered');
      waits.push(weir.clock.now() - startedAt);
    }
    expect(waits).toEqual([6 * SECOND, 0]);
  });

  test('honours Retry-After, also across a restart', async () => {
    const weir = await buffered();
    weir.answers.out = () => ({ ...DOWN, afterMs: 10 * MINUTE });
    await weir.send(['a']);
    weir.answers.out = undefined;
    weir.restart();
    await weir.pass(9 * MINUTE);
    expect(weir.attempts()).toHaveLength(1);
    await weir.pass(2 * MINUTE);
    expect(weir.labels()).toEqual(['a']);
  });

  test('honours a Retry-After across a restart after a longer one was cut short', async () => {
    const weir = await buffered();
    weir.answers.out = () => ({ ...DOWN, afterMs: HOUR });
    await weir.send(['a']);
    weir.answers.out = () => ({ ...DOWN, afterMs: 10 * MINUTE });
    await weir.act('retry');
    weir.restart();
    await weir.act('read');
    await weir.pass(9 * MINUTE);
    expect(weir.attempts()).toHaveLength(2);
  });

  test('stores only the part that the sink has not taken', async () => {
    const weir = await buffered();
    weir.answers.out = ([payload]) => (payload.count > 2 ? { ...DOWN, remaining: [payload.slice(3)] } : undefined);
    await weir.send([...'abcdefghi']);
    await weir.pass(MINUTE);
    // Of each failed request the first three were taken, and after each comes a probe.
    expect(weir.labels()).toEqual(['d', 'h', 'i']);
    expect(weir.counts('main/out')).toMatchObject({ in: 9, out: 9 });
  });

  test('of one signal holds up no other, and sets nothing aside', async () => {
    const weir = await buffered();
    weir.answers.out = ([{ signal }]) => (signal === 'traces' ? BROKEN : undefined);
    for (let i = 0; i < 50; i++) {
      await weir.send([`span ${i}`], 'traces');
      await weir.send([`log ${i}`]);
      expect(weir.labels()).toHaveLength(i + 1);
      await weir.pass(10 * SECOND);
    }
    expect(weir.held()).toEqual({ records: 50, setAside: 0 });
  });

  test('is not repeated to a sibling', async () => {
    const weir = await runStoring({ sinks: [out(), { name: 'other', type: 'capture' }] }, { out: () => DOWN });
    expect(await weir.send(['a'])).toBe('delivered');
    await weir.pass(MINUTE);
    expect(weir.attempts('other')).toHaveLength(1);
  });

  test('keeps a record that is larger than a row', async () => {
    const large = randomBytes(2 * MAX_ROW_BYTES).toString('base64');
    const weir = await inOutage([['a', large, 'b']]);
    weir.restart();
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect(weir.labels().map((body) => (body === large ? 'large' : body))).toEqual(['a', 'large', 'b']);
    expect(weir.rows()).toEqual([]);
  });

  test('is not stored twice when a batch narrows a rejection down', async () => {
    const batch = { name: 'batch', type: 'batch', spec: { on_reject: 'isolate' } };
    const weir = await runStoring(
      { stages: [batch], sinks: [out(), { name: 'picky', type: 'capture' }] },
      { out: () => DOWN, picky: (event) => (mentions(event, 'bad') ? REFUSED : undefined) },
    );
    for (const body of ['a', 'b', 'bad']) weir.start([body]);
    await weir.pass(SECOND);
    expect(weir.held().records).toBe(3);
  });
});

describe('a record that the backend never takes', () => {
  const poisoned = (failure) => (event) => (mentions(event, 'poison') ? failure : undefined);
  const cases = [REFUSED, BROKEN].flatMap((failure) =>
    [false, true].flatMap((ordered) => [0, 57, 99].map((place) => ({ failure, ordered, place }))),
  );

  test.for(cases)('at $place, with $failure.message and ordered $ordered, is set aside alone', async (given) => {
    const good = numbered(99);
    const weir = await inOutage([good.toSpliced(given.place, 0, 'poison')], true, { ordered: given.ordered });
    weir.answers.out = poisoned(given.failure);
    await weir.pass(30 * SECOND);
    expect(given.ordered ? weir.labels() : weir.labels().sort()).toEqual(given.ordered ? good : good.sort());
    expect(weir.held()).toEqual({ records: 0, setAside: 1 });
    expect(weir.attempts().length).toBeLessThan(40);

    weir.restart();
    weir.answers.out = undefined;
    await weir.pass(2 * HOUR);
    expect(weir.holdings()).toMatchObject([{ setAside: 1, lastError: { message: given.failure.message } }]);
    expect(await weir.act('retry')).toBe(1);
    expect([weir.labels().at(-1), weir.held(), weir.rows()]).toEqual(['poison', NOTHING, []]);
  });

  test('is found out by the data that comes after it, which is not stored for long', async () => {
    const weir = await buffered();
    weir.answers.out = poisoned(BROKEN);
    expect(await weir.send(['poison'])).toBe('delivered');
    for (const body of numbered(100)) {
      await weir.send([body]);
      await weir.pass(100);
    }
    expect([weir.labels().length, weir.held()]).toEqual([100, { records: 0, setAside: 1 }]);
  });

  test.for([false, true])('is not alone, with ordered %s', async (ordered) => {
    const bodies = numbered(200).map((body, i) => (i % 20 < 2 ? `poison ${body}` : body));
    const weir = await inOutage([bodies], true, { ordered });
    weir.answers.out = poisoned(BROKEN);
    await weir.pass(HOUR);
    expect([weir.labels().length, weir.held()]).toEqual([180, { records: 0, setAside: 20 }]);
  });

  test('is got past in an ordered stream, however many come in a row', async () => {
    const weir = await inOutage([[...numbered(20, 'poison'), ...numbered(30)]], true, { ordered: true });
    weir.answers.out = poisoned(BROKEN);
    await weir.pass(2 * HOUR);
    expect(weir.labels()).toEqual(numbered(30));
  });

  test('does not flood a backend that rejects everything', async () => {
    const weir = await inOutage([numbered(20_000)]);
    weir.answers.out = () => REFUSED;
    await weir.pass(MINUTE);
    expect(weir.held()).toEqual({ records: 0, setAside: 20_000 });
    expect(weir.attempts().length).toBeLessThan(4000);
  });

  test('is not suspected of a backend that fails at random, and order holds through outages', async () => {
    const step = fc.record({ down: fc.boolean(), records: fc.integer({ min: 1, max: 3 }), ms: fc.nat(40 * SECOND) });
    const run = async (steps, ordered, restarts) => {
      const weir = await buffered(true, { ordered });
      const sent = [];
      for (const { down, records, ms } of steps) {
        weir.answers.out = () => (down ? BROKEN : undefined);
        sent.push(...numbered(records, 'r', sent.length));
        expect(await weir.send(sent.slice(-records))).toBe('delivered');
        if (restarts && ms % 5 === 0) weir.restart();
        await weir.pass(ms);
      }
      weir.answers.out = undefined;
      await weir.pass(HOUR);
      expect(ordered ? weir.labels() : weir.labels().sort()).toEqual(ordered ? sent : sent.sort());
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 25 }), fc.boolean(), fc.boolean(), run), {
      seed: 4318,
      numRuns: 60,
    });
  });
});

describe('limits', () => {
  const bodies = (i) => [`${i} ${'x'.repeat(1000)}`];
  const heads = (weir) => weir.labels().map((body) => Number.parseInt(body, 10));

  test('a full buffer answers that the client should retry', async () => {
    const weir = await inOutage([0, 1, 2].map(bodies), { max_bytes: 3500 });
    expect(await weir.send(bodies(3))).toBe('retry');
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect(heads(weir).sort()).toEqual([0, 1, 2]);
    expect(weir.counts('main/out')).toMatchObject({ in: 4, out: 3, failed: 1 });
  });

  test('what other objects hold counts too, while the word of it is fresh', async () => {
    const weir = await inOutage([bodies(0)], { max_bytes: 3500 });
    const [{ object, resident, typeName }] = weir.holdings();
    weir.running.meters.learn([
      [`${object}\n${resident}\n${typeName}`, { bytes: 2000, oldestAt: 0, time: weir.clock.now() }],
    ]);
    expect(await weir.send(bodies(1))).toBe('retry');
    await weir.pass(MINUTE);
    expect(await weir.send(bodies(1))).toBe('delivered');
  });

  test('drop_oldest makes room, and counts it', async () => {
    const weir = await inOutage([0, 1, 2, 3, 4].map(bodies), { max_bytes: 3500, when_full: 'drop_oldest' });
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect(heads(weir).sort()).toEqual([2, 3, 4]);
    expect(weir.counts('main/out')).toMatchObject({ in: 5, out: 3, dropped: { overflow: 2 } });
  });

  test('a request that could never be stored is sent, even with store: always', async () => {
    const weir = await buffered({ ...ALWAYS, max_bytes: 100 });
    expect([await weir.send(bodies(0)), heads(weir)]).toEqual(['delivered', [0]]);
  });

  test('old data expires, and is counted', async () => {
    const weir = await inOutage([['old']], { max_age: '1h' });
    await weir.pass(30 * MINUTE);
    await weir.send(['new']);
    await weir.pass(30 * MINUTE - SECOND);
    expect(weir.held().records).toBe(2);
    await weir.pass(SECOND);
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect([weir.labels(), weir.counts('main/out').dropped]).toEqual([['new'], { expired: 1 }]);
  });

  test('a purge counts what it deletes, and what is being sent is counted once', async () => {
    const weir = await inOutage([['a'], ['b', 'c']]);
    weir.answers.out = () => wait(5 * SECOND, undefined, weir.clock).then(() => DOWN);
    await weir.pass(SECOND);
    await weir.send(['d']);
    expect(await weir.act('purge')).toBe(4);
    expect(weir.held()).toEqual(NOTHING);
    await weir.pass(MINUTE);
    expect([weir.counts('main/out'), weir.rows()]).toMatchObject([{ in: 4, dropped: { purged: 4 } }, []]);
  });

  test('an object that something else has crowded passes on what it has tried itself', async () => {
    const weir = await buffered(true, { stages: [{ name: 'batch', type: 'batch' }] });
    weir.running.storage('batch main/batch').store('backlog\nbuffer main/out/buffer').room = () => 0;
    weir.answers.out = () => DOWN;
    expect(await weir.send(['a'])).toBe('delivered');
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect(weir.labels()).toEqual(['a']);
    expect(weir.counts('main/out')).toMatchObject({ in: 1, out: 1 });
  });

  test('a crowded object passes new data on to another, and both drain', async () => {
    const weir = await inOutage([['a']]);
    weir.store().room = () => 0;
    expect(await weir.send(['b'])).toBe('delivered');
    expect(weir.holdings().map(({ records }) => records)).toEqual([1, 1]);
    weir.restart();
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect(weir.labels().sort()).toEqual(['a', 'b']);
    expect(weir.counts('main/out')).toMatchObject({ in: 2, out: 2 });
  });
});

describe('storage that fails', () => {
  const full = () => {
    throw new Error('database or disk is full');
  };

  test.for([
    ['add', full],
    ['commit', async () => full()],
  ])('in %s gives no acknowledgement', async ([method, fault]) => {
    const weir = await inOutage([['a']]);
    const failing = vi.spyOn(weir.store(), method).mockImplementation(fault);
    expect(await weir.send(['b'])).toBe('retry');
    expect(weir.complaints.join()).toContain('disk is full');
    failing.mockRestore();
    expect(await weir.send(['c'])).toBe('delivered');
  });

  test('to write the wake keeps no row of what it has refused', async () => {
    const weir = await inOutage([['a']]);
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    vi.spyOn(weir.running.storage(weir.holdings()[0].object).store('wakes'), 'add').mockImplementation(full);
    weir.answers.out = () => DOWN;
    expect([await weir.send(['b']), weir.rows()]).toEqual(['retry', []]);
  });

  test('once to list the wakes strands nothing', async () => {
    const weir = await inOutage([['a']]);
    const { object } = weir.holdings()[0];
    weir.restart();
    weir.answers.out = undefined;
    vi.spyOn(weir.running.storage(object).store('wakes'), 'list').mockImplementationOnce(full);
    await expect(weir.running.object(object).alarm()).rejects.toThrow();
    await weir.pass(MINUTE);
    expect(weir.labels()).toEqual(['a']);
  });

  test('to write still lets the backlog drain', async () => {
    const weir = await inOutage([['a', 'b']]);
    vi.spyOn(weir.store(), 'add').mockImplementation(full);
    await weir.pass(MINUTE);
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect([weir.labels(), weir.rows()]).toEqual([['a', 'b'], []]);
  });

  test('a damaged row is set aside and reported, and one of a newer format is left as it is', async () => {
    const weir = await inOutage([['a'], ['b']]);
    const store = weir.store();
    const [first] = weir.rows();
    store.add(first.label, store.read(first.id).with(8, 0));
    store.delete(first.id);
    store.add('{"format":1,"sig', new Uint8Array(3));
    const newer = store.add('{"format":2}', new Uint8Array(5));
    weir.restart();
    weir.answers.out = undefined;
    await weir.pass(MINUTE);
    expect([weir.labels(), weir.held()]).toEqual([['b'], { records: 0, setAside: 1 }]);
    expect(weir.complaints.join('\n')).toMatch(
      /1 stored row of a newer release.*1 record set aside: a stored row cannot/s,
    );
    await weir.act('purge');
    await weir.pass(48 * HOUR);
    expect(weir.rows()).toEqual([{ id: newer, label: '{"format":2}', bytes: 5 }]);
  });
});

describe('a push', () => {
  test('that comes during a delivery ends the pause which that delivery then brings', async () => {
    const weir = await inOutage([['a']]);
    weir.answers.out = () => wait(2 * SECOND, undefined, weir.clock).then(() => ({ ...DOWN, afterMs: HOUR }));
    await weir.pass(SECOND);
    weir.answers.out = undefined;
    await weir.push({ sinks: [out({ max_age: '48h' })] });
    await weir.act('follow');
    await weir.pass(MINUTE);
    expect(weir.labels()).toEqual(['a']);
  });

  test('that switches the stream off pauses the backlog', async () => {
    const weir = await inOutage([['a']]);
    await weir.push({ active: false, sinks: [out()] });
    await weir.pass(MINUTE);
    weir.answers.out = undefined;
    await weir.pass(HOUR);
    expect(weir.labels()).toEqual([]);
    await weir.push({ sinks: [out()] });
    await weir.pass(MINUTE);
    expect(weir.labels()).toEqual(['a']);
  });

  test.for([
    ['the sink', { name: 'other', type: 'capture' }],
    ['its buffer', out(false)],
  ])('that removes %s loses nothing, and keeps the max_age', async ([, sink]) => {
    const weir = await inOutage([['a']], { max_age: '72h' });
    weir.answers.out = () => ({ ...DOWN, afterMs: HOUR });
    await weir.push({ sinks: [sink] });
    weir.restart();
    await weir.pass(48 * HOUR);
    weir.answers.out = undefined;
    await weir.pass(2 * HOUR);
    expect([weir.labels(), weir.labels('other')]).toEqual([['a'], []]);
  });
});

describe('the topology', () => {
  test('cannot have a buffer that nobody waits for', async () => {
    expect(await errorsOf({ sinks: [out(true, { required: false })] })).toEqual([
      expect.stringContaining('sinks[0].buffer: a buffer promises delivery'),
    ]);
  });

  test('cannot have a buffered sink that reads the request', async () => {
    const spec = { url: 'nats://127.0.0.1:4222', stream: 'a', subject: { logs: "'a.' + request.key" } };
    expect(await errorsOf({ sinks: [{ name: 'out', type: 'nats', buffer: true, spec }] })).toEqual([
      expect.stringContaining('request is not available to a sink with a buffer'),
    ]);
  });

  test("gives a sink its destination's buffer, unless it says otherwise", async () => {
    const weir = await runStoring(
      {
        sources: [{ name: 'in', type: 'otlp' }],
        destinations: [{ name: 'vendor', type: 'capture', buffer: true }],
        streams: [
          {
            name: 'main',
            source: 'in',
            sinks: [
              { name: 'kept', destination: 'vendor' },
              { name: 'plain', destination: 'vendor', buffer: false },
            ],
          },
        ],
      },
      { kept: () => DOWN, plain: () => DOWN },
    );
    expect(await weir.send(['a'])).toBe('retry');
    expect(weir.holdings()).toMatchObject([{ node: 'main/kept', records: 1 }]);
  });
});
