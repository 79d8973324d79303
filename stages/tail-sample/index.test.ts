import { createHash } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { MIB } from '../../src/component/budget.ts';
import { retry } from '../../src/component/outcome.ts';
import { rowsOf } from '../../src/component/store.ts';
import { Writer } from '../../src/otlp/writer.ts';
import { pass, useFakeClock, watch } from '../../test/support/fake-clock.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { errorsOf, runTopology } from '../../test/support/pipeline.ts';
import {
  logIn,
  marksOf,
  namesBetween,
  placeOfSession,
  placeOfTrace,
  spanIn,
  traceId,
} from '../../test/support/tail-sampling.ts';
import { gauge, logs, metrics, traces } from '../../test/support/telemetry.ts';
import { following, told } from '../../test/support/watching.ts';
import { pagesIn, readPage } from './pages.ts';

useFakeClock();

const ERRORS = { name: 'errors', when: 'is_error' };
const DECIDED = 32_000;
const SOON = 300;

const stream = (spec = {}) => ({
  stages: [{ name: 'tail', type: 'tail_sample', spec: { rate: 0, shards: 4, keep: [ERRORS], ...spec } }],
});
const start = (spec?, options?) => runTopology(stream(spec), options);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const storeOf = (weir, shard = 0) => weir.running.storage(`tail main/tail ${shard}`).store('tail_sample main/tail');
const rows = (weir, shard = 0) => [...rowsOf(storeOf(weir, shard))];
/** As protobuf. */
function heldBytes(weir, shard = 0) {
  const store = storeOf(weir, shard);
  const parcels = [...pagesIn(store)].flatMap((page) => readPage(store, page).parcels);
  return parcels.reduce((sum, { length }) => sum + length, 0);
}
/** Memory is too scarce for them, so every row is read when it is decided. */
function withoutOutlines(weir) {
  weir.memory.part('tail_sample', 1000);
  return weir;
}
const counts = (weir) => weir.counts('main/tail');
const marks = (weir) => marksOf(weir.records());

async function send(weir, ...records) {
  const answer = watch(records[0].body ? weir.post('logs', logs(records)) : weir.post('traces', traces(records)));
  await pass(0);
  if (!answer.status) await pass(60);
  return answer.status;
}

describe('by trace', () => {
  test('what is held of a trace leaves as soon as it has an error, and so does what comes later', async () => {
    const weir = await start();
    await send(weir, spanIn('root', { trace: 1 }), spanIn('other', { trace: 2 }));
    await send(weir, logIn('line', { trace: 1 }));
    await pass(10_000);
    expect(weir.labels()).toEqual([]);
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(SOON);
    expect(marks(weir)).toEqual({ root: 'errors', line: 'errors', failed: 'errors' });
    await pass(3_500_000);
    await send(weir, spanIn('late', { trace: 1 }));
    expect(marks(weir).late).toBe('errors');
    expect(counts(weir)).toMatchObject({ in: 5, out: 4, dropped: { sampled_out: 1 } });
  });

  test('a record is held for the wait, and is decided within two seconds after it', async () => {
    const weir = await start({ rate: 0.5 });
    const [trace] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('first', { trace }));
    await pass(5000);
    await send(weir, spanIn('second', { trace }));
    await pass(24_999);
    expect(weir.labels()).toEqual([]);
    await pass(2001);
    expect(weir.labels()).toEqual(['first']);
    await pass(5000);
    expect(weir.labels()).toEqual(['first', 'second']);
  });

  test('a rule applies for `remember` after its last match, over a restart, and then nothing is stored', async () => {
    const weir = await start({ remember: '10m', shards: 1 });
    await send(weir, spanIn('a', { trace: 1, error: true }));
    await pass(300_000);
    await send(weir, spanIn('b', { trace: 1, error: true }));
    await pass(599_000);
    weir.restart();
    await send(weir, spanIn('in time', { trace: 1 }));
    await pass(3000);
    await send(weir, spanIn('too late', { trace: 1 }));
    await pass(DECIDED);
    expect(weir.labels()).toEqual(['a', 'b', 'in time']);
    expect(rows(weir)).toEqual([]);
  });

  test('a rule applies to what is held, however short `remember` is', async () => {
    const weir = await start({ remember: '1ms', keep: [{ ...ERRORS, rate: 0.5 }] });
    const [trace] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('before', { trace }), spanIn('failed', { trace, error: true }));
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ before: 'errors 8', failed: 'errors 8' });
  });

  test('of two rules with one rate, the first in the list names the group', async () => {
    const keep = ['first', 'second'].map((name) => ({ name, rate: 0.5, when: `attributes.has_attr('${name}')` }));
    const weir = await start({ keep });
    const [trace] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('a', { trace, second: true }), spanIn('b', { trace, first: true }));
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ a: 'first 8', b: 'first 8' });
  });

  test('a rule can read the request', async () => {
    const weir = await start({ keep: [{ name: 'debug', when: "'x-debug' in request.headers" }] });
    await send(weir, spanIn('earlier', { trace: 1 }), spanIn('other', { trace: 2 }));
    await weir.post('traces', traces([spanIn('asked', { trace: 1 })]), { headers: { 'x-debug': '1' } });
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ earlier: 'debug', asked: 'debug' });
  });

  test('metrics and records in no trace pass at once, unchanged', async () => {
    const weir = await start({ rate: 0.1 });
    await weir.post('metrics', metrics([gauge('m')]));
    await send(weir, logIn('line', { session: 's' }));
    await send(weir, spanIn('span'));
    expect(weir.labels()).toEqual(['m', 'line', 'span']);
    expect(marksOf(weir.records().slice(1))).toEqual({ line: '', span: '' });
    expect(counts(weir)).toMatchObject({ in: 3, out: 3, notes: { missing_key: 2 } });
  });
});

