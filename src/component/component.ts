/** What a stage, a sink and a source are. A component's file exports one of these as its default. */

import type * as z from 'zod';
import type { RequestInfo } from '../cel/request.ts';
import type { Decoded } from '../otlp/decoded.ts';
import type { Payload, Positions } from '../otlp/payload.ts';
import type { Placement } from '../pipeline/services.ts';
import type { Condition } from './condition.ts';
import type { Consumer, Delivery } from './delivery.ts';
import type { Event } from './event.ts';
import type { Failure, Outcome } from './outcome.ts';
import type { WithdrawalSignal } from './withdrawal.ts';

/** One node's handling of one event. The builder counts records in and out; the node only says why some are gone. */
export interface Call {
  /** Missing below a `batch`. */
  readonly request: RequestInfo | undefined;
  /** Fires when the client goes away and its event is to be withdrawn. */
  readonly signal: WithdrawalSignal | undefined;
  /** Unique to this event at this node, and the same for every attempt of a sink's `retry`. */
  readonly id: string;
  /** How long the node may wait: `limitMs`, or less when the caller's `delivery_timeout` comes first. */
  timeLeft(limitMs: number): number;
  /** Records removed on purpose. `reason` is a metric label, so it is a constant and never the client's text. */
  drop(reason: string, count: number): void;
  /** Records that should have been delivered and cannot be. The client is told the count and `why`. */
  leaveOut(reason: string, count: number, why: string): void;
  /** Counts something that removes no record, such as a body that did not parse. `name` is a constant too. */
  note(name: string, count: number): void;
  /** A sentence for the client's `partial_success`. */
  warn(text: string): void;
}

/** A TCP connection, as the platform gives one. */
export interface Socket {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
  readonly opened: Promise<unknown>;
  readonly closed: Promise<void>;
  close(): Promise<void>;
  startTls(): Socket;
}

export type Dial = (
  address: { hostname: string; port: number },
  options: { secureTransport: 'off' | 'on' | 'starttls'; allowHalfOpen: boolean },
) => Socket;

/** What a component is given when it is created. */
export interface Context {
  /** As the user named it. */
  readonly name: string;
  /** The Worker's bindings, such as an R2 bucket. */
  readonly env: Readonly<Record<string, unknown>>;
  readonly dial: Dial;
  /** Prints a line, with resolved variables masked and control characters escaped. */
  print(line: string): void;
  /** Tells the operator of a problem that no call returns, such as a lost connection. */
  complain(detail: string): void;
}

/** What the loader must know about a configured component to check a topology as a whole. */
export interface Traits {
  /** How long it holds an event back. */
  readonly holdMs?: number;
  /** It rejects an event for its data, and so would reject a whole batch. Says what does, as in "this validator". */
  readonly rejects?: string;
  /** It checks the client's data before it goes on. */
  readonly validates?: boolean;
  /** It computes a subject from the client's data. */
  readonly clientSubject?: boolean;
  /** It reads `request` by other means than an expression. */
  readonly needsRequest?: boolean;
  /** It reads through a position that a server keeps under `name`, and that has one filter for all who share it. */
  readonly consumer?: { readonly name: string; readonly place: string; readonly subject?: string };
  /** The URLs that it connects to. */
  readonly addresses?: readonly string[];
  /** The names of the Worker bindings that it needs. */
  readonly bindings?: readonly string[];
}

interface Described<Spec> {
  /** One sentence, for the reference and for editors. */
  readonly summary: string;
  /** A strict object whose fields are described. Types, defaults, errors and documentation all come from it. */
  readonly spec: z.ZodType<Spec>;
  traits?(spec: Spec): Traits;
}

/**
 * Gives the event to pass on, or a failure. Records that are missing from it count as `filtered`, unless the stage
 * gave a reason. An `ExpressionError`, `TooLarge` or `Malformed` that it throws rejects; any other error is a retry.
 */
export type Stage = (event: Event, call: Call) => Event | Failure | Promise<Event | Failure>;

export interface EventStageType<Spec = unknown> extends Described<Spec> {
  readonly kind: 'event';
  create(spec: Spec, context: Context): Stage;
}

/** Works on the records at `matched`, which is never empty, and returns them with the others in their places. */
export type RecordStage = (payload: Payload, matched: Positions, call: Call) => Payload | Promise<Payload>;

export interface RecordStageType<Spec = unknown> extends Described<Spec> {
  readonly kind: 'record';
  /** It may give a promise, and bounds its own wait with `call.timeLeft`. */
  readonly waits?: boolean;
  /** What is wrong with the stage's `when`, or with its absence. */
  checkWhen?(when: Condition | undefined): string | undefined;
  create(spec: Spec, context: Context & { readonly when: Condition | undefined }): RecordStage;
}

