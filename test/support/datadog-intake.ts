/** A stand-in for Datadog's intakes, on loopback. It refuses what their published limits and the Agent's own forbid. */
import { sendByFetch } from '../../src/adapters/fetch.ts';
import { merge } from '../../src/component/event.ts';
import datadog from '../../src/sinks/datadog/index.ts';
import { type Received, type Reply, startBackend } from './backend.ts';
import { decodeAgent, LOGS, SERIES, SKETCHES, TRACES } from './datadog.ts';

export const API_KEY = '0123456789abcdef0123456789abcdef';

const READERS = {
  [LOGS]: (body: Buffer) => JSON.parse(body.toString()),
  [SERIES]: (body: Buffer) => JSON.parse(body.toString()).series,
  [SKETCHES]: (body: Buffer) => decodeAgent('SketchPayload', body).sketches,
  [TRACES]: (body: Buffer) => decodeAgent('TracePayload', body).tracers,
};

/** The logs, series, sketches or tracers' payloads in one request. */
export const contentOf = ({ path, body }: Received) => READERS[path](body);

const isPoint = ({ timestamp, value }) => Number.isInteger(timestamp) && typeof value === 'number';

export function judge(request: Received): Reply {
  const { path, headers, body } = request;
  if (headers['dd-api-key'] !== API_KEY) return { status: 403, body: { errors: ['Forbidden'] } };
  if (!Object.hasOwn(READERS, path)) return { status: 404 };
  const json = path === LOGS || path === SERIES;
  if (headers['content-type'] !== `application/${json ? 'json' : 'x-protobuf'}`) return { status: 400 };
  const content = contentOf(request);
  const tooLarge = {
    [LOGS]: () =>
      body.length > 5_000_000 ||
      content.length > 1000 ||
      content.some((log) => Buffer.byteLength(JSON.stringify(log)) > 1_000_000),
    [SERIES]: () => Number(headers['content-length']) > 512_000 || body.length >= 5_242_880 || content.length > 10_000,
    [SKETCHES]: () => Number(headers['content-length']) > 2_621_440 || body.length > 4_194_304,
    [TRACES]: () => body.length > 3_200_000,
  };
  if (tooLarge[path]()) return { status: 413 };
  if (path === SERIES && !content.every(({ metric, points }) => metric && points.every(isPoint)))
    return { status: 400 };
  return { status: 202, body: path === SERIES ? { errors: [] } : {} };
}

/** Sends through the sink, and gives the failure with what was counted under each reason. */
async function send(url: string, payload, spec = {}) {
  const counted = {};
  const count = (reason, number) => {
    if (number > 0) counted[reason] = (counted[reason] ?? 0) + number;
  };
  const notes = {};
  const call = {
    ordered: true,
    reserve() {},
    timeLeft: (ms) => ms,
    drop: count,
    leaveOut: count,
    note: (name, number) => Object.assign(notes, { [name]: number }),
    warn() {},
  };
  const sink = datadog.create(datadog.spec.parse({ url, api_key: API_KEY, timeout: '20s', ...spec }), {
    send: sendByFetch,
  });
  return { failure: await sink.send(merge([payload]), call), counted, notes };
}

export async function startIntake() {
  const backend = await startBackend(judge);
  return {
    ...backend,
    send: (payload, spec?) => send(backend.url, payload, spec),
    /** Everything that was accepted at a path, in order. */
    content: (path: string) =>
      backend
        .accepted()
        .filter((request) => request.path === path)
        .flatMap(contentOf),
  };
}
