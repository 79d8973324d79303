/** The official OpenTelemetry SDK for Node as a client: three signals, and every metric type that it can make. */
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, ValueType } from '@opentelemetry/api';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { AggregationType, MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { expect } from 'vitest';
import type { Signal } from '../../src/otlp/schema.ts';
import { attributes, value } from './telemetry.ts';

const EXPORTERS = {
  json: { logs: JsonLogs, metrics: JsonMetrics, traces: JsonTraces },
  protobuf: { logs: ProtobufLogs, metrics: ProtobufMetrics, traces: ProtobufTraces },
};

const RESOURCE = { 'service.name': 'checkout', 'process.pid': 7 };
const ATTRIBUTES = { text: 'naïve "🙂"\n', count: -3, ratio: 0.25, flag: false, list: ['a', 'b'] };
const BODY = { order: { id: 7, items: ['tea'] }, receipt: Uint8Array.of(0, 255) };
const TRACE_ID = '5b8efff798038103d269b633813fc60c';
const PARENT_ID = 'eee19b7ec3c1b174';
const SPAN_ID = '00f067aa0ba902b7';
const PARENT = { traceId: TRACE_ID, spanId: PARENT_ID, traceFlags: 1 };
const CONTEXT = trace.setSpanContext(ROOT_CONTEXT, PARENT);

/** More digits than a double holds. */
const START: [number, number] = [1766620800, 123456789];
const END: [number, number] = [1766620801, 1];

export interface SdkOptions {
  encoding?: 'json' | 'protobuf';
  compression?: 'none' | 'gzip';
  headers?: Record<string, string>;
}

/** Sends one request of each signal to the source at `url`, and fails if the SDK reports that one did. */
export async function sendWithSdk(url: string, { encoding = 'protobuf', ...options }: SdkOptions = {}) {
  const results = [];
  const exporter = (signal: Signal) => {
    const real = new EXPORTERS[encoding][signal]({ url: `${url}/v1/${signal}`, ...options });
    const send = real.export.bind(real);
    real.export = (items, done) =>
      send(items, (result) => {
        results.push(result);
        done(result);
      });
    return real;
  };
  const resource = resourceFromAttributes(RESOURCE);
  const providers = [
    recordLogs(resource, exporter('logs')),
    recordMetrics(resource, exporter('metrics')),
    recordSpans(resource, exporter('traces')),
  ];
  await Promise.all(providers.map((provider) => provider.shutdown()));
  expect(results).toEqual(Array(3).fill({ code: 0 }));
}

function recordLogs(resource, exporter) {
  const provider = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter })] });
  const logger = provider.getLogger('shop', '1.2.3');
  logger.emit({
    timestamp: START,
    severityNumber: 17,
    severityText: 'ERROR',
    body: 'declined',
    attributes: ATTRIBUTES,
  });
  logger.emit({ eventName: 'order.placed', body: BODY, context: CONTEXT });
  return provider;
}

function recordSpans(resource, exporter) {
  const idGenerator = { generateTraceId: () => TRACE_ID, generateSpanId: () => SPAN_ID };
  const provider = new TracerProvider({
    resource,
    idGenerator,
    spanProcessors: [new BatchSpanProcessor({ exporter })],
  });
  const links = [{ context: PARENT, attributes: { why: 'retry' } }];
  provider
    .getTracer('shop', '1.2.3')
    .startSpan('POST /pay', { kind: SpanKind.CLIENT, startTime: START, attributes: ATTRIBUTES, links }, CONTEXT)
    .addEvent('exception', { 'exception.type': 'Declined' }, END)
    .setStatus({ code: SpanStatusCode.ERROR, message: 'declined' })
    .end(END);
  return provider;
}

function recordMetrics(resource, exporter) {
  const views = [{ instrumentName: 'size', aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } }];
  const provider = new MeterProvider({ resource, views, readers: [new PeriodicExportingMetricReader({ exporter })] });
  const meter = provider.getMeter('shop', '1.2.3');
  meter.createCounter('orders', { valueType: ValueType.INT, unit: '{order}' }).add(2 ** 40, ATTRIBUTES);
  meter.createUpDownCounter('stock').add(-1.5);
  meter.createGauge('temperature').record(0);
  const latency = meter.createHistogram('latency', { advice: { explicitBucketBoundaries: [0.1, 10] } });
  for (const seconds of [0, 0.5, 2]) latency.record(seconds);
  const size = meter.createHistogram('size');
  for (const bytes of [0, 0.25, 0.25]) size.record(bytes);
  return provider;
}

const id = (hex: string) => new Uint8Array(Buffer.from(hex, 'hex'));
const nanos = ([seconds, rest]: number[]) => BigInt(seconds) * 10n ** 9n + BigInt(rest);
const CUMULATIVE = { aggregation_temporality: 2 };

const SENT = {
  logs: [
    {
      record: {
        time_unix_nano: nanos(START),
        severity_number: 17,
        severity_text: 'ERROR',
        body: value('declined'),
        attributes: attributes(ATTRIBUTES),
      },
    },
    { record: { event_name: 'order.placed', body: value(BODY), trace_id: id(TRACE_ID), span_id: id(PARENT_ID) } },
  ],
  metrics: [
    {
      metric: { name: 'orders', unit: '{order}', sum: { ...CUMULATIVE, is_monotonic: true } },
      record: { as_int: 2n ** 40n, attributes: attributes(ATTRIBUTES) },
    },
    { metric: { name: 'stock', sum: CUMULATIVE }, record: { as_double: -1.5 } },
    { metric: { name: 'temperature', gauge: {} }, record: { as_double: 0 } },
    {
      metric: { name: 'latency', histogram: CUMULATIVE },
      record: { count: 3n, sum: 2.5, min: 0, max: 2, bucket_counts: [1n, 2n, 0n], explicit_bounds: [0.1, 10] },
    },
    {
      metric: { name: 'size', exponential_histogram: CUMULATIVE },
      record: { count: 3n, zero_count: 1n, scale: 20, positive: { offset: -(2 ** 21) - 1, bucket_counts: [2n] } },
    },
  ],
  traces: [
    {
      record: {
        trace_id: id(TRACE_ID),
        span_id: id(SPAN_ID),
        parent_span_id: id(PARENT_ID),
        name: 'POST /pay',
        kind: 3,
        start_time_unix_nano: nanos(START),
        end_time_unix_nano: nanos(END),
        attributes: attributes(ATTRIBUTES),
        events: [
          { time_unix_nano: nanos(END), name: 'exception', attributes: attributes({ 'exception.type': 'Declined' }) },
        ],
        links: [{ trace_id: id(TRACE_ID), span_id: id(PARENT_ID), attributes: attributes({ why: 'retry' }) }],
        status: { code: 2, message: 'declined' },
      },
    },
  ],
};

/** Checks that `records`, as the oracle's `flatten` gives them, are what one `sendWithSdk` sent of this signal. */
export function expectSdkRecords(signal: Signal, records: object[]) {
  const around = { resource: { attributes: attributes(RESOURCE) }, scope: { name: 'shop', version: '1.2.3' } };
  const byMetric = (list) => list.toSorted((a, b) => a.metric?.name.localeCompare(b.metric.name) ?? 0);
  expect(byMetric(records)).toMatchObject(byMetric(SENT[signal]).map((item) => ({ ...around, ...item })));
}
