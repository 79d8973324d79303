/** The local front, where it races with workerd. */
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { workerdChildren } from '../bench/process.ts';
import { startBackend } from '../support/backend.ts';
import { encode } from '../support/oracle.ts';
import { log, logs } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

let backend;
let weir;
let pid;

beforeAll(async () => {
  backend = await startBackend();
  const others = workerdChildren();
  weir = await startWeir({
    sources: [{ name: 'in', type: 'otlp', spec: { on_disconnect: 'deliver' } }],
    streams: [
      {
        name: 'main',
        source: 'in',
        stages: [{ name: 'batch', type: 'batch', spec: { max_records: 3, timeout: '200ms' } }],
        sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url } }],
      },
    ],
  });
  pid = workerdChildren().find((each) => !others.includes(each));
});
afterAll(() => Promise.all([weir?.stop(), backend.close()]));

test('none is lost of many pages that close as soon as they have sent', { timeout: 120_000 }, async () => {
  for (let round = 0; round < 60; round++) {
    backend.reset();
    for (let n = 0; n < 30; n++) {
      const body = encode('logs', logs([log('x'.repeat(n * 2000))]));
      const head = `POST /v1/logs HTTP/1.1\r\nhost: weir\r\ncontent-length: ${body.length}\r\n\r\n`;
      const page = connect(Number(new URL(weir.url).port), '127.0.0.1');
      await new Promise((resolve) => page.write(Buffer.concat([Buffer.from(head), body]), resolve));
      page.destroy();
    }
    await vi.waitFor(() => expect(backend.records('logs')).toHaveLength(30), { timeout: 10_000, interval: 20 });
  }
});

test('requests are answered though workerd stalls when its idle connections are about to end', async () => {
  const crowd = () => Promise.all(Array.from({ length: 64 }, () => weir.post('logs', logs([log('a')]))));
  await crowd();
  await sleep(3700);
  process.kill(pid, 'SIGSTOP');
  const answers = crowd();
  await sleep(1600);
  process.kill(pid, 'SIGCONT');
  expect((await answers).map(({ status }) => status)).toEqual(Array(64).fill(200));
});