describe('by session', () => {
  test("a server's spans follow the page's session, though they came first and to other partitions", async () => {
    const weir = await start({ by: 'session' });
    await send(weir, ...times(8, (trace) => spanIn(`server ${trace}`, { trace })), spanIn('job', { trace: 'job' }));
    await send(weir, ...times(8, (trace) => spanIn(`page ${trace}`, { trace, session: 'ann' })));
    await send(weir, logIn('click', { session: 'ann' }), logIn('elsewhere', { session: 'bob' }));
    await send(weir, spanIn('database', { trace: 3, error: true }));
    await pass(SOON);
    const whole = [...times(8, (n) => `server ${n}`), ...times(8, (n) => `page ${n}`), 'click', 'database'];
    expect(weir.labels().sort()).toEqual(whole.sort());
  });

  test('the rule that a trace matched applies to a session that is seen in it later', async () => {
    const weir = await start({ by: 'session' });
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await send(weir, ...times(4, (n) => logIn(`click ${n}`, { session: 'ann' })));
    weir.restart();
    await send(weir, spanIn('page', { trace: 1, session: 'ann' }));
    await pass(SOON);
    expect(weir.labels()).toHaveLength(6);
  });

  test('a trace belongs to its first session, and sessions do not merge', async () => {
    const weir = await start({ by: 'session' });
    await send(weir, spanIn('of ann', { trace: 1, session: 'ann' }), spanIn('of bob', { trace: 1, session: 'bob' }));
    await send(weir, logIn('ann', { session: 'ann' }), logIn('bob', { session: 'bob' }));
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(DECIDED);
    expect(weir.labels().sort()).toEqual(['ann', 'failed', 'of ann', 'of bob']);
  });

  test.for([8, 64, 65, 200])('neighbouring sessions of %d bytes that differ in their last are two', async (length) => {
    const weir = await start({ by: 'session' });
    const [one, other] = ['a', 'b'].map((last) => last.padStart(length, 's'));
    await send(
      weir,
      logIn('failed', { session: one, error: true }),
      logIn('same', { session: one }),
      logIn('other', { session: other }),
      logIn('shorter', { session: one.slice(0, -1) }),
      logIn('again', { session: one }),
    );
    await pass(DECIDED);
    expect(weir.labels().sort()).toEqual(['again', 'failed', 'same']);
  });

  test('an error is acknowledged only once every partition knows of it', async () => {
    const weir = await start({ by: 'session' });
    await send(weir, ...times(20, (trace) => spanIn(`page ${trace}`, { trace, session: 'ann' })));
    const disks = times(4, (shard) => storeOf(weir, shard));
    const failure = logIn('failed', { session: 'ann', error: true });
    for (const disk of disks) {
      const broken = vi.spyOn(disk, 'commit').mockRejectedValue(new Error('the disk is gone'));
      expect(await send(weir, failure)).toBe(503);
      broken.mockRestore();
    }
    expect(await send(weir, failure)).toBe(200);
    await pass(DECIDED);
    expect(new Set(weir.labels()).size).toBe(21);
  });
});

