/** What every type of source, stage and sink declares. */
import type * as z from 'zod';
import type { Signal } from '../otlp/schema.ts';
import type { HistogramFamily } from './histograms.ts';

/** Something outside Weir that several nodes may share only if they use it in the same way. */
export interface Claim {
  /** Equal for the nodes that share it. */
  readonly resource: string;
  readonly use: string | undefined;
  /** The field of the spec that an error points to. */
  readonly field: string;
  /** Completes a sentence that starts with the other node's title. */
  readonly conflict: string;
}

/** What must be known about a configured component to check a topology as a whole. */
export interface Traits {
  /** How long it holds an event back while the caller waits. */
  readonly holdMs?: number;
  /** It joins the events of many requests, so nothing below it can read `request`. */
  readonly merges?: boolean;
  /** A rejection below it fails callers who did not cause it. Says what that does and how to avoid it. */
  readonly sharesRejections?: string;
  /** It rejects an event for its data. Says what does, as in "this validator". */
  readonly rejects?: string;
  /** It cannot keep records in their order. Says why, in words that follow "because". */
  readonly reorders?: string;
  /** It may keep only a part of a trace. Says when and what to do, in words that follow the node's name. */
  readonly breaksTraces?: string;
  /** The settings that bring a group's records together, as `name: value`. A push that changes them is warned of. */
  readonly grouping?: string;
  /** It tells a client to slow down, so it must have only that client's data. Names the setting. */
  readonly refuses?: string;
  /** It checks the client's data before it goes on. */
  readonly validates?: boolean;
  /** It removes what must not be kept, so nothing should be stored before it. */
  readonly scrubs?: boolean;
  /** It should have a node that `validates` above it. Says why, in words that follow the node's name. */
  readonly needsValidation?: string;
  /** It may move the start times of data points. Names the field that has it do so. */
  readonly movesStartTimes?: string;
  /** It relies on start times that stay as they are. Says how, in words that follow the node's name. */
  readonly readsStartTimes?: string;
  /** Of the sums and histograms that it makes. */
  readonly temporality?: 'delta' | 'cumulative';
  /** It drops cumulative counters and histograms. */
  readonly needsDeltas?: boolean;
  /** It reads `request` by other means than an expression. */
  readonly needsRequest?: boolean;
  /** What decides which records it keeps, for the graph to show. */
  readonly keeps?: string;
  /** Of a sink: the signals that it has no address for, and leaves out. */
  readonly unaddressed?: readonly Signal[];
  readonly claim?: Claim;
  /** The URLs that it connects to. */
  readonly addresses?: readonly string[];
  /** The names of the Worker bindings that it needs. */
  readonly bindings?: readonly string[];
  /** What it observes, so that the series exist before the first observation. */
  readonly histograms?: readonly HistogramFamily[];
}

export interface ComponentType<Spec> {
  /** One sentence, for the reference and for editors. */
  readonly summary: string;
  /** A strict object whose fields are described. Types, defaults, errors and documentation all come from it. */
  readonly spec: z.ZodType<Spec>;
  /** The fields in which `${tenant:NAME}` may stand, or `true` for all. `create` gets the spec with the values in it. */
  readonly perTenant?: true | readonly string[];
  /** Of a stage: the fields, at any depth, whose text it puts into records, or `true` for all. A variable there is masked in them. */
  readonly writes?: true | readonly string[];
  traits?(spec: Spec): Traits;
}
