/** The stages that make metrics: beside a plain forward, with ten times the series, and by their bill. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { decode, flatten } from '../support/oracle.ts';
import { startRig } from '../support/rig.ts';
import { ADMIN_TOKEN, clientOf } from '../support/weir.ts';
import { BILL_COLUMNS, bill } from './bill.ts';
import type { Contender, Workload } from './cases.ts';
import { bodyOf, data, times } from './data.ts';
import { load } from './load.ts';
import { median } from './measure.ts';
import { cpuSeconds, peakMib, resetPeak } from './process.ts';
import * as servers from './servers.ts';

const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const NAME = 'POST /api/v2/orders/';

/** A sixth of the default, so sending the series costs six times what it usually does. */
const INTERVAL_MS = 10_000;

const pointsOf = (received: Buffer[]) => received.flatMap((body) => flatten(decode('metrics', body)));

/** Each span belongs to one of `series` at random, which is the least that a request can be reduced. */
export function spans(series: number, records = 500): Workload {
  const bodies = times(16, () => bodyOf('traces', 'protobuf', data('traces', records)));
  const places = bodies.map((body) =>
    [...body.toString('latin1').matchAll(new RegExp(NAME, 'g'))].map(({ index }) => index + NAME.length),
  );
  const ids = times(series, (i) => Buffer.from(String(i).padStart(4, '0')).readUInt32LE());
  return {
    path: '/v1/traces',
    headers: PROTOBUF,
    bodies,
    records,
    clients: 8,
    vary(body, which) {
      for (const at of places[which]) body.writeUInt32LE(ids[Math.floor(Math.random() * series)], at);
    },
    check(received) {
      const counts = pointsOf(received).map(({ record }) => Number(record.as_int ?? record.count));
      assert.equal(
        counts.reduce((a, b) => a + b),
        2 * records,
      );
    },
  };
}

const forwarded = (workload: Workload, signal): Workload => ({
  ...workload,
  check: (received) => assert.equal(received.flatMap((body) => flatten(decode(signal, body))).length, workload.records),
});

const stream = (backend: string, type?: string, spec = {}) => ({
  stages: type ? [{ name: 'it', type, spec: { interval: `${INTERVAL_MS}ms`, ...spec } }] : [],
  sinks: [{ name: 'out', type: 'otlp', spec: { url: backend } }],
});

/** Resolves once the open interval has ended, and its points are delivered. */
async function sent(weir): Promise<void> {
  await sleep(INTERVAL_MS - (Date.now() % INTERVAL_MS));
  do await sleep(500);
  while ((await (await weir.admin('/stored')).json()).stored.some(({ records }) => records > 0));
}

export function seriesCases(backend: string): Record<string, () => Contender[]> {
  const making = (name: string, workload: Workload, type = 'span_metrics', spec = {}): Contender => ({
    name,
    workload,
    async start() {
      const bindings = { ...servers.weirBindings(stream(backend, type, spec)), WEIR_ADMIN_TOKEN: ADMIN_TOKEN };
      const server = await servers.inWorkerd(await servers.scriptOf('src/worker.ts'), bindings);
      // The check and the warm-up wait for their interval to end, so that the next check gets only its own points.
      let waits = 2;
      const weir = clientOf(`http://127.0.0.1:${server.port}`);
      return { ...server, settled: async () => void (waits-- > 0 && (await sent(weir))) };
    },
  });
  const plain = (workload: Workload, signal = 'traces'): Contender => ({
    name: 'plain forward',
    workload: forwarded(workload, signal),
    start: () => servers.weir(stream(backend)),
  });
  const measured = (signal, check): Workload => ({
    path: `/v1/${signal}`,
    headers: PROTOBUF,
    bodies: times(16, () => bodyOf(signal, 'protobuf', data(signal, 500))),
    records: 500,
    clients: 8,
    check: (received) => check(pointsOf(received)),
  });
  return {
    'span-metrics': () => [
      plain(spans(100)),
      ...[10, 100, 1000, 10_000].map((series) => making(`${series.toLocaleString('en')} series`, spans(series))),
    ],
    'span-metrics-dimensions': () => [
      plain(spans(10)),
      making('120 series, by method and status', spans(10), 'span_metrics', {
        dimensions: ['http.request.method', 'http.response.status_code'],
      }),
    ],
    measure() {
      const workload = measured('logs', (points) => assert.equal(points.length, 10));
      const value = "attributes.get_number('http.response.status_code')";
      const metrics = [{ name: 'status', value, buckets: [200, 300, 400, 500], dimensions: 'team' }];
      return [plain(workload, 'logs'), making('one histogram', workload, 'measure', { metrics })];
    },
    aggregate() {
      const workload = measured('metrics', (points) => assert.equal(points.length, 100));
      const without = ['http.*', 'url.*', 'session.*', 'user.*', 'team', 'app.*'];
      return [plain(workload, 'metrics'), making('500 points to 100', workload, 'aggregate', { without })];
    },
  };
}

/** On the rig, with everything in one capped isolate. Each trial sends for two intervals, and ends when all is delivered. */
export async function seriesScaling(backend: string, rounds: number) {
  const SERIES = [100, 1000, 10_000];
  const rig = await startRig(
    {
      sources: SERIES.map((count) => ({ name: `s${count}`, type: 'otlp', spec: { path: `/${count}` } })),
      streams: SERIES.map((count) => ({ name: `s${count}`, source: `s${count}`, ...stream(backend, 'span_metrics') })),
    },
    { oneIsolate: true, delayMs: 0 },
  );
  const port = Number(new URL(rig.edges[0].directUrl).port);

  async function trial(series: number, seconds: number) {
    const workload = { ...spans(series), path: `/${series}/v1/traces` };
    resetPeak(rig.pid());
    const before = cpuSeconds(rig.pid());
    const records = workload.records * (await load(port, workload, 16, seconds)).length;
    await sent(rig);
    const micros = ((cpuSeconds(rig.pid()) - before) * 1e6) / records;
    assert.deepEqual([rig.alive(), (await rig.counts(`s${series}/it`)).notes], [true, {}]);
    return { micros, peak: peakMib(rig.pid()) };
  }

  try {
    await trial(1000, 3);
    const trials = SERIES.map(() => []);
    for (let round = 0; round < rounds; round++) {
      const turns = [...SERIES.entries()];
      for (const [i, series] of round % 2 === 0 ? turns : turns.toReversed()) trials[i].push(await trial(series, 18));
    }
    return [
      ['Series', 'µs of CPU a span', 'Against a tenth of them', 'Peak of the process, MiB'],
      ...trials.map((own, i) => [
        SERIES[i].toLocaleString('en'),
        median(own.map(({ micros }) => micros)).toFixed(2),
        i === 0 ? '' : median(own.map(({ micros }, round) => micros / trials[i - 1][round].micros)).toFixed(2),
        Math.max(...own.map(({ peak }) => peak)).toFixed(0),
      ]),
    ];
  } finally {
    await rig.stop();
  }
}

export async function seriesBill() {
  const rows = [BILL_COLUMNS];
  const topology = stream('http://backend', 'span_metrics', { interval: '60s' });
  for (const [perSecond, records, seconds] of [
    [100, 10, 600],
    [10_000, 10, 60],
    [10_000, 500, 120],
    [100_000, 500, 60],
  ]) {
    const name = `${perSecond.toLocaleString('en')} a second in requests of ${records}`;
    rows.push([name, ...(await bill(topology, spans(1000, records), perSecond, seconds))]);
  }
  return rows;
}
