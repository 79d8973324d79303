import type { Contender } from './cases.ts';
import { load } from './load.ts';
import { cpuSeconds, peakMib, resetPeak } from './process.ts';

export function quantile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = share * (sorted.length - 1);
  return (sorted[Math.floor(at)] + sorted[Math.ceil(at)]) / 2;
}

export const median = (values: number[]) => quantile(values, 0.5);

/** V8 optimises the work per record within a few seconds, and the work per request only after some 30,000 requests. */
const warmUpSeconds = ({ records }) => (records < 100 ? 15 : 3);

/** Checks each contender's output, warms it up, and then measures them in turn, so that all meet the same noise. */
export async function compare(contenders: Contender[], sinkhole, { rounds, seconds }) {
  const running = [];
  try {
    for (const contender of contenders) {
      const server = await contender.start();
      running.push({ ...contender, server, rounds: [] });
      const { workload } = contender;
      workload.check(await sinkhole.capture(() => load(server.port, workload, 1, 0)));
      await load(server.port, workload, workload.clients, warmUpSeconds(workload));
    }
    for (let round = 0; round < rounds; round++) {
      for (const { server, workload, holdMs = 0, rounds } of round % 2 === 0 ? running : running.toReversed()) {
        resetPeak(server.pid);
        const before = cpuSeconds(server.pid);
        const latencies = await load(server.port, workload, workload.clients, seconds);
        const cpu = cpuSeconds(server.pid) - before;
        const [p50, p99] = [0.5, 0.99].map((share) => quantile(latencies, share) - holdMs);
        rounds.push({
          rate: (latencies.length * workload.records) / cpu,
          micros: (cpu * 1e6) / latencies.length,
          p50,
          p99,
          peak: peakMib(server.pid),
        });
      }
    }
  } finally {
    await Promise.all(running.map(({ server }) => server.stop()));
  }
  return running.map(({ name, rounds }) => {
    const of = (key) => median(rounds.map((each) => each[key]));
    const ratios = rounds.map(({ rate }, i) => running[0].rounds[i].rate / rate);
    return {
      name,
      rate: of('rate'),
      micros: of('micros'),
      p50: of('p50'),
      p99: of('p99'),
      peak: of('peak'),
      ratio: median(ratios),
      low: Math.min(...ratios),
      high: Math.max(...ratios),
    };
  });
}
