/** Offers twice what the backend can take, whatever the answers, and watches workerd's memory. */
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startBackend } from '../support/backend.ts';
import { encode } from '../support/oracle.ts';
import { scratchDirectory } from '../support/serve.ts';
import { log, logs } from '../support/telemetry.ts';
import { serveWrapped, workerdOf } from './subjects.ts';

const REQUESTS_PER_SECOND = 40;
const BODY = Buffer.from(encode('logs', logs(Array(500).fill(log('x'.repeat(400))), { serial: 'serial 00000000' })));
const BACKEND_BYTES_PER_MS = (BODY.length * REQUESTS_PER_SECOND) / 2 / 1000;
const MIB = 2 ** 20;

/** Gives whether every answer was a 200 for data that the backend holds, or a 503 with `Retry-After`. */
export async function soak(minutes: number): Promise<boolean> {
  const stored = new Set<string>();
  let queue = Promise.resolve();
  const backend = await startBackend(async (request) => {
    backend.requests.length = 0;
    queue = queue.then(async () => {
      if (request.abandoned) return;
      await sleep(request.body.length / BACKEND_BYTES_PER_MS);
      for (const [serial] of request.body.toString('latin1').matchAll(/serial \d{8}/g)) stored.add(serial);
    });
    await queue;
  });
  const cwd = scratchDirectory();
  const stages = [{ name: 'batch', type: 'batch', spec: { max_bytes: '1MB' } }];
  const weir = await serveWrapped({ stages, sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url } }] }, cwd);
  const pid = String(workerdOf(weir));
  const resident = () => Number(execFileSync('ps', ['-o', 'rss=', '-p', pid], { encoding: 'utf8' })) / 1024;
  const fresh = () => ({ delivered: 0, refused: 0, wrong: 0, slowestMs: 0, residentMiB: 0, leasedMiB: 0 });
  let row = fresh();

  async function send(number: number) {
    const serial = `serial ${String(number).padStart(8, '0')}`;
    const body = Buffer.from(BODY);
    body.write(serial, body.indexOf('serial 0'));
    const start = performance.now();
    const { status, headers, error } = await weir.post('logs', body).catch((error) => ({ error }));
    row.slowestMs = Math.max(row.slowestMs, Math.round(performance.now() - start));
    if (status === 200 && stored.has(serial)) row.delivered++;
    else if (status === 503 && headers.has('retry-after')) row.refused++;
    else {
      row.wrong++;
      console.error(`${serial} after ${Math.round(performance.now() - start)} ms:`, status ?? error.cause ?? error);
    }
  }

  const rows = {};
  const sending = [];
  console.log(
    `${REQUESTS_PER_SECOND} requests a second of ${BODY.length} bytes; idle, workerd has ${resident() | 0} MiB`,
  );
  try {
    const start = performance.now();
    for (let second = 1; second <= minutes * 60; second++) {
      for (let i = 0; i < REQUESTS_PER_SECOND; i++) {
        await sleep(Math.max(0, start + (sending.length * 1000) / REQUESTS_PER_SECOND - performance.now()));
        sending.push(send(sending.length));
      }
      const leased = await (await weir.fetch('/ledger/leased')).json();
      row.leasedMiB = Math.max(row.leasedMiB, Math.round(leased / MIB));
      row.residentMiB = Math.max(row.residentMiB, Math.round(resident()));
      if (second % 60 > 0) continue;
      rows[`minute ${second / 60}`] = row;
      row = fresh();
    }
    await Promise.all(sending);
    rows.afterwards = { ...row, residentMiB: Math.round(resident()) };
  } finally {
    await Promise.all([weir.stop(), backend.close()]);
    rmSync(cwd, { recursive: true });
  }
  console.table(rows);
  return Object.values(rows).every(({ wrong }) => wrong === 0);
}
