/** What the ledger runs against: `weir serve`, an OTLP backend, a NATS server and a NATS cluster, all on loopback. */
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fromPackage } from '../../src/cli/package-root.ts';
import { type Reply, recordsOf, startBackend } from '../support/backend.ts';
import { freePort, recordsIn, startCluster, startNats } from '../support/nats-server.ts';
import { scratchDirectory, serveWeir } from '../support/serve.ts';
import type { Ledger } from './ledger.ts';
import { ledgerTopology, type Variant } from './topology.ts';

const PATIENCE_MS = 60_000;

/** Waits until `look` gives something. A look that throws has found nothing. */
export async function until<T>(what: string, look: () => T | Promise<T>): Promise<T> {
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; await sleep(50)) {
    const found = await (async () => look())().catch(() => undefined);
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export async function serveWrapped(topology: object, cwd: string, port = 0) {
  const args = ['--port', String(port), '--worker', fromPackage('test/faults/worker.ts')];
  const weir = await serveWeir(topology, { cwd, args });
  const end = () => weir.child.kill();
  process.once('exit', end);
  weir.exited.then(() => process.off('exit', end));
  return weir;
}

/** The workerd below this `weir serve`, by way of the process that owns miniflare. */
export function workerdOf({ child }): number {
  const childOf = (parent: number, pattern: string) =>
    Number.parseInt(execFileSync('pgrep', ['-P', String(parent), '-f', pattern], { encoding: 'utf8' }), 10);
  return childOf(childOf(child.pid, 'runtime.js'), 'workerd');
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(ledger: Ledger, random: () => number, clustered: boolean, variant: Variant) {
  const [nats, cluster] = await Promise.all([startNats(), clustered ? startCluster() : []]);
  const replicas = clustered ? cluster : [nats];
  const backend = await startBackend(async (request) => {
    backend.requests.length = 0;
    const reply = rig.backendFault;
    // Uneven latency, so that sends which overlap when they must not also change places.
    await sleep(random() * 20);
    // A backend that closes in the middle of its answer has stored the data.
    const stores = !request.abandoned && (!reply || reply.fault === 'cut');
    const [, sink] = request.path.split('/');
    if (stores) ledger.arrived(sink, recordsOf(request));
    if (reply) rig.struck.add(sink);
    return reply;
  });
  const addresses = { backend: backend.url, nats: nats.url, cluster: replicas.map(({ wsUrl }) => wsUrl) };
  const [cwd, port] = [scratchDirectory(), await freePort()];
  let edition = 0;
  const nextTopology = () => ledgerTopology(addresses, edition++, variant);
  const serve = () => serveWrapped(nextTopology(), cwd, port);
  const closeServers = async () => {
    await Promise.all([backend, nats, ...cluster].map((each) => each.close()));
    rmSync(cwd, { recursive: true });
  };

  const rig = {
    nats,
    cluster,
    backendFault: undefined as Reply | undefined,
    /** The sinks that have met a backend fault. */
    struck: new Set<string>(),
    weir: await serve().catch((error) => closeServers().then(() => Promise.reject(error))),
    nextTopology,
    serve,
    /** Gives the source time to catch up, then enters what the other streams hold. */
    async collect() {
      // What is still missing after this wait is for the balance to report.
      await until('the source', () => !ledger.awaits('drained')).catch(() => {});
      await rig.weir.stop();
      for (const message of await nats.messages('ordered-nats')) ledger.arrived('ordered-nats', recordsIn(message));
      for (const message of await replicas[0].messages('replicated')) ledger.arrived('replicated', recordsIn(message));
    },
    close: () => rig.weir.stop().then(closeServers),
  };
  return rig;
}
