import { afterAll, describe, it } from 'vitest';
import { headerBytes } from '../../src/nats/format.ts';
import { SIGNALS } from '../../src/otlp/schema.ts';
import { recordsIn, startNats } from '../support/nats-server.ts';
import { bodiesOf, natsSinks, PATIENTLY, postLogs } from '../support/nats-topology.ts';
import { startRelay } from '../support/relay.ts';
import { expectSdkRecords, sendWithSdk } from '../support/sdk.ts';
import { log, logs } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const MAX_PAYLOAD = 65_536;
const byTenant = (stream) => ({ logs: `'${stream}.' + attributes.get_attr('tenant')` });

const [nats, crashing] = await Promise.all([startNats({ config: `max_payload: ${MAX_PAYLOAD}` }), startNats()]);
const [nat, ws, acks] = await Promise.all([nats.port, nats.wsPort, nats.port].map(startRelay));
const relays = { nats: nat, ws, acks };
const { url, wsUrl } = nats;
const topology = natsSinks({
  'sdk-protobuf': { url },
  'sdk-json': { url: wsUrl },
  tenants: { url, subject: { register: 'tenants.*', ...byTenant('tenants') } },
  checked: { url, subject: { register: 'checked.*', ...byTenant('checked') } },
  many: { url, subject: byTenant('many') },
  caller: { url, subject: { logs: "'caller.' + request.source" } },
  split: { url },
  narrow: { url, manage_stream: false },
  created: { url, stream_config: { max_age: '1m', max_bytes: '1MiB' } },
  extended: { url, subject: { register: ['extended.>', 'more'] } },
  unmanaged: { url, manage_stream: false },
  deleted: { url },
  full: { url, stream_config: { max_bytes: 4096, discard: 'new' } },
  unwanted: { url, stream_config: { retention: 'interest' } },
  theirs: { url, manage_stream: false },
  unstored: { url, manage_stream: false },
  marked: { url, subject: { logs: `'marked.${'a'.repeat(200)}'` } },
  equal: { url },
  repeated: { url: `nats://127.0.0.1:${acks.port}`, timeout: '300ms', retry: { max_attempts: 20, backoff: '10ms' } },
  'silent-nats': { url: `nats://127.0.0.1:${nat.port}` },
  'silent-ws': { url: `ws://127.0.0.1:${ws.port}` },
  crashed: { url: crashing.url, timeout: '1m' },
});
const weir = await startWeir(topology);
const { streams, consumers } = await nats.manager();

afterAll(() => Promise.all([weir.stop(), ...[nats, crashing, ...Object.values(relays)].map((each) => each.close())]));

const post = (name, ...records) => postLogs(weir, name, ...records);
const status = async (name, ...records) => (await post(name, ...records)).status;
const stored = async (stream, server = nats) => bodiesOf((await server.messages(stream)).flatMap(recordsIn));

