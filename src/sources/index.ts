import type { Registry, SourceType } from '../pipeline/component.ts';

export const sources: Registry<SourceType> = {
  otlp: () => import('./otlp/index.ts'),
  nats: () => import('./nats/index.ts'),
};