describe('the threshold', () => {
  const written = ({ record }) => [record.name ?? record.body, record.trace_state, record.attributes];
  const sorted = (weir) =>
    weir
      .records()
      .map(written)
      .map((each) => JSON.stringify(each, (_, v) => (typeof v === 'bigint' ? `${v}` : v)))
      .sort();

  test.for([
    ['trace', 0.3, (n) => ({ trace: n })],
    ['trace', 1, (n) => ({ trace: n })],
    ['session', 0.3, (n) => ({ trace: n, session: `s${n}` })],
    ['session', 0.3, (n) => ({ session: n })],
  ])('by %s at %d is chosen and written as `sample` does', async ([by, rate, shape]) => {
    const tail = await start({ by, rate, keep: [] });
    const head = await runTopology({ stages: [{ name: 'head', type: 'sample', spec: { rate } }] });
    for (const weir of [tail, head]) {
      const states = ['', 'vendor=1', 'ot=th:8', 'ot=th:f,vendor=1'];
      await send(weir, ...times(80, (n) => spanIn(`s${n}`, shape(n), { trace_state: states[n % 4] })));
      await send(weir, ...times(80, (n) => logIn(`l${n}`, shape(n))));
    }
    await pass(DECIDED);
    expect(sorted(tail).length).toBeGreaterThan(20);
    expect(sorted(tail)).toEqual(sorted(head));
  });

  test("is left out where another sampler's randomness would contradict it, and the trace stays whole", async () => {
    const weir = await start({ rate: 0.5 });
    const [trace] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('span', { trace }, { trace_state: 'ot=th:1;rv:20000000000000' }));
    await send(weir, logIn('line', { trace }));
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ span: '', line: '8' });
  });
});

describe('a rule that fails on a record', () => {
  const when = "attributes.attr('status') >= 500";

  test('counts as a match, and is noted', async () => {
    const weir = await start({ keep: [{ name: 'bad', when }] });
    expect(await send(weir, spanIn('text', { trace: 1, status: 'x' }), spanIn('fine', { trace: 2, status: 200 }))).toBe(
      200,
    );
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ text: 'bad' });
    expect(counts(weir).notes).toEqual({ rule_failed: 1 });
    expect(weir.complaints.join()).toContain('the rule "bad" failed');
  });

  test('does not match with `on_error: no_match`', async () => {
    const weir = await start({ keep: [{ name: 'bad', when: { traces: when, on_error: 'no_match' } }] });
    await send(weir, spanIn('text', { trace: 1, status: 'x' }));
    await pass(DECIDED);
    expect(counts(weir)).toMatchObject({ out: 0, dropped: { sampled_out: 1 } });
  });
});

