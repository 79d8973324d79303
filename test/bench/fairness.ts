/** One source's latency while another source's backend is healthy, and while it hangs under load. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startBackend } from '../support/backend.ts';
import { startRig } from '../support/rig.ts';
import { bodyOf, data } from './data.ts';
import { median, quantile } from './measure.ts';

const SECONDS = 6;
const PER_SECOND = 30;

export async function fairness(healthy: string, rounds: number) {
  const other = await startBackend();
  const urls = { quiet: healthy, noisy: other.url };
  const topology = {
    sources: Object.keys(urls).map((name) => ({ name, type: 'otlp', spec: { path: name } })),
    streams: Object.entries(urls).map(([name, url]) => ({
      name,
      source: name,
      stages: [{ name: 'batch', type: 'batch', spec: { timeout: '20ms' } }],
      sinks: [{ name: 'out', type: 'otlp', spec: { url } }],
    })),
  };
  const weir = await startRig(topology, { oneIsolate: true });
  const body = bodyOf('logs', 'protobuf', data('logs', 512));
  const timed = async (name) => {
    const start = performance.now();
    const { status } = await weir.post('logs', body, { path: `/${name}` });
    return { ms: performance.now() - start, refused: status !== 200 };
  };

  async function round(reply) {
    other.reset();
    other.answer(reply);
    const sent = { quiet: [], noisy: [] };
    for (let i = 0; i < SECONDS * PER_SECOND; i++) {
      for (const name of ['noisy', 'quiet']) {
        sent[name].push(timed(name));
        await sleep(500 / PER_SECOND);
      }
    }
    const [quiet, noisy] = await Promise.all([Promise.all(sent.quiet), Promise.all(sent.noisy)]);
    const refused = (answers) => answers.filter((answer) => answer.refused).length;
    const latencies = quiet.map(({ ms }) => ms);
    return { p99: quantile(latencies, 0.99), refused: refused(quiet), own: refused(noisy) };
  }

  const results = { healthy: [], hung: [] };
  try {
    await round({});
    for (let i = 0; i < rounds; i++) {
      results.healthy.push(await round({}));
      results.hung.push(await round({ fault: 'hang' }));
    }
  } finally {
    await Promise.all([weir.stop(), other.close()]);
  }
  const sum = (list, key) => String(list.reduce((total, each) => total + each[key], 0));
  return [
    ["the other source's backend", 'p99 ms', 'refused', "the other's refused"],
    ...Object.entries(results).map(([name, list]) => [
      name,
      median(list.map(({ p99 }) => p99)).toFixed(1),
      sum(list, 'refused'),
      sum(list, 'own'),
    ]),
  ];
}
