import * as z from 'zod';
import { httpUrl } from '../../component/fields.ts';
import { sink } from '../../component/sink.ts';
import { bodyOf, deliverDocuments, LINES, maxRequestBytesField } from '../documents.ts';
import type { HttpDestination } from '../http-delivery.ts';
import { compressionField, headersField, packTexts, requestsTo, timeoutField } from '../http-request.ts';
import { flatObjects } from './flat-object.ts';

const spec = z.strictObject({
  url: httpUrl.describe('Where records are posted.'),
  headers: headersField,
  format: z.enum(['ndjson', 'json']).default('ndjson').describe('One object per line, or one array of objects.'),
  timeout: timeoutField,
  compression: compressionField,
  max_request_bytes: maxRequestBytesField,
});

const FORMATS = {
  ndjson: { contentType: 'application/x-ndjson', framing: LINES },
  json: { contentType: 'application/json', framing: ['[', ',', ']'] },
} as const;

export default sink({
  summary: 'Posts each record as one flat JSON object.',
  spec,
  traits: ({ url }) => ({ addresses: [url] }),
  create(spec, { send }) {
    const { contentType, framing } = FORMATS[spec.format];
    const request = requestsTo(spec.url, { ...spec, contentType });
    const maxBytes = spec.max_request_bytes;
    const destination: HttpDestination = {
      timeoutMs: spec.timeout,
      send,
      pack: (payload) => packTexts(flatObjects(payload), { maxBytes }, (objects) => request(bodyOf(objects, framing))),
    };
    return { send: (event, call) => deliverDocuments(destination, maxBytes, event, call) };
  },
});
