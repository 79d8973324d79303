import { expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { topologyText } from '../support/client.ts';
import { PATIENTLY } from '../support/nats-topology.ts';
import { startRig } from '../support/rig.ts';
import { logIn, marksOf, placeOfSession, spanIn } from '../support/tail-sampling.ts';
import { logs, traces } from '../support/telemetry.ts';

test('sessions that come through two isolates are kept whole over a kill', async ({ onTestFinished }) => {
  const backend = await startBackend();
  const spec = { by: 'session', rate: 0.25, keep: [{ name: 'errors', when: 'is_error' }] };
  const stream = (wait, changes = {}) => ({
    stages: [{ name: 'tail', type: 'tail_sample', spec: { ...spec, wait, ...changes } }],
    sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url } }],
  });
  const rig = await startRig(stream('1h'));
  onTestFinished(() => Promise.all([rig.stop(), backend.close()]));
  const [pages, servers] = rig.edges;
  const sessions = Array.from({ length: 24 }, (_, n) => `s${n}`);
  const failing = sessions.filter((_, n) => n % 6 === 0);
  const ofTraces = (make) => sessions.flatMap((session) => [1, 2, 3].map((n) => make(session, `${session} ${n}`)));
  const marks = () => marksOf([...backend.records('traces'), ...backend.records('logs')]);
  const whole = (session, mark) =>
    ['server', 'page'].flatMap((side) => [1, 2, 3].map((n) => [`${side} ${session} ${n}`, mark]));

  const answers = [
    await servers.post('traces', traces(ofTraces((_, trace) => spanIn(`server ${trace}`, { trace })))),
    await pages.post('traces', traces(ofTraces((session, trace) => spanIn(`page ${trace}`, { trace, session })))),
  ];
  await rig.restart();
  const errors = failing.map((session) => logIn(`error ${session}`, { trace: `${session} 2`, error: true }));
  answers.push(await servers.post('logs', logs(errors)));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
  const failed = failing.flatMap((session) => [...whole(session, 'errors'), [`error ${session}`, 'errors']]);
  await expect.poll(marks, PATIENTLY).toEqual(Object.fromEntries(failed));

  async function push(...given) {
    const answer = await rig.admin('/topology', { method: 'PUT', body: topologyText(stream(...given)) });
    return (await answer.json()).problems.map(({ message }) => message).filter((message) => message.includes('holds'));
  }
  await expect.poll(async () => (await (await rig.admin('/stored')).json()).stored[0]?.records, PATIENTLY).toBe(120);
  const splits = (from, to) => [
    `main/tail holds 120 records; "by: session, shards: ${from}" becomes "by: session, shards: ${to}", so groups under way may be kept only in part`,
  ];
  expect(await push('1h', { shards: 3 })).toEqual(splits(2, 3));
  expect(await push('1h')).toEqual(splits(3, 2));

  // The others wait for an hour, until a push shortens that.
  expect(await push('1ms')).toEqual([]);
  const chosen = sessions.filter((session) => !failing.includes(session) && placeOfSession(session) < spec.rate);
  expect(chosen.length).toBeGreaterThan(0);
  const sampled = chosen.flatMap((session) => whole(session, 'c'));
  await expect.poll(marks, PATIENTLY).toEqual(Object.fromEntries([...failed, ...sampled]));
});
