import { afterAll, beforeAll, beforeEach, it } from 'vitest';
import { SIGNALS } from '../../src/otlp/schema.ts';
import { startBackend } from '../support/backend.ts';
import { expectSdkRecords, sendWithSdk } from '../support/sdk.ts';
import { startWeir } from '../support/weir.ts';

let backends: Awaited<ReturnType<typeof startBackend>>[];
let weir: Awaited<ReturnType<typeof startWeir>>;

beforeAll(async () => {
  backends = await Promise.all([startBackend(), startBackend()]);
  weir = await startWeir({
    spec: { keys: [{ name: 'server', key: 'key-of-the-server' }] },
    stages: [{ name: 'batch', type: 'batch', spec: { timeout: '10ms' } }],
    sinks: ['protobuf', 'json'].map((encoding, i) => ({
      name: encoding,
      type: 'otlp',
      spec: { url: backends[i].url, encoding },
    })),
  });
});

beforeEach(() => {
  for (const backend of backends) backend.reset();
});

afterAll(() => Promise.all([weir?.stop(), ...backends.map((backend) => backend.close())]));

it.each([
  ['json', 'none'],
  ['json', 'gzip'],
  ['protobuf', 'none'],
  ['protobuf', 'gzip'],
])('delivers what the official Node exporters send as %s with compression %s', async (encoding, compression) => {
  await sendWithSdk(weir.url, { encoding, compression, headers: { authorization: 'Bearer key-of-the-server' } });
  for (const backend of backends) {
    for (const signal of SIGNALS) expectSdkRecords(signal, backend.records(signal));
  }
});
