/** The script of a page that uses the official OpenTelemetry web SDK. The tests drive it through `window.shop`. */
import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BatchSpanProcessor, WebTracerProvider } from '@opentelemetry/sdk-trace-web';

const resource = resourceFromAttributes({ 'service.name': 'shop' });

/** Longer than any test, so that only a flush or the end of the page sends a batch. */
const LATE = { scheduledDelayMillis: 600_000 };

/** Sends as the SDK's own exporters did before they moved to `fetch` with `keepalive`. */
const beaconExporter = (url: string, type: string) => ({
  export(spans, done) {
    const queued = navigator.sendBeacon(url, new Blob([JsonTraceSerializer.serializeRequest(spans)], { type }));
    done({ code: queued ? 0 : 1 });
  },
  shutdown: async () => {},
});

let provider: WebTracerProvider | LoggerProvider;

window.shop = {
  span({ name, beacon, protobuf, ...options }) {
    const Exporter = protobuf ? ProtobufTraceExporter : OTLPTraceExporter;
    const exporter = beacon ? beaconExporter(options.url, beacon) : new Exporter(options);
    provider = new WebTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter, LATE)] });
    provider.getTracer('shop').startSpan(name).end();
  },

  log({ body, ...options }) {
    const exporter = new OTLPLogExporter(options);
    provider = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter, ...LATE })] });
    provider.getLogger('shop').emit({ body });
  },

  flush: () =>
    provider.forceFlush().then(
      () => 'exported',
      (error) => `${error}`,
    ),
};
