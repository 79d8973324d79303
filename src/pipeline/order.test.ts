import { expect, test } from 'vitest';
import { pass, useFakeClock, watch } from '../../test/support/fake-clock.ts';
import { decode, flatten, payloadOf } from '../../test/support/oracle.ts';
import { runTopology } from '../../test/support/pipeline.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import { reject, retry } from '../component/outcome.ts';
import { orderedPlacement } from './ordering.ts';
import { partition } from './placement.ts';

useFakeClock();

const from = (host, body) => logs([log(body)], { 'host.name': host });
const bodiesOf = ([payload]) => flatten(decode('logs', payload.bytes)).map(({ record }) => record.body.string_value);
const after = (ms, result?) => new Promise((resolve) => setTimeout(resolve, ms, result));

async function sendInTurn(weir, list, init?) {
  const answers = [];
  for (const [host, body] of list) {
    answers.push(watch(weir.post('logs', from(host, body), init?.(body))));
    await pass(1);
  }
  return answers;
}

test('one key keeps its order through delay and batch, although the sink is slowest on the first', async () => {
  const waits = [500, 100, 0];
  const stages = [
    { name: 'delay', type: 'delay', spec: { delay: '50ms' } },
    { name: 'batch', type: 'batch', spec: { max_records: 2 } },
  ];
  const weir = await runTopology({ ordered: true, stages }, { answers: { out: () => after(waits.shift()) } });
  await sendInTurn(
    weir,
    [...'123456'].map((body) => ['a', body]),
  );
  await pass(1000);
  expect([weir.labels(), weir.events().length]).toEqual([[...'123456'], 3]);
});

test('batches under different keys do not overtake one another', async () => {
  const stages = [{ name: 'batch', type: 'batch', spec: { key: "request.headers['x-key']" } }];
  const weir = await runTopology({ ordered: true, stages });
  await sendInTurn(
    weir,
    [...'1234'].map((body) => ['a', body]),
    (body) => ({ headers: { 'x-key': String(body % 2) } }),
  );
  await pass(300);
  expect(weir.labels()).toEqual([...'1234']);
});

test('a stalled partition does not hold up another', async () => {
  const out = (event) => after(bodiesOf(event)[0] === 'slow' ? 5000 : 0);
  const weir = await runTopology({ ordered: true }, { answers: { out } });
  const answers = await sendInTurn(weir, [
    ['a', 'slow'],
    ['a', 'behind'],
    ['b', 'beside'],
  ]);
  await pass(10);
  expect(answers.map(({ status }) => status)).toEqual([undefined, undefined, 200]);
});

test('a failure fails those queued behind it, and their retries arrive in order', async () => {
  const results = [undefined, retry('down')];
  const weir = await runTopology({ ordered: true }, { answers: { out: () => after(100, results.shift()) } });
  const answers = await sendInTurn(
    weir,
    [...'1234'].map((body) => ['a', body]),
  );
  await pass(1000);
  expect(answers.map(({ status }) => status)).toEqual([200, 503, 503, 503]);
  await sendInTurn(
    weir,
    [...'234'].map((body) => ['a', body]),
  );
  await pass(1000);
  expect(weir.labels()).toEqual([...'1234']);
});

test('a failure also reaches those that are still in an open batch', async () => {
  const results = [retry('down')];
  const stages = [{ name: 'batch', type: 'batch', spec: { max_records: 2 } }];
  const weir = await runTopology({ ordered: true, stages }, { answers: { out: () => after(50, results.shift()) } });
  const answers = await sendInTurn(
    weir,
    [...'123'].map((body) => ['a', body]),
  );
  await pass(100);
  answers.push(...(await sendInTurn(weir, [['a', '1']])));
  await pass(100);
  expect([answers.map(({ status }) => status), weir.labels()]).toEqual([[503, 503, 503, 200], ['1']]);
});

test('narrowing a rejection down keeps the order, and fails nobody behind it', async () => {
  const out = (event) => after(20, bodiesOf(event).includes('2') ? reject('no') : undefined);
  const stages = [{ name: 'batch', type: 'batch', spec: { max_records: 4, on_reject: 'isolate' } }];
  const weir = await runTopology({ ordered: true, stages }, { answers: { out } });
  await sendInTurn(
    weir,
    [...'12345678'].map((body) => ['a', body]),
  );
  await pass(1000);
  expect(weir.labels()).toEqual([...'1345678']);
});

test("a key of the user's shares one request's records among partitions, and request is readable there", async () => {
  const weir = await runTopology({
    ordered: { key: "attributes.get_attr('file')", partitions: 64 },
    stages: [{ name: 'drop', type: 'drop', when: "request.user_agent == 'bot'" }],
  });
  watch(weir.post('logs', logs([...'xyxy'].map((file, i) => log(`${file}${i}`, { file })))));
  await pass(1);
  expect(weir.events().map(bodiesOf)).toEqual([
    ['x0', 'x2'],
    ['y1', 'y3'],
  ]);
  expect(weir.counts('main/')).toMatchObject({ in: 4, out: 4 });
});

test('the default key is the instance, the host, the session, and last the address; its partition never changes', () => {
  const numberOf = (resource, ip = '') =>
    [
      ...partition([payloadOf('logs', logs([log('')], resource))], orderedPlacement({ partitions: 1024 }), {
        ip,
      }).keys(),
    ][0];
  const all = { 'service.instance.id': 'a', 'host.name': 'b', 'session.id': 'c' };
  const [a, b, c] = [...'abc'].map((ip) => numberOf({}, ip));
  expect([a, b, c]).toEqual([288, 745, 606]);
  expect([
    numberOf(all),
    numberOf({ ...all, 'service.instance.id': '' }),
    numberOf({ 'session.id': 'c' }, 'a'),
  ]).toEqual([a, b, c]);
});
