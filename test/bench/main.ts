import { cpus } from 'node:os';
import { Command, Option } from 'commander';
import { PINNED } from '../runtimes/install.ts';
import { backlog, backlogRows } from './backlog.ts';
import { cases } from './cases.ts';
import { fairness } from './fairness.ts';
import { compare } from './measure.ts';
import { memory } from './memory.ts';
import { seriesBill, seriesScaling } from './series.ts';
import { startSinkhole } from './sinkhole.ts';
import { startUp } from './start-up.ts';
import { symbolicateFrames } from './symbolicate.ts';
import { tailBill, tailWaiting } from './tail.ts';
import { tenantsOutage, tenantsStart } from './tenants.ts';

const SPECIAL = {
  memory,
  fairness,
  backlog,
  'backlog-rows': backlogRows,
  'start-up': (backend: string, rounds: number) => startUp(backend, rounds, flags.against),
  'tail-waiting': tailWaiting,
  'tail-bill': tailBill,
  'series-x10': seriesScaling,
  'series-bill': seriesBill,
  'symbolicate-frames': symbolicateFrames,
  'tenants-start': tenantsStart,
  'tenants-outage': tenantsOutage,
};
const NAMES = [...Object.keys(cases('')), ...Object.keys(SPECIAL)];

const command = new Command('npm run bench --')
  .description('Measures the built bundle in workerd, beside a plain baseline and an OpenTelemetry Collector.')
  .argument('[cases...]', `all, or some of: ${NAMES.join(' ')}`, ['P', 'J', 'B', 'memory'])
  .option('--collector <binary>', 'a Collector with the OTLP receiver, the filter processor and the OTLP/HTTP exporter')
  .option('--against <commit>', 'an earlier Weir, in place of the baseline')
  .addOption(
    new Option(
      '--runtime <names...>',
      'for P, J, B and their like: Weir on each of these, in place of the baseline',
    ).choices(['workerd', ...Object.keys(PINNED)]),
  )
  .option('--rounds <count>', 'interleaved rounds, of which the median is reported', Number, 5)
  .option('--starts <count>', 'how often the servers are started anew, each time for all the rounds', Number, 1)
  .option('--seconds <count>', 'the length of one turn in a round', Number, 2)
  .parse();
const flags = command.opts();
const [asked] = command.processedArgs;
const names = asked.includes('all') ? NAMES : asked;
for (const name of names)
  if (!NAMES.includes(name)) command.error(`there is no case "${name}"; see --help`, { exitCode: 2 });
if (process.platform !== 'linux')
  command.error('the benchmark reads CPU time and memory from /proc, so it needs Linux');

function print(title: string, rows: string[][]) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const lines = rows.map((row) =>
    row.map((cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]))).join('  '),
  );
  console.log(`\n${title}\n${lines.map((line) => `  ${line}`).join('\n')}`);
}

const sinkhole = await startSinkhole();
console.log(`${cpus().length} × ${cpus()[0].model}; medians of ${flags.starts} × ${flags.rounds} interleaved rounds`);
try {
  for (const name of names) {
    if (name in SPECIAL) {
      print(name, await SPECIAL[name](sinkhole.url, flags.rounds));
      continue;
    }
    const results = await compare(cases(sinkhole.url, flags)[name], sinkhole, flags);
    const rows = results.map(({ name, rate, micros, p50, p99, peak, ratio, low, high }, i) => [
      name,
      Math.round(rate).toLocaleString('en'),
      micros.toFixed(0),
      p50.toFixed(1),
      p99.toFixed(1),
      peak.toFixed(0),
      i === 0 ? '' : `${ratio.toFixed(2)} (${low.toFixed(2)}–${high.toFixed(2)})`,
    ]);
    print(name, [
      ['', 'records/CPU-s', 'µs/request', 'p50 ms', 'p99 ms', 'peak MiB', `${results[0].name} ÷ this`],
      ...rows,
    ]);
  }
} finally {
  sinkhole.close();
}
