import type { Registry, SinkType } from '../pipeline/component.ts';

export const sinks: Registry<SinkType> = {};
