import * as z from 'zod';
import type { Call } from '../../component/context.ts';
import { headerValue, httpUrl } from '../../component/fields.ts';
import { sink } from '../../component/sink.ts';
import type { Payload } from '../../otlp/payload.ts';
import { NumberDataPoint } from '../../otlp/schema.ts';
import { UNLESS_LIGHT } from '../decodable.ts';
import { deliverDocuments } from '../documents.ts';
import { type Answer, jsonOf } from '../http-answer.ts';
import {
  deliveryFields,
  destinationOf,
  type HttpDestination,
  type Parcel,
  type Reserve,
  traitsOf,
} from '../http-destination.ts';
import { requestsTo } from '../http-request.ts';
import { packLogs } from './logs.ts';
import { sortMetrics } from './metrics.ts';
import { packProtobuf } from './protobuf.ts';
import { packSeries } from './series.ts';
import { writeSketches } from './sketches.ts';
import { noteUntimely } from './time-window.ts';
import { identifiedSpans, writeTraces } from './traces.ts';

const DEFAULT_SITE = 'datadoghq.com';

const spec = z
  .strictObject({
    site: z
      .string()
      .regex(/^[a-z\d-]+(\.[a-z\d-]+)+$/i, 'must be a Datadog site such as datadoghq.eu, without https://')
      .refine((site) => !/^(app|api)\./i.test(site), 'must be the site alone, without app. or api. before it')
      .optional()
      .describe(
        `The Datadog site, such as \`datadoghq.eu\` or \`us5.datadoghq.com\`; \`${DEFAULT_SITE}\` when missing.`,
      ),
    url: httpUrl.optional().describe('One base address for every intake, such as a proxy, in place of `site`.'),
    api_key: headerValue.refine((key) => key !== '', 'must not be empty').describe('The Datadog API key.'),
    ...deliveryFields,
  })
  .refine(({ site, url }) => !(site && url), 'takes site or url, not both');

type Spec = z.infer<typeof spec>;

const HOSTS = { logs: 'http-intake.logs', metrics: 'api', traces: 'trace.agent' };

const addressOf = ({ url, site = DEFAULT_SITE }: Spec, host: string): string => url ?? `https://${host}.${site}`;

const addressesOf = (spec: Spec): string[] => [...new Set(Object.values(HOSTS).map((host) => addressOf(spec, host)))];

/** Datadog publishes no limit for these two intakes, so the Agent's own apply. */
const MAX_SKETCH_BYTES = 2_500_000;
const MAX_TRACE_BYTES = 3_200_000;

export default sink({
  summary: 'Sends logs, metrics and traces to Datadog.',
  spec,
  perTenant: true,
  traits: (spec) => ({ ...traitsOf(spec, addressesOf(spec)), needsDeltas: true }),
  create(spec, context) {
    const intake = (host: string, path: string, type: string) =>
      requestsTo(addressOf(spec, host), {
        path,
        contentType: `application/${type}`,
        compression: 'gzip',
        headers: { 'dd-api-key': spec.api_key },
      });
    const logs = intake(HOSTS.logs, '/api/v2/logs', 'json');
    const series = intake(HOSTS.metrics, '/api/v2/series', 'json');
    const sketches = intake(HOSTS.metrics, '/api/beta/sketches', 'x-protobuf');
    const traces = intake(HOSTS.traces, '/api/v0.2/traces', 'x-protobuf');

    /** A payload of metrics has been sorted: it holds series or sketches, not both. */
    function pack(payload: Payload, reserve: Reserve): Iterable<Parcel> {
      if (payload.signal === 'logs') return packLogs(payload, logs, reserve);
      if (payload.signal === 'traces') return packProtobuf(payload, MAX_TRACE_BYTES, writeTraces, traces, reserve);
      return payload.cursor().seek(0).type === NumberDataPoint
        ? packSeries(payload, series, reserve)
        : packProtobuf(payload, MAX_SKETCH_BYTES, writeSketches, sketches, reserve);
    }

    const destination: HttpDestination = { ...destinationOf(spec, context, addressesOf(spec)), pack, accepted };
    return {
      send: (event, call) =>
        deliverDocuments(destination, MAX_TRACE_BYTES, event, call, {
          scale: UNLESS_LIGHT,
          sort: (fitting) => fitting.flatMap((payload) => sendable(payload, call)),
        }),
    };
  },
});

/** The parts of a payload that Datadog can take, none of them empty. The rest is counted. */
function sendable(payload: Payload, call: Call): Payload[] {
  if (payload.signal === 'traces') return [identifiedSpans(payload, call)].filter(({ count }) => count > 0);
  const parts = payload.signal === 'metrics' ? sortMetrics(payload, call) : [payload];
  for (const part of parts) noteUntimely(payload.signal, part, call);
  return parts;
}

/** The series intake lists errors inside a 202, without saying which points they cost. */
function accepted(answer: Answer, _records: Payload, call: Call): undefined {
  const errors = (jsonOf(answer) as { errors?: unknown } | null | undefined)?.errors;
  if (!Array.isArray(errors) || errors.length === 0) return;
  call.note('intake_error', errors.length);
  call.warn('Datadog accepted the request, and reported errors in it');
}
