import * as z from 'zod';
import { sink } from '../component/sink.ts';
import type { DataPoint, Item, KeyValue, LogRecord, MetricInfo, Resource, Scope, Span } from '../otlp/model.ts';
import { items } from '../otlp/objects.ts';
import type { Payload } from '../otlp/payload.ts';
import { plural, shorten } from '../util/text.ts';
import { decodable } from './decodable.ts';
import { hex, levelOf, serviceOf, valueJson } from './plain-json.ts';

const spec = z.strictObject({
  verbosity: z
    .enum(['basic', 'normal', 'detailed'])
    .default('normal')
    .describe('`basic` prints counts, `normal` a line per record, and `detailed` adds resources, ids and span events.'),
});

/** Escaping a line's control characters takes many times its size. */
const MAX_LINE_LENGTH = 256 * 1024;

export default sink({
  summary: 'Prints records on the console.',
  spec,
  create({ verbosity }, { print }) {
    return {
      async send(event, call) {
        if (verbosity === 'basic') for (const payload of event) print(summary(payload));
        else {
          for (const payload of decodable(event, call).event) {
            for (const line of lines(payload, verbosity === 'detailed')) print(shorten(line, MAX_LINE_LENGTH));
          }
        }
        return undefined;
      },
    };
  },
});

const NOUNS = { logs: 'log record', metrics: 'data point', traces: 'span' } as const;

const summary = ({ signal, count, bytes }: Payload): string => `${plural(count, NOUNS[signal])}, ${bytes.length} bytes`;

const words = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

const pairs = (list: readonly KeyValue[]): string => list.map((a) => `${a.key}=${valueJson(a.value)}`).join(' ');

const time = (unixNanos: bigint): string | false =>
  unixNanos > 0n && new Date(Number(unixNanos / 1_000_000n)).toISOString();

const id = (name: string, bytes: Uint8Array): string | false => bytes.length > 0 && `${name}=${hex(bytes)}`;

/** It is repeated on every line. */
const MAX_SERVICE_LENGTH = 64;

export function* lines(payload: Payload, detailed: boolean): Generator<string> {
  let resource: Resource | undefined;
  let scope: Scope | undefined;
  let service: string | undefined;
  for (const item of items(payload)) {
    if (item.resource !== resource) {
      resource = item.resource;
      const name = serviceOf(resource);
      service = name && `[${name.slice(0, MAX_SERVICE_LENGTH)}]`;
      if (detailed) yield words('resource', pairs(resource.attributes));
    }
    if (detailed && item.scope !== scope) {
      scope = item.scope;
      yield words('  scope', scope.name, scope.version, pairs(scope.attributes));
    }
    if (!detailed) yield headline(item, service);
    else {
      yield `    ${headline(item, undefined)}`;
      for (const line of details(item)) if (line) yield `      ${line}`;
    }
  }
}

function headline(item: Item, service: string | undefined): string {
  if (item.signal === 'logs') return logLine(item.record, service);
  return item.signal === 'traces' ? spanLine(item.span, service) : pointLine(item.metric, item.datapoint, service);
}

function logLine(record: LogRecord, service: string | undefined): string {
  const { body } = record;
  return words(
    time(record.time_unix_nano || record.observed_time_unix_nano),
    'log',
    service,
    levelOf(record),
    record.event_name,
    body && (body.string_value ?? valueJson(body)),
    pairs(record.attributes),
  );
}

const STATUS_ERROR = 2;

function spanLine(span: Span, service: string | undefined): string {
  const nanos = span.end_time_unix_nano - span.start_time_unix_nano;
  return words(
    time(span.start_time_unix_nano),
    'span',
    service,
    span.name,
    nanos >= 0n && `${Number(nanos / 1000n) / 1000}ms`,
    span.status?.code === STATUS_ERROR && words('ERROR', span.status.message),
    pairs(span.attributes),
  );
}

function pointLine(metric: MetricInfo, point: DataPoint, service: string | undefined): string {
  const value =
    'count' in point
      ? words(`count=${point.count}`, point.sum !== undefined && `sum=${point.sum}`)
      : String(point.as_int ?? point.as_double ?? '');
  return words(
    time(point.time_unix_nano),
    metric.kind,
    service,
    metric.name,
    value,
    metric.unit,
    pairs(point.attributes),
  );
}

function details(item: Item): string[] {
  if (item.signal === 'logs') return [words(id('trace', item.record.trace_id), id('span', item.record.span_id))];
  if (item.signal === 'traces') {
    const { trace_id, span_id, parent_span_id, events, links } = item.span;
    return [
      words(id('trace', trace_id), id('span', span_id), id('parent', parent_span_id)),
      ...events.map((event) => words('event', time(event.time_unix_nano), event.name, pairs(event.attributes))),
      ...links.map((link) =>
        words('link', id('trace', link.trace_id), id('span', link.span_id), pairs(link.attributes)),
      ),
    ];
  }
  const point = item.datapoint;
  if ('quantile_values' in point) return [point.quantile_values.map((q) => `q${q.quantile}=${q.value}`).join(' ')];
  if (!('explicit_bounds' in point)) return [];
  return [point.bucket_counts.map((count, i) => `≤${point.explicit_bounds[i] ?? '∞'}: ${count}`).join(', ')];
}
