/** The CPU that a cold isolate takes, over that of a Worker with no code. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { parse } from 'smol-toml';
import { bundleWorker } from '../../src/cli/local/bundle.ts';
import { fromPackage } from '../../src/cli/package-root.ts';
import { inCommit } from '../support/release.ts';
import { startRig } from '../support/rig.ts';
import { bodyOf, data } from './data.ts';
import { median } from './measure.ts';
import { cpuSeconds } from './process.ts';
import { inWorkerd, weirBindings } from './servers.ts';

const EMPTY = 'export class WeirObject {} export class WeirControl {} export default { fetch: () => new Response() };';

const COLD_EDGES = 3;

/** Long enough for the work that goes on after an answer, and too short for the isolate's first report. */
const SETTLE_MS = 30;

const FIGURES = {
  start: 'Start-up',
  alone: 'First request, which starts the control plane',
  joining: 'First request, with the control plane running',
};

/** With the settings that wrangler deploys it with. */
async function deployed(root: string): Promise<string> {
  const { minify, keep_names = true } = parse(readFileSync(join(root, 'wrangler.toml'), 'utf8'));
  return (await bundleWorker(join(root, 'src/worker.ts'), { minify, keepNames: keep_names })).script;
}

async function costOfRequest(pid: number, url: string, body: Uint8Array): Promise<number> {
  const before = cpuSeconds(pid);
  const { status } = await fetch(`${url}/v1/logs`, { method: 'POST', body });
  assert.equal(status, 200);
  await sleep(SETTLE_MS);
  return cpuSeconds(pid) - before;
}

/** A new process, whose one isolate also holds the control plane. */
async function alone(script: string, topology: object, body: Uint8Array) {
  const { pid, port, stop } = await inWorkerd(script, weirBindings(topology));
  try {
    return { start: cpuSeconds(pid), alone: await costOfRequest(pid, `http://127.0.0.1:${port}`, body) };
  } finally {
    await stop();
  }
}

/** As on Cloudflare: the control plane has an isolate of its own, and another edge has already served a request. */
async function joining(script: string, topology: object, body: Uint8Array) {
  const rig = await startRig(topology, { script, edges: 1 + COLD_EDGES, cold: true, delayMs: 0 });
  try {
    const costs = [];
    for (const { directUrl } of rig.edges) costs.push(await costOfRequest(rig.pid(), directUrl, body));
    return { joining: median(costs.slice(1)) };
  } finally {
    await rig.stop();
  }
}

export async function startUp(backend: string, rounds: number, against?: string) {
  const stages = [{ name: 'filter', type: 'cel_filter', spec: { logs: "attributes.get_attr('customer') == 'A'" } }];
  const topology = { stages, sinks: [{ name: 'out', type: 'otlp', spec: { url: backend } }] };
  const body = bodyOf('logs', 'protobuf', data('logs', 10));
  const trials = [
    { name: 'empty', script: EMPTY },
    { name: 'Weir', script: await deployed(fromPackage('')) },
    ...(against ? [{ name: against, script: await inCommit(against, deployed) }] : []),
  ].map((trial) => ({ ...trial, rounds: [] }));
  for (let round = 0; round < 3 * rounds; round++) {
    const inTurn = round % 2 === 0 ? trials : trials.toReversed();
    for (const { script, rounds } of inTurn) rounds.push(await alone(script, topology, body));
    for (const { script, rounds } of inTurn) Object.assign(rounds[round], await joining(script, topology, body));
  }
  const [empty, ...measured] = trials;
  const row = (title: string, figuresOf: (trial) => number[]) => {
    const [own, other] = measured.map(figuresOf);
    const ratio = other ? [median(own.map((figure, round) => figure / other[round])).toFixed(2)] : [];
    return [title, ...measured.map((trial) => median(figuresOf(trial)).toFixed(0)), ...ratio];
  };
  const overEmpty = (key: string) => (trial) =>
    trial.rounds.map((one) => 1000 * (one[key] - median(empty.rounds.map((each) => each[key]))));
  return [
    ['', ...measured.map(({ name }) => name), ...(against ? ['ratio'] : [])],
    ...Object.entries(FIGURES).map(([key, title]) => row(`${title}, ms of CPU`, overEmpty(key))),
    row('The bundle, kB gzipped', ({ script }) => [gzipSync(script).length / 1000]),
  ];
}
