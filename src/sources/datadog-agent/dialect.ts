import { type Dialect, jsonReply, Refusal, type Route } from '../../endpoint/dialect.ts';
import type { Decoded } from '../../otlp/decoded.ts';
import { Malformed } from '../../otlp/limits.ts';
import type { Signal } from '../../otlp/schema.ts';
import { readLogs } from './logs.ts';
import { Output, Unreadable } from './output.ts';
import { readJsonSeries } from './series-json.ts';
import { readProtobufSeries } from './series-protobuf.ts';
import { readSketches } from './sketches.ts';
import { readTraces } from './traces.ts';

type Read = (body: Uint8Array, output: Output, query: URLSearchParams) => void;

interface DataRoute extends Route {
  readonly signal: Signal;
  readonly json?: Read;
  readonly protobuf?: Read;
}

/** The Agent checks its key here, at start-up and from time to time. */
const VALIDATE = { signal: '', methods: ['GET'] } as const;

type AgentRoute = DataRoute | typeof VALIDATE;

const LOGS: DataRoute = { signal: 'logs', json: readLogs };

export const dialect: Dialect<AgentRoute> = {
  summary: 'Takes logs, series, sketches and traces from the Datadog Agent and from clients of the Datadog API.',
  defaultPath: '',
  keyHeader: 'dd-api-key',
  keyParameter: 'api_key',
  routes: {
    '/api/v2/logs': LOGS,
    '/v1/input': LOGS,
    '/api/v1/series': { signal: 'metrics', json: readJsonSeries },
    '/api/v2/series': { signal: 'metrics', json: readJsonSeries, protobuf: readProtobufSeries },
    '/api/beta/sketches': { signal: 'metrics', protobuf: readSketches },
    '/api/v0.2/traces': { signal: 'traces', protobuf: readTraces },
    '/api/v1/validate': VALIDATE,
  },
  open(route, request) {
    const data = route?.signal === '' ? undefined : route;
    return {
      decode: (body) => (data && body.length > 0 ? [decode(data, request, body)] : []),
      accept: (leftOut, warnings) =>
        data
          ? jsonReply(202, { status: 'ok', errors: warnings, left_out: leftOut || undefined })
          : jsonReply(200, { valid: true }),
      refuse: (status, message) => jsonReply(statusFor(status, route), { errors: [message] }),
    };
  },
};

/** The status on which the Agent does what an OTLP client would do on `status`. */
function statusFor(status: number, route: AgentRoute | undefined): number {
  // It resends logs and metrics after these without end, and its later logs wait behind them.
  if (status === 415 || status === 422) return 400;
  // It keeps traces after any 5xx, but not every version does after a 429.
  if (status === 429 && route?.signal === 'traces') return 503;
  // Only a 403 makes it report its key as invalid.
  return status === 401 && route === VALIDATE ? 403 : status;
}

const OPENING_BRACE = 0x7b;

function decode(route: DataRoute, request: Request, body: Uint8Array): Decoded {
  const type = request.headers.get('content-type')?.toLowerCase() ?? '';
  const labelled = (['protobuf', 'json'] as const).find((name) => type.includes(name));
  const encoding = labelled ?? (route.json && (!route.protobuf || body[0] === OPENING_BRACE) ? 'json' : 'protobuf');
  const read = route[encoding];
  if (!read) throw new Refusal(415, `this path does not take ${encoding}`);
  const output = new Output(route.signal, body.length);
  try {
    read(body, output, new URL(request.url).searchParams);
  } catch (error) {
    throw error instanceof Unreadable ? new Malformed(error.why) : error;
  }
  return output.finish();
}