describe('bounds', () => {
  const KIB = 'x'.repeat(1000);
  const page = (n, shape) => times(50, (i) => spanIn(`${n} ${i}`, { fill: KIB, ...shape(50 * n + i) }));

  test('when it is full it decides the oldest early, as it would have later', async () => {
    const weir = await start({ rate: 0.25, max_bytes: '400KB' });
    for (let n = 0; n < 20; n++) expect(await send(weir, ...page(n, (trace) => ({ trace })))).toBe(200);
    expect(times(4, (shard) => heldBytes(weir, shard)).reduce((a, b) => a + b)).toBeLessThan(410_000);
    expect(counts(weir).notes.decided_early).toBeGreaterThan(600);
    expect(weir.labels().filter((label) => label.startsWith('19 '))).toEqual([]);
    await pass(DECIDED);
    expect(weir.labels()).toHaveLength(times(1000, placeOfTrace).filter((place) => place < 0.25).length);
  });

  test('records that are smaller than their keys store no more than max_bytes', async () => {
    const weir = await start({ by: 'session', max_bytes: '100KB', shards: 1 });
    const empty = times(150, () => ({}));
    for (let n = 0; n < 40; n++) {
      const answer = watch(weir.post('logs', logs(empty, { 'session.id': `s${n}` })));
      await pass(60);
      expect(answer.status).toBe(200);
    }
    expect(rows(weir).reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(110_000);
  });

  test('full of what is not delivered it answers 503, and loses nothing that it took', async () => {
    const answers = { out: () => retry('down') };
    const weir = await start({ max_bytes: '200KB', shards: 1 }, { answers });
    const statuses = [];
    for (let n = 0; n < 6; n++) statuses.push(await send(weir, ...page(n, (trace) => ({ trace, error: true }))));
    expect(statuses).toEqual([200, 200, 200, 200, 503, 503]);
    answers.out = undefined;
    await pass(600_000);
    expect(counts(weir)).toMatchObject({ out: 200, failed: 100 });
  });

  test('of requests that come together, it takes no more once it is full', async () => {
    const weir = await start({ max_bytes: '200KB', shards: 1 }, { answers: { out: () => retry('down') } });
    const { deliver } = weir.pipeline.source(weir.pipeline.topology.sources[0]);
    const outcomes = await Promise.all(
      times(8, (n) => payloadOf('traces', traces(page(n, (trace) => ({ trace, error: true }))))).map((payload) =>
        deliver([{ payload, unreadable: 0, warnings: [] }], { deadline: Date.now() + 1000 }),
      ),
    );
    expect(outcomes.filter(({ kind }) => kind === 'delivered')).toHaveLength(4);
  });

  test.for([
    ['trace', () => ({ trace: 'endless' })],
    ['session', (trace) => ({ trace, session: 'endless' })],
  ])('an endless %s is decided early, and takes no room from others', async ([by, shape]) => {
    const weir = await start({ by, max_bytes: '400KB', shards: 1 });
    await send(weir, spanIn('innocent', { trace: 'other' }));
    for (let n = 0; n < 20; n++) await send(weir, ...page(n, shape));
    expect(counts(weir).notes.decided_early).toBeGreaterThan(800);
    await send(weir, spanIn('failed', { trace: 'other', error: true }));
    await pass(SOON);
    expect(weir.labels().sort()).toEqual(['failed', 'innocent']);
  });

  test('a request whose resource, repeated for each shard, would not fit in memory is refused before that is made', async () => {
    const weir = await start({ shards: 64, rate: 0.5 });
    const noise = createHash('shake256', { outputLength: 1.5 * MIB }).digest('base64');
    const spans = times(1000, (trace) => spanIn('s', { trace }));
    const copies = vi.spyOn(Writer.prototype, 'finish');
    const { status } = await weir.post('traces', traces(spans, { noise }));
    const made = copies.mock.results.reduce((sum, { value }) => sum + value.length, 0);
    copies.mockRestore();
    expect(status).toBe(413);
    expect(made).toBeLessThan(96 * MIB);
  });

  const counted = (n, at) => Uint8Array.from({ length: 16 }, (_, i) => (i === at ? 4 * n + 4 : 7));
  test.for([
    ['ids that differ in their first byte', (n) => spanIn('s', { fill: KIB }, { trace_id: counted(n, 0) })],
    ['ids that differ in their last byte', (n) => spanIn('s', { fill: KIB }, { trace_id: counted(n, 15) })],
    ['the traces of one session', (trace) => spanIn('s', { fill: KIB, trace, session: 'one' })],
    ['the logs of one session', (n) => logIn(`${KIB} ${n}`, { session: 'one' })],
  ])('%s are spread over the partitions', async ([, make]) => {
    const weir = await start({ by: 'session' });
    await send(weir, ...times(60, make));
    for (let shard = 0; shard < 4; shard++) expect(heldBytes(weir, shard)).toBeGreaterThan(7000);
  });

  test('without memory it forgets the oldest facts, says so, and still decides every record', async () => {
    const weir = await start({ by: 'session', shards: 1, rate: 0.5 });
    const pool = weir.memory.part('tail_sample', 2 ** 19);
    const trace_id = (n) => new Uint8Array(Uint32Array.of(n, 1, 1, 1).buffer);
    const [session] = namesBetween(placeOfSession, 0.5, 1);
    for (let n = 0; n < 5; n++) {
      const spans = times(5000, (i) => ({ trace_id: trace_id(5000 * n + i) }));
      await weir.post('traces', traces(spans, { 'session.id': session }));
    }
    expect(pool.used).toBeLessThanOrEqual(2 ** 19);
    expect(counts(weir).notes.forgotten_early).toBeGreaterThan(5000);
    await pass(DECIDED);
    expect(counts(weir).dropped).toEqual({ sampled_out: 25_000 });
    await pass(60_000);
    expect(pool.used).toBe(0);
  });
});

describe('storage', () => {
  test('requests that come together share a row, and what is remembered rests in one', async () => {
    const weir = await start({ by: 'session', shards: 1 });
    const { deliver } = weir.pipeline.source(weir.pipeline.topology.sources[0]);
    for (let round = 0; round < 5; round++) {
      const requests = times(10, (n) => payloadOf('traces', traces([spanIn('s', { trace: [round, n], session: n })])));
      await Promise.all(
        requests.map((payload) => deliver([{ payload, unreadable: 0, warnings: [] }], { deadline: Date.now() + 1000 })),
      );
      await pass(3000);
    }
    expect(rows(weir)).toHaveLength(5);
    await pass(DECIDED);
    expect(rows(weir)).toHaveLength(1);
  });

  test('more sessions than fit in a page or a message are all kept, over a restart', async () => {
    const weir = await start({ by: 'session', shards: 2 });
    await weir.post('logs', logs(times(9000, (session) => logIn('failed', { session, error: true }))));
    await pass(SOON);
    weir.restart();
    await weir.post('logs', logs(times(9000, (session) => logIn('later', { session }))));
    await pass(SOON);
    expect(counts(weir)).toMatchObject({ in: 18_000, out: 18_000 });
  });

  test('a record that is larger than a row waits like any other', async () => {
    const weir = await start();
    const fill = 'x'.repeat(4_000_000);
    await send(weir, spanIn('huge', { trace: 1, fill }));
    weir.restart();
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(SOON);
    expect(weir.records().find(({ record }) => record.name === 'huge').record.attributes[0].value.string_value).toBe(
      fill,
    );
  });

  test('records wait compressed, and count against max_bytes as protobuf', async () => {
    const weir = await start({ shards: 1 });
    await send(weir, ...times(100, (trace) => spanIn('s', { trace, fill: 'x'.repeat(1000) })));
    const address = { object: 'tail main/tail 0', resident: 'main/tail', typeName: 'tail_sample' };
    const { holding } = await weir.running.platform.act(address, 'retry');
    expect([holding.records, holding.bytes > 100_000, rows(weir)[0].bytes < 20_000]).toEqual([100, true, true]);
  });

  test('of a request that is cut into many parcels, each trace is decided whole, over a restart', async () => {
    const weir = await start({ rate: 0.25 });
    const spans = times(3000, (n) =>
      spanIn(`${n % 300} ${n}`, { trace: n % 300, fill: 'x'.repeat(500), error: n >= 2990 }),
    );
    await send(weir, ...spans);
    weir.restart();
    await pass(DECIDED);
    const kept = times(3000, (n) => n).filter((n) => n % 300 >= 290 || placeOfTrace(n % 300) < 0.25);
    expect(weir.labels().sort()).toEqual(kept.map((n) => `${n % 300} ${n}`).sort());
  });

  describe('a row of waiting records', () => {
    const [likely] = namesBetween(placeOfTrace, 0, 0.5);
    const [unlikely] = namesBetween(placeOfTrace, 0.5, 1);

    async function waiting(prepare = (weir) => weir) {
      const weir = prepare(await start({ shards: 1, rate: 0.5 }));
      await send(weir, spanIn('likely', { trace: likely }), spanIn('unlikely', { trace: unlikely }));
      const [{ id }] = rows(weir);
      const read = vi.spyOn(storeOf(weir), 'read');
      return { weir, reads: () => read.mock.calls.filter(([row]) => row === id).length };
    }

    test('is deleted unread if no rule has changed their fate', async () => {
      const { weir, reads } = await waiting();
      await pass(DECIDED);
      expect([weir.labels(), counts(weir).dropped, reads(), rows(weir)]).toEqual([
        ['likely'],
        { sampled_out: 1 },
        0,
        [],
      ]);
    });

    test('is read once if one has', async () => {
      const { weir, reads } = await waiting();
      await send(weir, spanIn('failed', { trace: unlikely, error: true }));
      await pass(DECIDED);
      expect([weir.labels(), reads()]).toEqual([['failed', 'unlikely', 'likely'], 1]);
    });

    test('is read while somebody follows what is dropped', async () => {
      const weir = await start({ shards: 1, wait: '1s' });
      const seen = following(weir, 'true');
      await send(weir, spanIn('unlikely', { trace: unlikely }));
      await pass(2001);
      expect([seen().samples.map(told).at(-1), weir.complaints]).toEqual(['main/tail dropped sampled_out', []]);
    });

    test('is read once others have come to need the memory', async () => {
      const { weir, reads } = await waiting();
      const pool = weir.memory.part('tail_sample', 0);
      pool.take(pool.limit / 2, Number.POSITIVE_INFINITY);
      await send(weir, spanIn('later', { trace: unlikely }));
      await pass(DECIDED);
      expect([weir.labels(), reads()]).toEqual([['likely'], 1]);
    });

    test('is read where memory is scarce', async () => {
      const { weir, reads } = await waiting(withoutOutlines);
      await pass(DECIDED);
      expect([weir.labels(), counts(weir).dropped, reads()]).toEqual([['likely'], { sampled_out: 1 }, 1]);
    });
  });

  test('a record that has left is not sent again after a restart', async () => {
    const weir = await start({ shards: 1 });
    await send(weir, spanIn('root', { trace: 1 }), spanIn('other', { trace: 2 }));
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(SOON);
    weir.restart();
    await pass(DECIDED);
    expect(weir.labels()).toEqual(['failed', 'root']);
    expect(counts(weir)).toMatchObject({ in: 3, out: 2 });
  });

  test('a write that fails gives 503, and spoils nothing that was held', async () => {
    const weir = await start({ shards: 1 });
    await send(weir, spanIn('root', { trace: 1 }));
    vi.spyOn(storeOf(weir), 'add').mockImplementationOnce(() => {
      throw new Error('the disk is full');
    });
    expect(await send(weir, spanIn('refused', { trace: 1 }))).toBe(503);
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(DECIDED);
    expect(weir.labels()).toEqual(['failed', 'root']);
  });

  test('a row of another format is left as it is', async () => {
    const weir = await start({ shards: 1 });
    for (const label of ['5 0', '2 0']) storeOf(weir).add(label, traceId(label));
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(3_700_000);
    expect(weir.labels()).toEqual(['failed']);
    expect(rows(weir).map(({ label }) => label)).toEqual(['5 0', '2 0']);
  });

  test.for([
    ['keys', 0, true],
    ['records', 150, true],
    ['records', 150, false],
    ['trailer', -10, true],
  ])('a row with damaged %s is counted and deleted, and holds up no other (%d, %s)', async ([, at, restart]) => {
    const weir = withoutOutlines(await start({ shards: 1, rate: 0.5 }));
    const [first, second] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('left', { trace: first }), ...times(2, (n) => spanIn(`lost ${n}`, { trace: second })));
    await send(weir, spanIn('failed', { trace: first, error: true }));
    await pass(SOON);
    await send(weir, spanIn('behind', { trace: second }));
    const store = storeOf(weir);
    const [{ id }] = rows(weir);
    const read = store.read.bind(store);
    const damaged = read(id).with(at, read(id).at(at) ^ 1);
    vi.spyOn(store, 'read').mockImplementation((row) => (row === id ? damaged : read(row)));
    if (restart) weir.restart();
    await pass(3_700_000);
    expect(weir.labels()).toEqual(['failed', 'left', 'behind']);
    expect([counts(weir).dropped, rows(weir)]).toEqual([{ unreadable: 2 }, []]);
    expect(weir.complaints.join()).toContain('a stored row is damaged');
  });

  test('a damaged row at the end of a long sweep leaves every record counted once', async () => {
    const weir = withoutOutlines(await start({ shards: 1 }));
    for (let trace = 1; trace <= 5; trace++) await send(weir, spanIn('s', { trace, fill: 'x'.repeat(MIB) }));
    const store = storeOf(weir);
    const [last, read] = [rows(weir).at(-1).id, store.read.bind(store)];
    vi.spyOn(store, 'read').mockImplementation((row) => (row === last ? read(row).subarray(1) : read(row)));
    await pass(2 * DECIDED);
    expect([counts(weir).dropped, rows(weir)]).toEqual([{ sampled_out: 4, unreadable: 1 }, []]);
  });

  test('a purge deletes what waits, and counts it', async () => {
    const weir = await start({ shards: 1, rate: 0.99 });
    await send(weir, spanIn('a', { trace: 1 }), spanIn('b', { trace: 2 }));
    const address = { object: 'tail main/tail 0', resident: 'main/tail', typeName: 'tail_sample' };
    expect(await weir.running.platform.act(address, 'purge')).toMatchObject({ records: 2, holding: { records: 0 } });
    await pass(DECIDED);
    expect([counts(weir).dropped, weir.labels(), rows(weir)]).toEqual([{ purged: 2 }, [], []]);
  });
});

