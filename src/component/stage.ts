/** The kinds of stage. A stage's file exports one as its default. */

import type { Payload, Positions } from '../otlp/payload.ts';
import type { Signal } from '../otlp/schema.ts';
import type { Backlog, StoringRules } from './backlog.ts';
import type { Condition } from './condition.ts';
import type { Call, Context } from './context.ts';
import type { Event } from './event.ts';
import type { Failure, Outcome } from './outcome.ts';
import type { ByKey, NodeState, Placement, Resident, ResidentContext } from './resident.ts';
import type { ComponentType } from './type.ts';

/**
 * Gives the event to pass on, or a failure. Records that are missing from it count as `filtered`, unless the stage
 * gave a reason. An `ExpressionError`, `TooLarge` or `Malformed` that it throws rejects; any other error is a retry.
 */
export type Stage = (event: Event, call: Call) => Event | Failure | Promise<Event | Failure>;

export interface EventStageType<Spec = unknown> extends ComponentType<Spec> {
  readonly kind: 'event';
  create(spec: Spec, context: Context): Stage;
}

interface Conditional<Spec> {
  /** What is wrong with the stage's `when`, or with its absence. The spec is missing where it is at fault. */
  checkWhen?(when: Condition | undefined, spec?: Spec): string | undefined;
}

interface WithCondition {
  readonly when: Condition | undefined;
}

/** Works on the records at `matched`, which is never empty, and returns them with the others in their places. */
export type RecordStage = (payload: Payload, matched: Positions, call: Call) => Payload | Promise<Payload>;

export interface RecordStageType<Spec = unknown> extends ComponentType<Spec>, Conditional<Spec> {
  readonly kind: 'record';
  /** It may give a promise, and bounds its own wait with `call.timeLeft`. */
  readonly waits?: boolean;
  create(spec: Spec, context: Context & WithCondition): RecordStage;
}

/** A stage that lives in an object, where the events of many requests meet. What is below it runs there too. */
export interface ResidentStageType<Spec = unknown> extends ComponentType<Spec> {
  readonly kind: 'resident';
  /** A caller is answered once the nodes below have delivered. */
  readonly acknowledges: 'delivery';
  placement(spec: Spec, when: Condition | undefined): Placement;
  create(spec: Spec, context: ResidentContext & WithCondition): Resident;
}

export interface StoringContext extends ResidentContext, WithCondition {
  readonly backlog: Backlog;
}

/** Stands for some of an event's records, in a form that only its stage reads. */
export interface Summary {
  readonly partition: number;
  readonly records: number;
  readonly bytes: Uint8Array;
}

/**
 * Gives at most one summary for each partition, and the records that pass at once. Records that are in neither count as
 * `filtered`, unless it gave a reason. It throws as a `Stage` does.
 */
export type Reducer = (event: Event, call: Call) => { readonly summaries: readonly Summary[]; readonly passing: Event };

/** A resident stage that answers once it has committed. What it passes on goes through its backlog. */
export interface StoringStageType<Spec = unknown> extends Omit<ResidentStageType<Spec>, 'acknowledges' | 'create'> {
  readonly acknowledges: 'commit';
  /** It applies a `when` itself. Without this, a topology cannot give it one. */
  readonly takesWhen?: boolean;
  /** The signals that it stores. Any other passes it where it is, and its caller waits as usual. */
  readonly signals: readonly Signal[];
  rules(spec: Spec): StoringRules;
  /**
   * For a stage that is placed by key: reduces each event where it is, so that only summaries hop. The stage then consumes
   * one payload at a time, with a summary's `bytes` and with its records as `count`. Nothing else of it may be read.
   */
  reducer?(spec: Spec, when: Condition | undefined, context: Context): Reducer;
  /** Its summaries hold their records, each of which it later passes on or drops. Otherwise they end there as `merged`. */
  readonly holdsRecords?: boolean;
  create(spec: Spec, context: StoringContext): Resident;
}

/** What a question may have beside its text. */
export interface Enclosure {
  readonly partition: number;
  readonly parts: readonly Uint8Array[];
  /** The question may wait for company, as the stage's placement says. */
  readonly call: AskingCall;
}

export interface AskingContext extends Context, WithCondition {
  /** How many keepers there are. */
  readonly partitions: number;
  /** Gives the keeper's answer. Rejects if it is out of reach for `ms`, and it may then have had the question. */
  ask(question: string, ms: number, enclosure?: Enclosure): Promise<string>;
}

export interface AskingCall extends Call {
  /** Is given the outcome of the event, or of what the stage has passed on, and gives the caller's. It must not throw. */
  after(conclude: (outcome: Outcome) => Outcome | Promise<Outcome>): void;
  /**
   * For records that are not passed on, and whose fate is known only in `after`. Given a delivery, the result counts
   * them as dropped, and otherwise as failed.
   */
  withhold(reason: string, records: Event): (outcome: Outcome) => Outcome;
  /** Keeps work alive after the caller has its answer. It must not reject. */
  waitUntil(work: Promise<unknown>): void;
}

export interface KeeperContext extends Context, NodeState, Pick<ResidentContext, 'note' | 'draining'> {}

export interface Keeper {
  answer(question: string, enclosed: readonly Uint8Array[]): Promise<string>;
  wake(): void;
  /** Stores whatever is held, now. */
  flush?(): void;
}

/** A stage that runs where its events are, and asks a keeper, which is a resident node, what only that can know. */
export interface AskingStageType<Spec = unknown> extends ComponentType<Spec> {
  readonly kind: 'asking';
  /** Without one, there is a single keeper. With one, each partition of an ordered stream has its own. */
  placement?(spec: Spec): ByKey;
  keeper(spec: Spec, context: KeeperContext): Keeper;
  /** It applies the `when` itself. It is not given again what has been delivered below it. */
  create(spec: Spec, context: AskingContext): (event: Event, call: AskingCall) => ReturnType<Stage>;
}

export type StageType<Spec = unknown> =
  | AskingStageType<Spec>
  | EventStageType<Spec>
  | RecordStageType<Spec>
  | ResidentStageType<Spec>
  | StoringStageType<Spec>;

export const eventStage = <Spec>(type: Omit<EventStageType<Spec>, 'kind'>): EventStageType<Spec> => ({
  kind: 'event',
  ...type,
});

export const recordStage = <Spec>(type: Omit<RecordStageType<Spec>, 'kind'>): RecordStageType<Spec> => ({
  kind: 'record',
  ...type,
});

export const residentStage = <Spec>(type: Omit<ResidentStageType<Spec>, 'kind'>): ResidentStageType<Spec> => ({
  kind: 'resident',
  ...type,
});

export const storingStage = <Spec>(
  type: Omit<StoringStageType<Spec>, 'kind' | 'acknowledges'>,
): StoringStageType<Spec> => ({ kind: 'resident', acknowledges: 'commit', ...type });

export const askingStage = <Spec>(type: Omit<AskingStageType<Spec>, 'kind'>): AskingStageType<Spec> => ({
  kind: 'asking',
  ...type,
});
