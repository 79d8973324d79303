/** What the ledger runs against: Weir, an OTLP backend, a NATS server and a NATS cluster, all on loopback. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Reply, recordsOf, startBackend } from '../support/backend.ts';
import { recordsIn, startCluster, startNats } from '../support/nats-server.ts';
import type { Ledger } from './ledger.ts';
import { onRig, underServe } from './subjects.ts';
import { ledgerTopology, type Variant } from './topology.ts';
import { until } from './until.ts';

export type Setting = Awaited<ReturnType<typeof startSetting>>;

export async function startSetting(ledger: Ledger, random: () => number, clustered: boolean, variant: Variant) {
  const [nats, cluster] = await Promise.all([startNats(), clustered ? startCluster() : []]);
  const replicas = clustered ? cluster : [nats];
  const backend = await startBackend(async (request) => {
    backend.requests.length = 0;
    const reply = setting.backendFault;
    // Uneven latency, so that sends which overlap when they must not also change places.
    await sleep(random() * 20);
    // A backend that closes in the middle of its answer has stored the data.
    const stores = !request.abandoned && (!reply || reply.fault === 'cut');
    const [, sink] = request.path.split('/');
    if (stores) ledger.arrived(sink, recordsOf(request));
    if (reply) setting.struck.add(sink);
    return reply;
  });
  const addresses = { backend: backend.url, nats: nats.url, cluster: replicas.map(({ wsUrl }) => wsUrl) };
  let edition = 0;
  const nextTopology = () => ledgerTopology(addresses, edition++, variant);
  const start = variant.serve ? underServe : onRig;
  const closeServers = () => Promise.all([backend, nats, ...cluster].map((each) => each.close()));

  const setting = {
    nats,
    cluster,
    backendFault: undefined as Reply | undefined,
    /** The sinks that have met a backend fault. */
    struck: new Set<string>(),
    weir: await start(nextTopology()).catch((error) => closeServers().then(() => Promise.reject(error))),
    nextTopology,
    /** Gives the source time to catch up, then enters what the other streams hold. */
    async collect() {
      // What is still missing after this wait is for the balance to report.
      await until('the source', () => !ledger.awaits('drained')).catch(() => {});
      await setting.weir.stop();
      for (const message of await nats.messages('ordered-nats')) ledger.arrived('ordered-nats', recordsIn(message));
      for (const message of await replicas[0].messages('replicated')) ledger.arrived('replicated', recordsIn(message));
    },
    close: () => setting.weir.stop().then(closeServers),
  };
  return setting;
}
