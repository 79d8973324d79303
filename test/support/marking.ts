/** Topologies that show which of them handled a record, and a rig to run them on. */
import { expect, onTestFinished } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { recordsOf } from './backend.ts';
import { topologyText } from './client.ts';
import { startRig } from './rig.ts';
import { log, logs, plainAttributes, plainValue } from './telemetry.ts';

/** A rig on this Worker takes `wish`. */
export const worker = fromPackage('test/support/control-worker.ts');

export function markingFor(backend) {
  /** A topology that leaves its mark on a record in the Worker, again in the batch's object, and in the sink's path. */
  function marking(mark, batch = { timeout: '1ms' }, stream = {}) {
    const set = (key) => ({
      name: key,
      type: 'transform',
      spec: { steps: [{ set: `attributes.${key}`, value: `'${mark}'` }] },
    });
    return topologyText({
      spec: { delivery_timeout: '60s' },
      stages: [set('above'), { name: 'batch', type: 'batch', spec: batch }, set('below')],
      sinks: [{ name: 'out', type: 'otlp', spec: { url: `${backend.url}/${mark}`, timeout: '20s' } }],
      ...stream,
    });
  }

  /** Each delivered record's body, with its marks: one, if a single version handled it. */
  const delivered = () =>
    backend.accepted().flatMap((request) =>
      recordsOf(request).map(({ record }) => {
        const { above, below } = plainAttributes(record.attributes);
        return [plainValue(record.body), [...new Set([above, below, request.path.split('/')[1]])].join()];
      }),
    );

  async function start(topology, options?) {
    const weir = await startRig(topology, options);
    const send = (body, edge = 0) => weir.edges[edge].post('logs', logs([log(body)]));
    const tell = async (isolate, wish) =>
      (await isolate.fetch('/test', { method: 'POST', body: JSON.stringify(wish) })).json();
    return {
      ...weir,
      send,
      push: async (body) => expect((await weir.admin('/topology', { method: 'PUT', body })).status).toBe(200),
      /** The fault is for the control plane, and the rest for the first edge. */
      async wish({ fault, ...rest }) {
        await tell(weir, rest);
        return tell(weir.control, { fault });
      },
      origins: async () => (await (await weir.admin('/versions')).json()).versions.map(({ origin }) => origin),
      /** The mark of the version that handles a request at this edge now. */
      async mark(edge = 0) {
        expect((await send('probe', edge)).status).toBe(200);
        return delivered().at(-1)[1];
      },
    };
  }

  async function startForTest(topology, options?) {
    const weir = await start(topology, options);
    onTestFinished(weir.stop);
    return weir;
  }

  return { marking, delivered, start, startForTest };
}
