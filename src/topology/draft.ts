/** A topology while it is being read. What is at fault is missing, and the checks go on around it. */
import type { SinkType, SourceType, StageType, Traits } from '../component/component.ts';
import type { Condition } from '../component/condition.ts';
import type { Path } from './problem.ts';
import type { Labelled, Order } from './topology.ts';

export interface Component<Type> {
  readonly typeName: string;
  readonly type: Type | undefined;
  readonly spec: unknown;
  readonly specPath: Path;
  readonly traits: Traits;
}

export interface DraftSource extends Labelled, Component<SourceType> {
  readonly path: Path;
}

export interface DraftNode extends Labelled, Component<StageType | SinkType> {
  readonly path: Path;
  readonly from: string | undefined;
  readonly routes: readonly string[] | undefined;
  readonly routesPath: Path;
  readonly when?: Condition | undefined;
  readonly children: DraftNode[];
}

export interface DraftStream extends Labelled {
  readonly path: Path;
  readonly sources: readonly string[];
  readonly active: boolean;
  readonly filter: Condition | undefined;
  readonly order: Order | undefined;
  readonly conditions: ReadonlyMap<string, Condition | undefined>;
  readonly children: DraftNode[];
  readonly nodes: readonly DraftNode[];
}
