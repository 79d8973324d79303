import type { Registry } from '../component/registry.ts';
import type { SourceType } from '../component/source.ts';

export const sources: Registry<SourceType> = {
  otlp: () => import('./otlp/index.ts'),
  http: () => import('./http/index.ts'),
  datadog_agent: () => import('./datadog-agent/index.ts'),
  nats: () => import('./nats/index.ts'),
};
