import * as z from 'zod';
import { httpUrl } from '../../component/fields.ts';
import { sink } from '../../component/sink.ts';
import { encodeJson } from '../../otlp/json/encode.ts';
import type { Payload } from '../../otlp/payload.ts';
import { SIGNALS, type Signal } from '../../otlp/schema.ts';
import { deliver, type HttpDestination, type Parcel } from '../http-delivery.ts';
import { compressionField, headersField, requestsTo, timeoutField } from '../http-request.ts';
import { pieces } from '../pieces.ts';
import { readExportAnswer } from './answer.ts';

const signalUrl = (signal: Signal) =>
  httpUrl.optional().describe(`The whole address for ${signal}, in place of \`url\` with \`/v1/${signal}\`.`);

const spec = z
  .strictObject({
    url: httpUrl
      .refine((url) => !/\/v1\/(logs|metrics|traces)\/*(\?|$)/.test(url), {
        message:
          'is a base that /v1/logs and its siblings are added to; leave that part out, or use logs_url and its siblings',
      })
      .optional()
      .describe('The base address; `/v1/logs` and its siblings are added to its path.'),
    logs_url: signalUrl('logs'),
    metrics_url: signalUrl('metrics'),
    traces_url: signalUrl('traces'),
    headers: headersField,
    timeout: timeoutField,
    compression: compressionField,
    encoding: z.enum(['protobuf', 'json']).default('protobuf').describe('How request bodies are encoded.'),
  })
  .refine((spec) => addressesOf(spec).length > 0, 'needs url, or one of logs_url, metrics_url and traces_url');

const addressesOf = (spec: Partial<Record<'url' | `${Signal}_url`, string>>): string[] =>
  [spec.url, spec.logs_url, spec.metrics_url, spec.traces_url].filter((url) => url !== undefined);

/** JSON is several times the size of protobuf, and is built as a string. */
const JSON_PIECE_BYTES = 2 * 1024 * 1024;

export default sink({
  summary: 'Sends records to an OTLP/HTTP backend.',
  spec,
  traits: (spec) => ({ addresses: addressesOf(spec) }),
  create(spec, { send }) {
    const json = spec.encoding === 'json';
    const target = { ...spec, contentType: json ? 'application/json' : 'application/x-protobuf' };
    const requests: Partial<Record<Signal, ReturnType<typeof requestsTo>>> = {};
    for (const signal of SIGNALS) {
      const own = spec[`${signal}_url`];
      if (own) requests[signal] = requestsTo(own, target);
      else if (spec.url) requests[signal] = requestsTo(spec.url, { ...target, path: `/v1/${signal}` });
    }

    function* jsonParcels(payload: Payload): Generator<Parcel> {
      for (const piece of pieces(payload, JSON_PIECE_BYTES)) {
        yield { count: piece.count, request: requests[piece.signal]?.(encodeJson(piece)) };
      }
    }

    const destination: HttpDestination = {
      timeoutMs: spec.timeout,
      send,
      pack: json ? jsonParcels : ({ signal, count, bytes }) => [{ count, request: requests[signal]?.(bytes) }],
      accepted: readExportAnswer,
    };
    if (SIGNALS.every((signal) => requests[signal]))
      return { send: (event, call) => deliver(destination, event, call) };
    return {
      send(event, call) {
        for (const { signal, count } of event) {
          if (!requests[signal]) call.leaveOut('no_address', count, `the sink has no address for ${signal}`);
        }
        const addressed = event.filter(({ signal }) => requests[signal]);
        return deliver(destination, addressed, call);
      },
    };
  },
});