describe('a push', () => {
  test('applies its rate to what is held, and leaves a group the rule that it matched', async () => {
    const weir = await start({ keep: [{ ...ERRORS, rate: 0.75 }] });
    const [plain, failed] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('plain', { trace: plain }), spanIn('failed', { trace: failed, error: true }));
    await weir.push(stream({ rate: 0.5, keep: [] }));
    await pass(DECIDED);
    expect(marks(weir)).toEqual({ plain: '8', failed: 'errors 4' });
  });

  test.for([
    ['session', 'trace'],
    ['trace', 'session'],
  ])('from `by: %s` to `by: %s` still lets an error save what is held of its trace', async ([before, after]) => {
    const weir = await start({ by: before });
    await send(weir, spanIn('page', { trace: 1, session: 'ann' }), spanIn('server', { trace: 1 }));
    await weir.push(stream({ by: after }));
    await send(weir, spanIn('failed', { trace: 1, error: true }));
    await pass(SOON);
    expect(weir.labels()).toEqual(['failed', 'page', 'server']);
  });

  test('that removes the stage lets it decide and deliver what it holds', async () => {
    const weir = await start({ rate: 0.5 });
    const [trace] = namesBetween(placeOfTrace, 0, 0.5);
    await send(weir, spanIn('held', { trace }));
    await weir.push({ stages: [] });
    weir.restart();
    await pass(DECIDED);
    expect(weir.labels()).toEqual(['held']);
  });
});

test.for([
  ['in an ordered stream', { ...stream(), ordered: {} }, 'ordered'],
  ['without a rate', { stages: [{ name: 'tail', type: 'tail_sample', spec: {} }] }, 'rate'],
  ['with a rate in percent', stream({ rate: 5 }), 'a share from 0 to 1'],
  ['with two rules of one name', stream({ keep: [ERRORS, ERRORS] }), 'another rule is named "errors"'],
  ['with a wait that outlasts max_age', stream({ wait: '2h', max_age: '1h' }), 'shorter than max_age'],
])('it does not load %s', async ([, given, message]) => {
  expect(await errorsOf({ ...given, sinks: [{ name: 'out', type: 'debug' }] })).toEqual([
    expect.stringContaining(message),
  ]);
});
