import type { SinkType } from './sink.ts';
import type { SourceType } from './source.ts';
import type { StageType } from './stage.ts';

/** By the name that `type` takes. A component's module is evaluated only once a topology uses it. */
export type Registry<Type> = Readonly<Record<string, () => Promise<{ readonly default: Type }>>>;

export interface Components {
  readonly sources: Registry<SourceType>;
  readonly stages: Registry<StageType>;
  readonly sinks: Registry<SinkType>;
}
