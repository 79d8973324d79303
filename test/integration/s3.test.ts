import { gunzipSync } from 'node:zlib';
import { AwsClient } from 'aws4fetch';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { anyData, seeded } from '../support/arbitrary.ts';
import { readOtlpJson } from '../support/backend.ts';
import { readAnswer } from '../support/client.ts';
import { decode, encode, flatten } from '../support/oracle.ts';
import { log, logs } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';
import { startMinio } from './servers.ts';

const AWKWARD = 'env=a b+c/é (1)*';
const WRONG_SECRET = 'not-the-secret-access-key';

let minio: Awaited<ReturnType<typeof startMinio>>;
let weir: Awaited<ReturnType<typeof startWeir>>;
let client: AwsClient;

beforeAll(async () => {
  minio = await startMinio();
  client = new AwsClient({ ...minio.credentials, service: 's3', region: 'us-east-1' });
  await client.fetch(`${minio.url}/archive`, { method: 'PUT' });
  await client.fetch(`${minio.url}/locked`, { method: 'PUT', headers: { 'x-amz-bucket-object-lock-enabled': 'true' } });
  const spec = {
    endpoint: minio.url,
    bucket: 'archive',
    access_key_id: minio.credentials.accessKeyId,
    secret_access_key: '${env:SECRET}',
    timeout: '30s',
  };
  const variants = Object.entries({
    any: { prefix: 'any' },
    many: { prefix: 'many' },
    replayed: { prefix: 'replayed' },
    awkward: { prefix: AWKWARD },
    locked: { bucket: 'locked' },
    wrong: { secret_access_key: '${env:WRONG_SECRET}' },
    missing: { bucket: 'not-yet' },
  });
  weir = await startWeir(
    {
      sources: variants.map(([name]) => ({ name, type: 'otlp', spec: { path: `/${name}`, delivery_timeout: '30s' } })),
      streams: variants.map(([name, own]) => ({
        name,
        source: name,
        sinks: [{ name: 'out', type: 's3', spec: { ...spec, ...own } }],
      })),
    },
    { env: { SECRET: minio.credentials.secretAccessKey, WRONG_SECRET } },
  );
});

afterAll(async () => {
  await weir?.stop();
  await minio?.stop();
});

const send = (variant: string, body = 'hello') => weir.post('logs', logs([log(body)]), { path: `/${variant}` });

async function objectsUnder(prefix: string, bucket = 'archive') {
  const listing = await client.fetch(`${minio.url}/${bucket}?list-type=2&prefix=${encodeURIComponent(prefix)}`);
  const keys = [...(await listing.text()).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
  return Promise.all(
    keys.map(async (key) => {
      const response = await client.fetch(`${minio.url}/${bucket}/${key.split('/').map(encodeURIComponent).join('/')}`);
      const lines = gunzipSync(await response.arrayBuffer())
        .toString()
        .trimEnd()
        .split('\n');
      return { key, headers: response.headers, lines };
    }),
  );
}

async function recordsUnder(prefix: string, signal = 'logs') {
  const objects = await objectsUnder(`${prefix}/${signal}/`);
  return objects.flatMap(({ lines }) => lines.flatMap((line) => flatten(readOtlpJson(signal, line))));
}

it('stores records of every signal so that they read back unchanged, and replay as they are', async () => {
  const sent = { logs: [], metrics: [], traces: [] };
  for (const { signal, data } of fc.sample(anyData, seeded(30))) {
    expect((await weir.post(signal, data, { path: '/any' })).status).toBe(200);
    sent[signal].push(...flatten(decode(signal, encode(signal, data))));
  }
  for (const [signal, records] of Object.entries(sent)) {
    expect(records).not.toEqual([]);
    expect(await recordsUnder('any', signal)).toEqual(records);
    for (const body of (await objectsUnder(`any/${signal}/`)).flatMap(({ lines }) => lines)) {
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
      expect(await readAnswer(await weir.fetch(`/replayed/v1/${signal}`, init))).toMatchObject({
        status: 200,
        message: '',
      });
    }
    expect(await recordsUnder('replayed', signal)).toEqual(records);
  }
});

it('signs a key with awkward characters, and stores the version of the format', async () => {
  expect((await send('awkward')).status).toBe(200);
  const [{ key, headers }] = await objectsUnder(AWKWARD);
  expect(key.slice(AWKWARD.length)).toMatch(/^\/logs\/\d{4}\/\d\d\/\d\d\/\d\d\/[\w-]+\.jsonl\.gz$/);
  expect(headers.get('x-amz-meta-weir-format-version')).toBe('1');
});

it('keeps an object for each of many equal requests at once', async () => {
  const answers = await Promise.all(Array.from({ length: 40 }, () => send('many')));
  expect(answers.map(({ status }) => status)).toEqual(Array(40).fill(200));
  expect(await recordsUnder('many')).toHaveLength(40);
});

it('writes to a bucket with Object Lock', async () => {
  expect((await send('locked')).status).toBe(200);
  expect(await objectsUnder('', 'locked')).toHaveLength(1);
});

it('asks for a retry when the signature is refused, and tells only the operator why', async () => {
  const { status, message } = await send('wrong');
  expect(status).toBe(503);
  expect(message).not.toMatch(/Signature|archive|127\.0\.0\.1/);
  await vi.waitFor(() => expect(weir.output()).toContain('SignatureDoesNotMatch'), 10_000);
  expect(weir.output()).not.toContain(WRONG_SECRET);
});

it('asks for a retry until a missing bucket is there', async () => {
  expect((await send('missing')).status).toBe(503);
  await vi.waitFor(() => expect(weir.output()).toContain('NoSuchBucket'), 10_000);
  await client.fetch(`${minio.url}/not-yet`, { method: 'PUT' });
  expect((await send('missing')).status).toBe(200);
});
