import { createHash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { readOtlpJson, startBackend } from '../../../test/support/backend.ts';
import { logEvent, openSink, problemsOf } from '../../../test/support/open-sink.ts';
import { flatten } from '../../../test/support/oracle.ts';
import s3 from './index.ts';

const backend = await startBackend();
beforeEach(() => backend.reset());
afterAll(() => backend.close());

const SPEC = { endpoint: backend.url, bucket: 'archive', access_key_id: 'AKID', secret_access_key: 'shh' };
const NAME = String.raw`logs/\d{4}/\d\d/\d\d/\d\d/\d{8}T\d{9}Z-[\da-f-]{36}\.jsonl\.gz$`;

const linesOf = (object: Uint8Array) => gunzipSync(object).toString().trimEnd().split('\n');
const bodiesOf = (object: Uint8Array) =>
  linesOf(object).flatMap((line) => flatten(readOtlpJson('logs', line)).map(({ record }) => record.body.string_value));

describe('through the S3 API', () => {
  it('puts a signed, versioned object under the prefix, the signal and the hour', async () => {
    await openSink(s3, { ...SPEC, prefix: '/env=a b+c/', region: 'eu-west-1' }).send(logEvent('a', 'b'));
    const [{ method, path, headers, body }] = backend.requests;
    expect(`${method} ${path}`).toMatch(new RegExp(`^PUT /archive/env%3Da%20b%2Bc/${NAME}`));
    expect(headers).toMatchObject({
      authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=AKID\/\d{8}\/eu-west-1\/s3\/aws4_request/),
      'x-amz-content-sha256': createHash('sha256').update(body).digest('hex'),
      'x-amz-meta-weir-format-version': '1',
    });
    expect(bodiesOf(body)).toEqual(['a', 'b']);
  });

  it('never gives two objects one key, even for equal records', async () => {
    await Promise.all([1, 2, 3].map(() => openSink(s3, SPEC).send(logEvent('a'))));
    expect(new Set(backend.requests.map(({ path }) => path)).size).toBe(3);
  });

  it('cuts a large payload into objects, and those into lines', async () => {
    const bodies = Array.from({ length: 50 }, (_, i) => String(i % 10).repeat(100_000));
    await openSink(s3, { ...SPEC, timeout: '30s' }).send(logEvent(...bodies));
    const objects = backend.requests.map(({ body }) => body);
    expect(objects).toHaveLength(2);
    expect(Math.max(...objects.flatMap(linesOf).map((line) => line.length))).toBeLessThan(600_000);
    expect(objects.flatMap(bodiesOf)).toEqual(bodies);
  });

  it('takes a 400 for our own mistake, and shows no part of a token that it quotes', async () => {
    const token = 'temporary'.repeat(100);
    backend.answer({ status: 400, body: `<Error><Code>ExpiredToken</Code><Token-0>${token}</Token-0></Error>` });
    const { failure } = await openSink(s3, { ...SPEC, session_token: token }).send(logEvent('a'));
    expect(failure).toMatchObject({ kind: 'retry', detail: expect.stringMatching(/ExpiredToken.*>\[hidden\]</) });
    expect(backend.requests[0].headers).toMatchObject({
      'x-amz-security-token': token,
      authorization: expect.stringContaining(';x-amz-security-token'),
    });
  });
});

describe('through an R2 binding', () => {
  const sendTo = (put) =>
    openSink(s3, { binding: 'ARCHIVE', timeout: '100ms' }, { ARCHIVE: { put } }).send(logEvent('a'));

  it('puts the same object', async () => {
    const puts = [];
    expect((await sendTo(async (...put) => puts.push(put))).failure).toBeUndefined();
    const [[key, body, { customMetadata }]] = puts;
    expect(key).toMatch(new RegExp(`^${NAME}`));
    expect(bodiesOf(body)).toEqual(['a']);
    expect(customMetadata['weir-format-version']).toBe('1');
  });

  it('asks for a retry when the bucket fails or never answers', async () => {
    const failing = await sendTo(() => Promise.reject(new Error('put: internal error (10001)')));
    expect(failing.failure).toMatchObject({ kind: 'retry', detail: 'put: internal error (10001)' });
    expect((await sendTo(() => new Promise(() => {}))).failure?.message).toContain('in time');
  });
});

it.each([
  [{ ...SPEC, secret_access_key: undefined }, 'secret_access_key: is required'],
  [{ binding: 'ARCHIVE', bucket: 'archive' }, 'bucket: does not go with binding'],
  [{ ...SPEC, bucket: 'archive/logs' }, 'bucket: is not a bucket name'],
  [{ ...SPEC, prefix: 'a/../b' }, 'prefix: may hold no'],
])('names what is wrong with spec %#', (spec, problem) => {
  expect(problemsOf(s3, spec)).toEqual([expect.stringContaining(problem)]);
});