describe.concurrent('the nats sink', () => {
  it.for(['protobuf', 'json'])('stores what the official SDK sends as %s', async (encoding, { expect }) => {
    const name = `sdk-${encoding}`;
    await sendWithSdk(`${weir.url}/${name}`, { encoding });
    const messages = await nats.messages(name);
    expect(messages).toHaveLength(3);
    for (const signal of SIGNALS) {
      const message = messages.find(({ subject }) => subject === `${name}.${signal}`);
      expect(message.headers).toMatchObject({ 'Weir-Signal': signal, 'Weir-Format': '1' });
      expectSdkRecords(signal, recordsIn(message));
    }
  });

  it('publishes one message for each computed subject', async ({ expect }) => {
    expect(await status('tenants', ...['a', 'b', 'a'].map((tenant, i) => log(`${i}`, { tenant })))).toBe(200);
    const messages = await nats.messages('tenants');
    expect(messages.map((message) => [message.subject, bodiesOf(recordsIn(message))])).toEqual([
      ['tenants.a', ['0', '2']],
      ['tenants.b', ['1']],
    ]);
  });

  it('computes a subject from the request', async ({ expect }) => {
    expect(await status('caller', 'one')).toBe(200);
    expect(await nats.messages('caller')).toMatchObject([{ subject: 'caller.caller' }]);
  });

  it('rejects a bad subject before it publishes anything', async ({ expect }) => {
    expect(await status('checked', log('first', { tenant: 'a' }))).toBe(200);
    for (const tenant of ['', 'a b', 'a\r\nPING', '*', '>', 'a.b', 'a'.repeat(5000)]) {
      const answer = await post('checked', log('good', { tenant: 'a' }), log('bad', { tenant }));
      expect(answer).toMatchObject({ status: 422, message: expect.stringMatching(/"out".*subject/) });
    }
    expect(await stored('checked')).toEqual(['first']);
  });

  it('takes many subjects, and rejects so many that it would repeat a resource without bound', async ({ expect }) => {
    const tenants = (count) => Array.from({ length: count }, (_, tenant) => log('', { tenant }));
    const send = (count) => weir.post('logs', logs(tenants(count), { filler: 'x'.repeat(60_000) }), { path: '/many' });
    expect(await send(10_001)).toMatchObject({ status: 422, message: expect.stringContaining('10000 subjects') });
    expect(await send(1000)).toMatchObject({ status: 422, message: expect.stringContaining('too large') });
    expect(await send(300)).toMatchObject({ status: 200 });
    expect((await streams.info('many')).state.messages).toBe(300);
  });

  it('splits to max_payload with headers counted, in order, and reports a record that fits nowhere', async ({
    expect,
  }) => {
    const small = Array.from({ length: 9000 }, (_, i) => `record ${i}`);
    const answer = await post('split', ...small.toSpliced(100, 0, 'x'.repeat(MAX_PAYLOAD - 80)));
    expect(answer).toMatchObject({ status: 200, rejected: 1, message: expect.stringContaining('too large') });
    const sizes = (await nats.messages('split')).map(({ data, headers }) => data.length + headerBytes(headers));
    expect(Math.max(...sizes)).toBeGreaterThan(MAX_PAYLOAD - 40);
    expect(await stored('split')).toEqual(small);
    await expect.poll(() => weir.counts('split/out'), PATIENTLY).toMatchObject({ dropped: { too_large: 1 } });
  });

  it("splits to a stream's own smaller limit", async ({ expect }) => {
    await streams.add({ name: 'narrow', subjects: ['narrow.>'], max_msg_size: 1000 });
    const bodies = ['a', 'b', 'c'].map((letter) => letter.repeat(600));
    expect(await status('narrow', ...bodies)).toBe(200);
    expect(await stored('narrow')).toEqual(bodies);
  });

  it('creates a missing stream from stream_config', async ({ expect }) => {
    expect(await status('created', 'one')).toBe(200);
    const expected = { subjects: ['created.>'], max_age: 60e9, max_bytes: 2 ** 20, storage: 'file' };
    expect((await streams.info('created')).config).toMatchObject(expected);
  });

  it("adds to an existing stream's subjects, and changes nothing else", async ({ expect }) => {
    const { config } = await streams.add({ name: 'extended', subjects: ['theirs', 'extended.logs'], max_msgs: 7 });
    expect(await status('extended', 'one')).toBe(200);
    expect((await streams.info('extended')).config).toEqual({ ...config, subjects: ['theirs', 'extended.>', 'more'] });
  });

  it('without manage_stream, asks for a retry until that very stream acknowledges', async ({ expect }) => {
    expect(await status('unmanaged', 'nobody')).toBe(503);
    const impostor = (await nats.connection()).subscribe('unmanaged.>', { callback: (_, m) => m.respond('{}') });
    await (await nats.connection()).flush();
    expect(await status('unmanaged', 'a plain subscriber')).toBe(503);
    await impostor.drain();
    await streams.add({ name: 'another', subjects: ['unmanaged.>'] });
    expect(await status('unmanaged', 'another stream')).toBe(503);
    await streams.delete('another');
    await streams.add({ name: 'unmanaged', subjects: ['unmanaged.>'] });
    expect(await status('unmanaged', 'at last')).toBe(200);
  });

  it('creates a stream again that was deleted, without failing a request', async ({ expect }) => {
    expect(await status('deleted', 'before')).toBe(200);
    await streams.delete('deleted');
    expect(await status('deleted', 'after')).toBe(200);
    expect(await stored('deleted')).toEqual(['after']);
  });

  it('asks for a retry when the stream is full', async ({ expect }) => {
    expect([await status('full', 'a'.repeat(3000)), await status('full', 'b'.repeat(3000))]).toEqual([200, 503]);
  });

  it('asks for a retry while a stream would discard the data for want of a consumer', async ({ expect }) => {
    expect(await status('unwanted', 'early')).toBe(503);
    await consumers.add('unwanted', { durable_name: 'reader', ack_policy: 'explicit' });
    expect([await status('unwanted', 'kept'), await stored('unwanted')]).toEqual([200, ['kept']]);
  });

  it('does the same for a stream that it does not manage', async ({ expect }) => {
    await streams.add({ name: 'theirs', subjects: ['theirs.>'], retention: 'interest' });
    expect(await status('theirs', 'early')).toBe(503);
    await consumers.add('theirs', { durable_name: 'reader', ack_policy: 'explicit' });
    expect([await status('theirs', 'kept'), await stored('theirs')]).toEqual([200, ['kept']]);
  });

  it('asks for a retry when a duplicate is acknowledged that has no place in the stream', async ({ expect }) => {
    const answers = [0, 7].map((seq) => JSON.stringify({ stream: 'unstored', seq, duplicate: true }));
    (await nats.connection()).subscribe('unstored.>', { callback: (_, message) => message.respond(answers.shift()) });
    await (await nats.connection()).flush();
    expect([await status('unstored', 'refused'), await status('unstored', 'stored before')]).toEqual([503, 200]);
  });

  it("leaves room in a full message for a dead letter's marker, however long the subject", async ({ expect }) => {
    expect(await status('marked', ...Array.from({ length: 9000 }, (_, i) => `record ${i}`))).toBe(200);
    const [{ subject, data, headers }] = await nats.messages('marked');
    const { 'Nats-Msg-Id': _, ...copied } = headers;
    const room = MAX_PAYLOAD - data.length - headerBytes({ ...copied, 'Weir-Subject': subject });
    expect(room).toBeGreaterThanOrEqual(0);
    expect(room).toBeLessThan(40);
  });

  it('keeps two events with equal bytes', async ({ expect }) => {
    expect([await status('equal', 'same'), await status('equal', 'same')]).toEqual([200, 200]);
    expect(await stored('equal')).toEqual(['same', 'same']);
  });

  it('stores once what its own retry publishes again after a lost acknowledgement', async ({ expect }) => {
    let lost = 0;
    relays.acks.filter((chunk) => !/"seq": ?1}/.test(chunk) || ++lost === 0);
    expect(await status('repeated', 'once')).toBe(200);
    expect([lost, await stored('repeated')]).toEqual([1, ['once']]);
  });

  it('fails at once while the server is gone, and recovers when it returns without its disk', async ({ expect }) => {
    expect(await status('crashed', 'before')).toBe(200);
    await crashing.kill({ wipe: true });
    const answer = await post('crashed', 'during');
    expect(answer).toMatchObject({ status: 503, message: expect.stringContaining('did not acknowledge') });
    expect([answer.headers.get('retry-after'), answer.message.includes(crashing.port)]).toEqual(['2', false]);
    await crashing.start();
    await expect.poll(() => status('crashed', 'after'), PATIENTLY).toBe(200);
    expect(await stored('crashed', crashing)).toEqual(['after']);
  });

  it.for(['nats', 'ws'])('replaces a %s connection that has silently died', async (scheme, { expect }) => {
    const name = `silent-${scheme}`;
    expect(await status(name, 'before')).toBe(200);
    relays[scheme].silence();
    expect(await status(name, 'during')).toBe(503);
    expect(weir.output()).toContain(`${relays[scheme].port}: the server stopped answering`);
    relays[scheme].restore();
    await expect.poll(() => status(name, 'after'), PATIENTLY).toBe(200);
    expect(await stored(name)).toEqual(['before', 'after']);
  });
});
