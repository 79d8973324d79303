import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { type Backend, startBackend } from '../support/backend.ts';
import { plainAttributes } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';
import { launchChromium } from './chromium.ts';

const KEY = 'key-of-the-shop';
const headers = { authorization: `Bearer ${KEY}` };

let browser: Browser;
let page: Page;
let site: Backend;
let backend: Backend;
let weir: Awaited<ReturnType<typeof startWeir>>;
let url: string;

beforeAll(async () => {
  browser = await launchChromium();
  const entryPoints = [fileURLToPath(new URL('shop-page.ts', import.meta.url))];
  const [script] = (await build({ entryPoints, bundle: true, write: false })).outputFiles;
  site = await startBackend(({ path }) =>
    path === '/shop.js'
      ? { headers: { 'content-type': 'text/javascript' }, body: script.text }
      : { headers: { 'content-type': 'text/html' }, body: '<!doctype html><script src="/shop.js"></script>' },
  );
  backend = await startBackend();
  weir = await startWeir({
    spec: {
      cors: { origins: ['http://localhost:*'] },
      keys: [{ name: 'shop', key: KEY, attributes: { tenant: 'shop' } }],
      on_disconnect: 'deliver',
      retry_after: '1s',
    },
    stages: [{ name: 'batch', type: 'batch', spec: { timeout: '100ms' } }],
    sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url } }],
  });
  url = `${weir.url}/v1/traces`;
});

beforeEach(async () => {
  backend.reset();
  page = await browser.newPage();
  await page.goto(site.url.replace('127.0.0.1', 'localhost'));
});

afterEach(() => page.context().close());

afterAll(() => Promise.all([browser?.close(), weir?.stop(), site?.close(), backend?.close()]));

const recordSpan = (options) => page.evaluate((given) => window.shop.span(given), options);
const flush = () => page.evaluate(() => window.shop.flush());
const spanNames = () => backend.records('traces').map(({ record }) => record.name);

/** What the page's own script can see of the answer to a request with this key. */
const post = (key: string) =>
  page.evaluate(
    async ([url, key]) => {
      const body = '{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"by hand"}]}]}]}';
      const answer = await fetch(url, { method: 'POST', body, headers: { 'x-api-key': key } });
      return { status: answer.status, retryAfter: answer.headers.get('retry-after') };
    },
    [url, key],
  );

describe('a page on another origin', () => {
  it.each([false, true])('exports with a key in a header, which needs a preflight (protobuf: %s)', async (protobuf) => {
    await recordSpan({ name: 'checkout 🛒', url, headers, protobuf });
    expect(await flush()).toBe('exported');
    expect(spanNames()).toEqual(['checkout 🛒']);
    const [{ resource }] = backend.records('traces');
    expect(plainAttributes(resource.attributes)).toEqual({ 'service.name': 'shop', tenant: 'shop' });
  });

  it('exports a log message that was cut inside an emoji', async () => {
    const options = { url: `${weir.url}/v1/logs`, headers };
    await page.evaluate((given) => window.shop.log({ ...given, body: 'paid 🙂'.slice(0, -1) }), options);
    await flush();
    expect(backend.records('logs')).toMatchObject([{ record: { body: { string_value: 'paid \ufffd' } } }]);
  });

  it('can read a refusal, and how long to wait', async () => {
    expect(await post('wrong')).toEqual({ status: 401, retryAfter: null });
    backend.answerNext({ status: 500 });
    expect(await post(KEY)).toEqual({ status: 503, retryAfter: '1' });
  });

  it('retries after a 503, and its span is accepted once', async () => {
    backend.answerNext({ status: 500 });
    await recordSpan({ name: 'retried', url, headers });
    expect(await flush()).toBe('exported');
    expect(backend.requests.map(({ status }) => status)).toEqual([500, 200]);
    expect(spanNames()).toEqual(['retried']);
  });

  it('delivers nothing from an origin that is not listed', async () => {
    await page.goto(site.url);
    await expect(post(KEY)).rejects.toThrow('Failed to fetch');
    const withoutPreflight = (url) =>
      fetch(url, { method: 'POST', mode: 'no-cors', body: '{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]}' }).then(
        ({ type }) => type,
      );
    expect(await page.evaluate(withoutPreflight, `${url}?key=${KEY}`)).toBe('opaque');
    expect(backend.requests).toEqual([]);
  });
});

describe('a page that is closed', () => {
  it.each([
    ['a beacon labelled as text', { beacon: 'text/plain;charset=UTF-8' }],
    ['a beacon labelled as JSON, which needs a preflight with credentials', { beacon: 'application/json' }],
    ["the exporter's own fetch", {}],
  ])('delivers its last span with %s', async (name, options) => {
    await recordSpan({ name, url: `${url}?key=${KEY}`, ...options });
    expect(backend.requests).toEqual([]);
    await page.close({ runBeforeUnload: true });
    await expect.poll(spanNames).toEqual([name]);
  });
});
