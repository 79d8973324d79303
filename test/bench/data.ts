/** What the benchmark sends. Every body is different, and the filter keeps half of its records, by their sixth attribute. */
import { encodeJson } from '../../src/otlp/json/encode.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { encode, payloadOf } from '../support/oracle.ts';
import { attributes, logs, metrics, traces } from '../support/telemetry.ts';

let state = 1;
function random(below: number) {
  state = (state * 48271) % 2147483647;
  return state % below;
}

const id = (length) => Uint8Array.from({ length }, () => random(256));
const hex = (length) => Buffer.from(id(length)).toString('hex');
const time = () => 1766620800000000000n + BigInt(random(1e9));
const pick = (list) => list[random(list.length)];

const ASCII = 'the order was placed and payment authorised by provider after retry with cart items for customer'.split(
  ' ',
);
const WORLD = 'заказ оплачен 注文が確定しました commande validée größe 결제 완료 🛒 pago añadido'.split(' ');

function sentence(words) {
  let text = '';
  while (Buffer.byteLength(text) < 120) text += `${pick(words)} `;
  return words === ASCII ? text.slice(0, 120) : text;
}

export interface Style {
  readonly world?: boolean;
  readonly shuffled?: boolean;
  /** Every body holds an email address. */
  readonly personal?: boolean;
}

export const RESOURCE = {
  'service.name': 'checkout',
  'service.version': '4.18.2',
  'deployment.environment.name': 'production',
};

export function fields(position: number, { world, shuffled }: Style = {}) {
  const list = Object.entries({
    'http.request.method': pick(['GET', 'POST', 'PUT']),
    'url.path': `/api/v2/orders/${random(1e6)}`,
    'http.response.status_code': pick([200, 201, 404, 500]),
    'session.id': hex(8),
    'user.name': world ? pick(WORLD) : `user-${random(1e5)}`,
    customer: position % 2 === 0 ? 'A' : 'B',
    team: `team-${position % 10}`,
    // One in a hundred, and among those that the filter keeps.
    'app.flag': position % 100 === 0 ? 'rare' : 'usual',
  });
  const keys = list.map(() => (shuffled ? random(1000) : 0));
  return Object.fromEntries(
    list
      .map((entry, i) => [entry, keys[i]])
      .sort((a, b) => a[1] - b[1])
      .map(([entry]) => entry),
  );
}

export const message = ({ world, personal }: Style = {}) =>
  personal ? `${sentence(ASCII).slice(0, 90)} user${random(1e6)}@mail.example.com` : sentence(world ? WORLD : ASCII);

const logRecord = (position, style) => ({
  time_unix_nano: time(),
  observed_time_unix_nano: time(),
  severity_number: 9,
  severity_text: 'INFO',
  body: { string_value: message(style) },
  attributes: attributes(fields(position, style)),
  trace_id: id(16),
  span_id: id(8),
});

const span = (position, style) => ({
  trace_id: id(16),
  span_id: id(8),
  parent_span_id: id(8),
  name: 'POST /api/v2/orders/{id}',
  kind: 2,
  start_time_unix_nano: time(),
  end_time_unix_nano: time() + 1_000_000_000n,
  attributes: attributes(fields(position, style)),
  events: [{ time_unix_nano: time(), name: 'cache.miss', attributes: attributes({ 'cache.key': hex(6) }) }],
  status: { code: 1 },
});

/** Ten points each, as a delta sum and a histogram in turn. */
function metric(number, style) {
  const point = (i) => ({
    start_time_unix_nano: time(),
    time_unix_nano: time() + 1_000_000_000n,
    attributes: attributes(fields(i, style)),
  });
  const points = (rest) => ({
    aggregation_temporality: 1,
    data_points: times(10, (i) => ({ ...point(i), ...rest() })),
  });
  const buckets = () => ({
    count: 10n,
    sum: random(1e4) / 7 + 1,
    bucket_counts: [1n, 2n, 3n, 4n],
    explicit_bounds: [5, 50, 500],
  });
  const data =
    number % 2 === 0
      ? { sum: { ...points(() => ({ as_int: BigInt(random(1e6) + 1) })), is_monotonic: true } }
      : { histogram: points(buckets) };
  return { name: `app.metric.${number}`, unit: 'ms', ...data };
}

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

export function data(signal: Signal, count: number, style: Style = {}) {
  if (signal === 'logs')
    return logs(
      times(count, (i) => logRecord(i, style)),
      RESOURCE,
    );
  if (signal === 'traces')
    return traces(
      times(count, (i) => span(i, style)),
      RESOURCE,
    );
  return metrics(
    times(count / 10, (i) => metric(i, style)),
    RESOURCE,
  );
}

/** Log records get their keys in the order of the JavaScript SDK, which is not that of the field numbers. */
function json(signal: Signal, of) {
  const document = JSON.parse(encodeJson(payloadOf(signal, of)));
  const scope = document.resourceLogs?.[0].scopeLogs[0];
  if (scope) {
    scope.logRecords = scope.logRecords.map(({ timeUnixNano, observedTimeUnixNano, traceId, spanId, ...rest }) => ({
      timeUnixNano,
      observedTimeUnixNano,
      ...rest,
      droppedAttributesCount: 0,
      traceId,
      spanId,
    }));
  }
  return JSON.stringify(document);
}

export const bodyOf = (signal: Signal, format: 'protobuf' | 'json', of) =>
  Buffer.from(format === 'json' ? json(signal, of) : encode(signal, of));
