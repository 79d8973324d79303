import type { Registry } from '../component/registry.ts';
import type { SinkType } from '../component/sink.ts';

export const sinks: Registry<SinkType> = {
  otlp: () => import('./otlp/index.ts'),
  nats: () => import('./nats/index.ts'),
  debug: () => import('./debug.ts'),
  http: () => import('./http/index.ts'),
  s3: () => import('./s3/index.ts'),
  opensearch: () => import('./opensearch/index.ts'),
  datadog: () => import('./datadog/index.ts'),
};
