import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seeded, text } from '../../test/support/arbitrary.ts';
import { packTexts, requestsTo } from './http-request.ts';

it('adds a path before the query, and turns a password in the address into a header', () => {
  const request = requestsTo('https://me:p%40ss%@example.test/base/?q=1', { contentType: 'text/plain', path: '/v1' })(
    '',
  );
  expect(request.url).toBe('https://example.test/base/v1?q=1');
  expect(request.headers.authorization).toBe(`Basic ${btoa('me:p@ss%')}`);
});

it("lets the user's headers replace the defaults in any letter case", () => {
  const { headers } = requestsTo('https://example.test', { contentType: 'a/b', headers: { 'Content-Type': 'c/d' } })(
    '',
  );
  expect(headers).toEqual({ 'content-type': 'c/d', 'user-agent': 'weir' });
});

it('packs every text that fits, in order and within the limits', () => {
  fc.assert(
    fc.property(
      fc.array(text),
      fc.integer({ min: 3, max: 150 }),
      fc.integer({ min: 1, max: 5 }),
      (texts, maxBytes, maxRecords) => {
        const request = (held: string[]) => ({ url: '', headers: {}, body: `[${held.join(',')}]` });
        let at = 0;
        for (const parcel of packTexts(texts, { maxBytes, maxRecords }, request)) {
          const { body } = request(texts.slice(at, at + parcel.count));
          at += parcel.count;
          expect(parcel.count).toBeLessThanOrEqual(parcel.request ? maxRecords : 1);
          expect(parcel.request?.body).toBe(Buffer.byteLength(body) <= maxBytes ? body : undefined);
        }
        expect(at).toBe(texts.length);
      },
    ),
    seeded(200),
  );
});
