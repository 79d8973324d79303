/** What every source promises, in workerd. A source joins with one line in `test/support/feeders.ts`. */
import { afterAll, describe, expect, it, vi } from 'vitest';
import { sources } from '../../src/sources/index.ts';
import { type Received, recordsOf, startBackend } from '../support/backend.ts';
import { FEEDERS } from '../support/feeders.ts';
import { mark } from '../support/mark.ts';
import { startWeir } from '../support/weir.ts';

const bodyOf = ({ record }) => record.body.string_value;

/** By a message's first body: what the backend does with it, attempt by attempt. After that, it accepts. */
const fates = new Map<string, (number | Promise<number>)[]>();

const backend = await startBackend(async (request: Received) => ({
  status: await fates.get(bodyOf(recordsOf(request)[0]))?.shift(),
}));

const entries = await Promise.all(
  Object.entries(FEEDERS).map(async ([type, start]) => ({
    type,
    name: type.replaceAll('_', '-'),
    feeder: await start(),
  })),
);

const weir = await startWeir({
  sources: entries.map(({ type, name, feeder }) => ({ name, type, spec: feeder.spec })),
  streams: entries.map(({ name }) => ({
    name,
    source: name,
    sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url, timeout: '20s' } }],
  })),
});

afterAll(async () => {
  await weir.stop();
  await Promise.all([backend.close(), ...entries.map(({ feeder }) => feeder.close?.())]);
});

const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 20_000, interval: 100 });

function arrived(bodies: string[]) {
  const wanted = new Set(bodies);
  return backend
    .records('logs')
    .map(bodyOf)
    .filter((body) => wanted.has(body));
}

it('covers every registered source', () => {
  expect(Object.keys(FEEDERS).sort()).toEqual(Object.keys(sources).sort());
});

describe.concurrent.each(entries)('the $type source', ({ name, feeder }) => {
  const test = it.sequential;
  const expected = { out: 0, failed: 0 };

  /** Sends one message, which the backend answers with `status` the first time. */
  async function send(bodies: string[], status: number | Promise<number> = 200) {
    fates.set(bodies[0], [status]);
    const verdict = await feeder.send(feeder.encode(bodies), weir.url);
    expected[verdict === 'accepted' ? 'out' : 'failed'] += bodies.length;
    if (verdict === 'try again' && feeder.redelivers) expected.out += bodies.length;
    return verdict;
  }

  test('accepts records once they have arrived, unchanged and in order', async () => {
    const bodies = [mark(), `${mark()} naïve 🙂 "quoted"\n\\`, mark()];
    expect(await send(bodies)).toBe('accepted');
    expect(arrived(bodies)).toEqual(bodies);
  });

  test('gives no answer while the sink has given none', async () => {
    const [held, later] = [mark(), mark()];
    let release: (status: number) => void;
    const answered = vi.fn();
    const sent = send(
      [held],
      new Promise((resolve) => {
        release = resolve;
      }),
    ).then(answered);
    await eventually(() => expect(fates.get(held)).toEqual([]));
    expect(await send([later])).toBe('accepted');
    expect(answered).not.toHaveBeenCalled();
    release(200);
    await sent;
    expect(answered).toHaveBeenCalledWith('accepted');
  });

  test('says to try again when the sink fails, and the next try arrives', async () => {
    const bodies = [mark(), mark()];
    expect(await send(bodies, 503)).toBe('try again');
    if (!feeder.redelivers) expect(await send(bodies)).toBe('accepted');
    await eventually(() => expect(arrived(bodies)).toEqual(bodies));
  });

  test('says to give up when the data is refused', async () => {
    expect(await send([mark()], 400)).toBe('give up');
  });

  test('says to give up on what it cannot read, and carries on', async () => {
    const cut = feeder.encode([mark()]).slice(0, -10);
    for (const bad of [cut, new Uint8Array(40).fill(0xff)]) expect(await feeder.send(bad, weir.url)).toBe('give up');
    expect(await send([mark()])).toBe('accepted');
  });

  test('tells each of many senders the fate of its own records', async () => {
    const VERDICTS = { 200: 'accepted', 400: 'give up', 503: 'try again' };
    const messages = Array.from({ length: 24 }, (_, i) => ({
      bodies: Array.from({ length: 1 + (i % 5) }, mark),
      status: [200, 400, 200, 503][i % 4],
    }));
    const verdicts = await Promise.all(messages.map(({ bodies, status }) => send(bodies, status)));
    expect(verdicts).toEqual(messages.map(({ status }) => VERDICTS[status]));
    const due = messages.filter(({ status }) => status === 200 || (status === 503 && feeder.redelivers));
    const all = messages.flatMap(({ bodies }) => bodies);
    await eventually(() => expect(arrived(all).sort()).toEqual(due.flatMap(({ bodies }) => bodies).sort()));
  });

  test('has counted as sent exactly what was accepted plus what was refused', async () => {
    const sent = expected.out + expected.failed;
    await eventually(async () => {
      expect(await weir.counts(name)).toMatchObject({ in: sent, out: sent });
      expect(await weir.counts(`${name}/out`)).toMatchObject({ in: sent, ...expected });
    });
  });
});
