import type { Components, Registry } from '../component/registry.ts';
import type { SinkDefinition, StageDefinition } from './define.ts';

export interface OwnComponents {
  /** By the name that `type` takes. One with the name of a built-in stage replaces it. */
  readonly stages?: Readonly<Record<string, StageDefinition>>;
  /** By the name that `type` takes. One with the name of a built-in sink replaces it. */
  readonly sinks?: Readonly<Record<string, SinkDefinition>>;
}

/** The project's own come last, so that a type which a later release adds never takes the place of one. */
function extend<Definition, Type>(
  builtIn: Registry<Type>,
  own: Readonly<Record<string, Definition>> | undefined,
  adapt: (definition: Definition) => Promise<Type>,
): Registry<Type> {
  if (!own) return builtIn;
  const added = Object.entries(own).map(([name, one]) => [name, async () => ({ default: await adapt(one) })]);
  return { ...builtIn, ...Object.fromEntries(added) };
}

export const withOwn = ({ sources, stages, sinks }: Components, own: OwnComponents): Components => ({
  sources,
  stages: extend(stages, own.stages, async (one) => (await import('./stage.ts')).stageType(one)),
  sinks: extend(sinks, own.sinks, async (one) => (await import('./sink.ts')).sinkType(one)),
});
