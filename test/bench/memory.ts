/** How far workerd's resident memory rises for large requests. Garbage that is not yet collected counts too. */
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { Front } from '../../src/cli/local/front.ts';
import { bodyOf, data } from './data.ts';
import { median } from './measure.ts';
import { peakMib, resetPeak, residentMib } from './process.ts';
import { weir } from './servers.ts';

const MIB = 1024 * 1024;

function nearly20Mib(format) {
  const perRecord = bodyOf('logs', format, data('logs', 500)).length / 500;
  return bodyOf('logs', format, data('logs', Math.floor((19.9 * MIB) / perRecord)));
}

export async function memory(backend: string, rounds: number) {
  const filter = { name: 'filter', type: 'cel_filter', spec: { logs: "attributes.get_attr('customer') == 'A'" } };
  const protobuf = nearly20Mib('protobuf');
  const trials = [
    { name: 'one 20 MiB protobuf request', body: protobuf, allowed: [200] },
    {
      name: 'the same through a batch',
      body: protobuf,
      allowed: [200],
      stages: [filter, { name: 'batch', type: 'batch' }],
    },
    { name: 'one 20 MiB JSON request', body: nearly20Mib('json'), allowed: [200] },
    { name: 'gzip that inflates to 200 MiB', body: gzipSync(Buffer.alloc(200 * MIB)), allowed: [413] },
    { name: '32 concurrent 20 MiB requests', body: protobuf, allowed: [200, 503], count: 32 },
  ];
  const rows = [];
  for (const { name, body, allowed, count = 1, stages = [filter] } of trials) {
    const growth = [];
    let statuses = [];
    for (let round = 0; round < rounds; round++) {
      const server = await weir({ stages, sinks: [{ name: 'out', type: 'otlp', spec: { url: backend } }] });
      const front = new Front();
      front.forwardTo(server.port);
      const { port } = await front.listen('127.0.0.1', 0);
      const post = async (bytes) =>
        (await fetch(`http://127.0.0.1:${port}/v1/logs`, { method: 'POST', body: bytes })).status;
      try {
        await post(gzipSync(bodyOf('logs', 'protobuf', data('logs', 500))));
        resetPeak(server.pid);
        const before = residentMib(server.pid);
        statuses = await Promise.all(Array.from({ length: count }, () => post(body)));
        growth.push(peakMib(server.pid) - before);
      } finally {
        front.stopAccepting();
        front.close();
        await server.stop();
      }
      assert.deepEqual([...new Set(statuses)].sort(), allowed, name);
    }
    const answers = allowed.map((status) => `${statuses.filter((each) => each === status).length} × ${status}`);
    rows.push([name, median(growth).toFixed(0), answers.join(', ')]);
  }
  return [['Request', 'Growth, MiB', 'Answers'], ...rows];
}
