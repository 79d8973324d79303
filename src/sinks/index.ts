import type { Registry, SinkType } from '../pipeline/component.ts';

export const sinks: Registry<SinkType> = {
  otlp: () => import('./otlp/index.ts'),
  debug: () => import('./debug.ts'),
};
