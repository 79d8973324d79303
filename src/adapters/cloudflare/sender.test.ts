/** The platform's errors cannot be caused locally, so the namespace here is a stand-in that raises them. */
import { expect, test } from 'vitest';
import { pass, useFakeClock, watch } from '../../../test/support/fake-clock.ts';
import { payloadOf } from '../../../test/support/oracle.ts';
import { log, logs } from '../../../test/support/telemetry.ts';
import { LENGTH_HEADER, URLS, unpack } from './frames.ts';
import { Sender } from './sender.ts';

useFakeClock();

// workerd has it, and Node 20 does not.
Promise.withResolvers ??= () => {
  const resolvers = {};
  return Object.assign(resolvers, {
    promise: new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject })),
  });
};

const EVENT = [payloadOf('logs', logs([log('a')]))];

const delivered = () => new Response(null, { status: 204 });
const never = () => new Promise(() => {});
const raise = (marks) => () => Promise.reject(Object.assign(new Error('from the platform'), marks));

function sending(script, { withdraw = never, ...placement } = {}) {
  const envelopes = [];
  const namespace = {
    idFromName: (name) => name,
    get(name, options) {
      let used = false;
      return {
        async fetch(url, init) {
          expect(used).toBe(false);
          used = true;
          if (url === URLS.withdraw) return withdraw();
          const { manifest } = await unpack(new Request(url, init), Number(init.headers[LENGTH_HEADER]));
          envelopes.push({ name, options, ...manifest });
          return (script.shift() ?? delivered)();
        },
      };
    },
  };
  const version = { digest: 'd', text: 'the text', file: 'f' };
  const sender = new Sender(
    namespace,
    version,
    { node: 's/batch', name: 'batch', shards: 'auto', linger: { ms: 5, records: 100, bytes: 100_000 }, ...placement },
    () => 'EU',
    (error) => ({ kind: error.message }),
  );
  const send = () => watch(sender.hop(EVENT, { deadline: Date.now() + 8000, waitUntil: () => {} }));
  return { envelopes, send };
}

test('a reset is tried once more, on a new stub', async () => {
  const { envelopes, send } = sending([raise({ retryable: true })]);
  const outcome = send();
  await pass();
  expect([outcome.kind, envelopes.length]).toEqual(['delivered', 2]);
});

test.each([
  ['an overloaded object', { retryable: true, overloaded: true }, {}],
  ['an error that is not marked retryable', {}, {}],
  ['a reset of a partition', { retryable: true }, { node: 's/', ordered: true }],
])('%s is not tried again', async (_, marks, placement) => {
  const { envelopes, send } = sending([raise(marks)], placement);
  const outcome = send();
  await pass();
  expect([outcome.kind, envelopes.length]).toEqual(['from the platform', 1]);
});

test('after an overload, calls spread over more objects of the region', async () => {
  const { envelopes, send } = sending([raise({ overloaded: true })]);
  send();
  await pass(10);
  send();
  await pass();
  expect(envelopes).toMatchObject([{ name: 'batch EU 0', width: 1 }, { width: 2 }]);
});

test('so they do after an object was full, and the next success does not undo that', async () => {
  const { envelopes, send } = sending([() => new Response('full', { status: 503 })]);
  for (let i = 0; i < 3; i++) {
    send();
    await pass(2000);
  }
  expect(envelopes.map(({ width }) => width)).toEqual([1, 2, 2]);
});

test.each([
  ['a shard is asked for in its region', {}, { locationHint: 'weur' }],
  ['the runtime may not repeat a call to a partition', { ordered: true, shards: 1 }, { retry: { maxRetries: 0 } }],
])('%s', async (_, target, options) => {
  const { envelopes, send } = sending([], target);
  send();
  await pass();
  expect(envelopes[0].options).toEqual(options);
});

test('the topology travels only to an object that does not know it', async () => {
  const { envelopes, send } = sending([() => new Response(null, { status: 409 })]);
  send();
  await pass();
  expect(envelopes.map(({ topology }) => topology?.text)).toEqual([undefined, 'the text']);
});

test('calls in quick succession share an envelope, and each gets its own outcome', async () => {
  const lines = '[[1],{"kind":"reject"}]\n[[0,2],{"kind":"delivered"}]\n';
  const { envelopes, send } = sending([delivered, () => new Response(lines)]);
  const outcomes = [send(), send(), send(), send()];
  await pass(5);
  expect(envelopes.map(({ calls }) => calls.length)).toEqual([1, 3]);
  expect(outcomes.map(({ kind }) => kind)).toEqual(['delivered', 'delivered', 'reject', 'delivered']);
});

test('after a burst, the first call of the next one waits for company too, and a second later it does not', async () => {
  const { envelopes, send } = sending([]);
  for (const pause of [50, 1100, 5]) {
    send();
    send();
    await pass(pause);
  }
  expect(envelopes.map(({ calls }) => calls.length)).toEqual([1, 1, 2, 1, 1]);
});

test('each call tells the object how long it waited for its envelope', async () => {
  const { envelopes, send } = sending([]);
  send();
  send();
  await pass(2);
  send();
  await pass(3);
  expect(envelopes.map(({ calls }) => calls.map(([, waitedMs]) => waitedMs))).toEqual([[0], [5, 3]]);
});

test.each([
  ['records', { records: 2, bytes: 100_000 }],
  ['bytes', { records: 100, bytes: 2 * EVENT[0].size }],
])('an envelope with enough %s for a batch leaves at once, and only once', async (_, full) => {
  const { envelopes, send } = sending([], { linger: { ms: 5, ...full } });
  const outcomes = [send(), send(), send(), send()];
  await pass();
  expect(outcomes.map(({ kind }) => kind)).toEqual(['delivered', 'delivered', 'delivered', undefined]);
  await pass(5);
  expect(envelopes.map(({ calls }) => calls.length)).toEqual([1, 2, 1]);
});

test('a caller whose envelope never returns gives up by itself, soon after its deadline', async () => {
  const { send } = sending([never, never]);
  const outcomes = [send(), send(), send()];
  await pass(11_000);
  expect(outcomes.map(({ kind }) => kind)).toEqual(Array(3).fill('the object gave no answer'));
});

test('past its deadline, a caller waits for as long as the object is still sending its batch', async () => {
  const slow = () => new Promise((resolve) => setTimeout(resolve, 20_000, delivered()));
  const outcome = sending([slow], { withdraw: delivered }).send();
  await pass(20_000);
  expect(outcome.kind).toBe('delivered');
});
