import type { Registry, SourceType } from '../component/component.ts';

export const sources: Registry<SourceType> = {
  otlp: () => import('./otlp/index.ts'),
  http: () => import('./http/index.ts'),
  datadog_agent: () => import('./datadog-agent/index.ts'),
  nats: () => import('./nats/index.ts'),
};
