import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { oddPayload } from '../../test/support/odd-payloads.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { datadogLog } from '../../test/support/plain-documents/datadog.ts';
import * as plainHttp from '../../test/support/plain-documents/http.ts';
import { asRequest, documentsBy, textOfParcel } from '../../test/support/plain-documents/index.ts';
import { bulkDocument } from '../../test/support/plain-documents/opensearch.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import { items } from '../otlp/objects.ts';
import { packLogs } from './datadog/logs.ts';
import { ARRAY, packDocuments } from './documents.ts';
import { flatObject } from './http/flat-object.ts';
import { bulkItem } from './opensearch/document.ts';

const NOW = 1_772_366_400_123;
beforeAll(() => void vi.useFakeTimers({ now: NOW, toFake: ['Date'] }));
afterAll(() => void vi.useRealTimers());

const unreserved = () => {};
const plainBulkItem = (item) => `{"create":{"_index":"é"}}\n${bulkDocument(item, BigInt(NOW) * 1_000_000n)}`;

it('writes the flat objects that are made the plain way', () => {
  fc.assert(
    fc.property(oddPayload(), (payload) => {
      expect(documentsBy(flatObject, payload)).toEqual(Array.from(items(payload), plainHttp.flatObject));
    }),
    seeded(150),
  );
});

it('writes the bulk items that are made the plain way', () => {
  fc.assert(
    fc.property(oddPayload(), (payload) => {
      expect(documentsBy(bulkItem('é'), payload)).toEqual(Array.from(items(payload), plainBulkItem));
    }),
    seeded(150),
  );
});

it.each(['x', 'é', '🙂', '\x01', 'a"\\'])('cuts a long value of %j where the plain way does', (unit) => {
  const longest = unit.repeat(30_000 / Buffer.byteLength(unit));
  const over = longest + unit;
  const held = { longest, nested: [{ [over]: over }], bytes: new Uint8Array(22_501) };
  const payload = payloadOf('logs', logs([log(over, held)], held));
  expect(documentsBy(bulkItem('é'), payload)).toEqual(Array.from(items(payload), plainBulkItem));
});

it("writes the logs for Datadog that are made the plain way, whichever of a log's keys clash", () => {
  fc.assert(
    fc.property(oddPayload(['logs']), (payload) => {
      const plain = Array.from(items(payload), datadogLog);
      const bodies = Array.from(packLogs(payload, asRequest, unreserved), textOfParcel);
      expect(bodies).toEqual(plain.length > 0 ? [`[${plain}]`] : []);
    }),
    seeded(200),
  );
});

it.each([
  ['flat objects', flatObject, plainHttp.flatObject],
  ['bulk items', bulkItem('é'), plainBulkItem],
])('fills each body with as many %s as fit, and leaves out only those that fit in none', (_, mapping, plainly) => {
  fc.assert(
    fc.property(oddPayload(), fc.nat(4000), fc.integer({ min: 1, max: 9 }), (payload, maxBytes, maxRecords) => {
      const texts = Array.from(items(payload), plainly);
      const fits = (count) => Buffer.byteLength(`[${texts.slice(0, count)}]`) <= maxBytes;
      const format = { framing: ARRAY, maxBytes, maxRecords };
      for (const parcel of packDocuments(payload, mapping, format, asRequest, unreserved)) {
        let count = 1;
        while (count < Math.min(maxRecords, texts.length) && fits(count + 1)) count++;
        const body = fits(count) ? `[${texts.slice(0, count)}]` : undefined;
        expect([parcel.count, textOfParcel(parcel)]).toEqual([count, body]);
        texts.splice(0, count);
      }
      expect(texts).toEqual([]);
    }),
    seeded(80),
  );
});

const BOUNDED = { histogram: { data_points: [{ explicit_bounds: [1] }] } };

it.each([
  ["a span's links", 'traces', { resource_spans: [{ scope_spans: [{ spans: [{ links: [{}] }] }] }] }],
  ["a histogram's bounds", 'metrics', { resource_metrics: [{ scope_metrics: [{ metrics: [BOUNDED] }] }] }],
] as const)('never makes a document fit by leaving out %s', (_, signal, data) => {
  const payload = payloadOf(signal, data);
  const whole = `[${Array.from(items(payload), plainHttp.flatObject)}]`;
  for (let maxBytes = 0; maxBytes <= whole.length; maxBytes++) {
    const [parcel] = packDocuments(payload, flatObject, { framing: ARRAY, maxBytes }, asRequest, unreserved);
    expect(textOfParcel(parcel)).toBe(maxBytes === whole.length ? whole : undefined);
  }
});

it('reserves the room that a body grows to', () => {
  const payload = payloadOf('logs', logs(Array(30).fill({}), { large: 'x'.repeat(100_000) }));
  const reserve = vi.fn();
  const [{ count, request }] = packDocuments(
    payload,
    flatObject,
    { framing: ARRAY, maxBytes: 2 ** 22 },
    asRequest,
    reserve,
  );
  expect(count).toBe(30);
  expect(reserve.mock.lastCall[0]).toBeGreaterThanOrEqual(2 * (request.body as Uint8Array).buffer.byteLength);
});
