/** The CPU that a cold isolate takes, over that of a Worker with no code. */
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';
import { bodyOf, data } from './data.ts';
import { median } from './measure.ts';
import { cpuSeconds } from './process.ts';
import { inWorkerd, weirBindings } from './servers.ts';

const EMPTY = 'export class WeirObject {} export class WeirControl {} export default { fetch: () => new Response() };';

/** Minified, as wrangler deploys it. The lazily imported modules that `filter` matches are left out. */
async function bundle(filter = /^$/) {
  const leaveOut = (build) =>
    build.onResolve({ filter }, ({ kind }) =>
      kind === 'dynamic-import' ? { path: 'node:left-out', external: true } : undefined,
    );
  return (
    await bundleWorker(fromPackage('src/worker.ts'), {
      minify: true,
      plugins: [{ name: 'leave-out', setup: leaveOut }],
    })
  ).script;
}

export async function startUp(backend: string, rounds: number) {
  const stages = [{ name: 'filter', type: 'cel_filter', spec: { logs: "attributes.get_attr('customer') == 'A'" } }];
  const bindings = weirBindings({ stages, sinks: [{ name: 'out', type: 'otlp', spec: { url: backend } }] });
  const body = bodyOf('logs', 'protobuf', data('logs', 10));
  const trials = [
    { name: 'empty', script: EMPTY },
    { name: 'Weir', script: await bundle() },
    { name: 'without the admin API and console', script: await bundle(/admin\/api/) },
    { name: 'without http, s3, opensearch, Datadog', script: await bundle(/^\.\/(http|s3|opensearch|datadog)/) },
  ].map((trial) => ({ ...trial, start: [], first: [] }));
  for (let round = 0; round < 3 * rounds; round++) {
    for (const { script, start, first } of trials) {
      const server = await inWorkerd(script, bindings);
      const started = cpuSeconds(server.pid);
      const { status } = await fetch(`http://127.0.0.1:${server.port}/v1/logs`, { method: 'POST', body });
      start.push(started * 1000);
      first.push((cpuSeconds(server.pid) - started) * 1000);
      await server.stop();
      assert.equal(status, 200);
    }
  }
  const [empty, ...rest] = trials;
  const over = (trial, key) => median(trial[key].map((ms, i) => ms - empty[key][i])).toFixed(0);
  const rows = rest.map((trial) => [
    trial.name,
    (gzipSync(trial.script).length / 1000).toFixed(0),
    over(trial, 'start'),
    over(trial, 'first'),
  ]);
  return [['Bundle', 'kB gzipped', 'Start-up, ms of CPU', 'First request, ms of CPU'], ...rows];
}
