/** Made-up telemetry of a small shop, with the things that topologies act on: levels, errors, sessions and addresses. */
import { randomBytes } from 'node:crypto';
import type { Decoded } from '../../otlp/decoded.ts';
import type { Signal } from '../../otlp/schema.ts';
import { fromPlainRecords, type PlainRecord } from './plain.ts';

const PER_REQUEST = 500;

const VISITS = [
  { route: '/products', status: 200, level: 'INFO', number: 9, text: 'Listed 24 products' },
  { route: '/cart', status: 200, level: 'INFO', number: 9, text: 'Added a kettle to the cart of ada@example.com' },
  { route: '/checkout', status: 502, level: 'ERROR', number: 17, text: 'The payment provider did not answer' },
  { route: '/search', status: 200, level: 'DEBUG', number: 5, text: 'Cache miss for "teapot"' },
  { route: '/login', status: 401, level: 'WARN', number: 13, text: 'Wrong password from 203.0.113.7' },
];

const SERVER = 2;
const STATUS_ERROR = 2;

function record(signal: Signal, n: number): PlainRecord {
  const { route, status, level, number, text } = VISITS[n % VISITS.length];
  const now = BigInt(Date.now()) * 1_000_000n;
  const tookMs = 5 + ((n * 37) % 200);
  const resource = { 'service.name': 'sample-shop' };
  const request = { 'http.route': route, 'http.response.status_code': status };
  if (signal === 'metrics') {
    const metric = { name: 'shop.response.time', unit: 'ms' };
    return { resource, metric, time_unix_nano: now, as_double: tookMs, attributes: request };
  }
  const shared = { resource, attributes: { ...request, 'session.id': `session-${Math.floor(n / VISITS.length)}` } };
  if (signal === 'logs')
    return { ...shared, time_unix_nano: now, severity_text: level, severity_number: number, body: text };
  return {
    ...shared,
    trace_id: randomBytes(16).toString('hex'),
    span_id: randomBytes(8).toString('hex'),
    name: `GET ${route}`,
    kind: SERVER,
    start_time_unix_nano: now - BigInt(tookMs) * 1_000_000n,
    end_time_unix_nano: now,
    status: status >= 500 ? { code: STATUS_ERROR, message: text } : {},
  };
}

/** `count` records of each signal. */
export function* sampleRequests(signals: readonly Signal[], count: number): Generator<Decoded> {
  for (let first = 0; first < count; first += PER_REQUEST) {
    for (const signal of signals) {
      const length = Math.min(PER_REQUEST, count - first);
      yield fromPlainRecords(
        signal,
        Array.from({ length }, (_, i) => record(signal, first + i)),
      );
    }
  }
}