/** Holds the events of many callers at once. */
export interface Gatherer {
  readonly consume: Consumer;
  /** Sends what is held, now. */
  flush(): void;
}

/** A stage that runs in a Durable Object, with everything below it, so that concurrent requests meet there. */
export interface GatherStageType<Spec = unknown> extends Described<Spec> {
  readonly kind: 'gather';
  placement(spec: Spec): Pick<Placement, 'shards' | 'linger'>;
  /** Whether it narrows a rejection from below down to the callers that caused it. */
  isolates(spec: Spec): boolean;
  /** Runs before the hop, where `request` is known. The object finds the result in `Delivery.key`. */
  key(spec: Spec, delivery: Delivery): string;
  create(spec: Spec, context: GatherContext): Gatherer;
}

export interface GatherContext extends Context {
  readonly next: Consumer;
  /** Like `next`, for records that have been through it before and are not to be counted here again. */
  readonly again: Consumer;
  /** Counts the records of an event that never reached `next`, and names the stage in the failure. */
  fail(event: Event, failure: Failure, delivery: Delivery): Failure;
  /** True once the process is shutting down: nothing is to be held back any longer. */
  draining(): boolean;
}

export type StageType<Spec = unknown> = EventStageType<Spec> | RecordStageType<Spec> | GatherStageType<Spec>;

export interface Sink {
  /**
   * Resolves to nothing once the destination has accepted every record that `call.leaveOut` was not told of. It
   * bounds its own wait with `call.timeLeft`. With a failure, what was left out counts only if `remaining` is set.
   */
  send(event: Event, call: Call): Promise<Failure | undefined>;
  close?(): void;
}

export interface SinkType<Spec = unknown> extends Described<Spec> {
  /** It keeps a connection between calls, which only a Durable Object may do. The builder places it in one. */
  readonly connects?: boolean;
  create(spec: Spec, context: Context): Sink;
}

export interface SourceContext extends Context {
  /** Hands what was decoded to every active stream of the source. Never throws. */
  deliver(decoded: readonly Decoded[], delivery: Delivery): Outcome | Promise<Outcome>;
  /** Counts a finished request or message. Every label comes from a small, fixed set. */
  answered(key: string, signal: string, status: string, elapsedMs: number): void;
}

export type WaitUntil = (work: Promise<unknown>) => void;

/** `path` has no doubled or trailing slash. For one that is not the source's own, the answer is a 404 naming `known`. */
export type Handler = (
  request: Request,
  path: string,
  waitUntil: WaitUntil,
  known: readonly string[],
) => Promise<Response>;

/** A source that clients send to. */
export interface PushSourceType<Spec = unknown> extends Described<Spec> {
  readonly kind: 'push';
  listens(spec: Spec): { readonly paths: readonly string[]; readonly timeoutMs: number; readonly open: boolean };
  create(spec: Spec, context: SourceContext): Handler;
}

/** A source that fetches its own data, in a Durable Object of its own. */
export interface PullSourceType<Spec = unknown> extends Described<Spec> {
  readonly kind: 'pull';
  /** Runs until `stopped` fires, then settles what it has in hand and resolves. If it throws it is started again. */
  run(spec: Spec, context: SourceContext, stopped: AbortSignal): Promise<void>;
}

export type SourceType<Spec = unknown> = PushSourceType<Spec> | PullSourceType<Spec>;

/** By the name that `type` takes. A component's module is evaluated only once a topology uses it. */
export type Registry<Type> = Readonly<Record<string, () => Promise<{ readonly default: Type }>>>;

export interface Components {
  readonly sources: Registry<SourceType>;
  readonly stages: Registry<StageType>;
  readonly sinks: Registry<SinkType>;
}

export const eventStage = <Spec>(type: Omit<EventStageType<Spec>, 'kind'>): EventStageType<Spec> => ({
  kind: 'event',
  ...type,
});

export const recordStage = <Spec>(type: Omit<RecordStageType<Spec>, 'kind'>): RecordStageType<Spec> => ({
  kind: 'record',
  ...type,
});

export const gatherStage = <Spec>(type: Omit<GatherStageType<Spec>, 'kind'>): GatherStageType<Spec> => ({
  kind: 'gather',
  ...type,
});

export const sink = <Spec>(type: SinkType<Spec>): SinkType<Spec> => type;

export const pullSource = <Spec>(type: Omit<PullSourceType<Spec>, 'kind'>): PullSourceType<Spec> => ({
  kind: 'pull',
  ...type,
});
