import type { Registry, StageType } from '../src/pipeline/component.ts';

export const stages: Registry<StageType> = {
  batch: () => import('./batch.ts'),
  cel_filter: () => import('./cel-filter.ts'),
  cel_validator: () => import('./cel-validator.ts'),
  delay: () => import('./delay.ts'),
  noop: () => import('./noop.ts'),
};
