import type { Trees } from '../cel/trees.ts';
import type { Components } from '../component/registry.ts';
import { checkBindings, checkClaims } from './checks.ts';
import type { Parsed } from './document.ts';
import { finish } from './draft.ts';
import { Drafting } from './drafting.ts';
import { checkLacks, type Lacks } from './lacks.ts';
import type { Problem } from './problem.ts';
import { Reader } from './reader.ts';
import { openReading, writeReading } from './reading.ts';
import { Secrets } from './secrets.ts';
import type { Labelled, Topology } from './topology.ts';
import type { Env, Variables } from './variables.ts';

export interface LoadOptions {
  /** Names the file in problems. */
  readonly file: string;
  readonly env: Env;
  readonly components: Components;
  /** The Worker's bindings, where they are known. One that the topology needs and is not among them is an error. */
  readonly bindings?: readonly string[];
  readonly lacks?: Lacks;
  /** An unset variable is no error, and what depends on it goes unchecked. Such a topology must connect nowhere. */
  readonly allowUnset?: boolean;
  /** From an earlier load of the same text. It makes this one quicker, and leaves its warnings without a place. */
  readonly reading?: string;
}

export interface Loaded {
  /** Missing when any problem is an error. */
  readonly topology: Topology | undefined;
  /** In the order of the file. */
  readonly problems: readonly Problem[];
  /** The variables that it refers to: whether each must be set, because some reference has no default. */
  readonly variables: ReadonlyMap<string, boolean>;
  /** The variables that must be set, and are not. */
  readonly unset: readonly string[];
  /** Those of them that some field cannot hold as text, so that it has its default or its node has no spec. */
  readonly leftOut: readonly string[];
  /** For later loads of the same text, here or in another isolate. Not every topology has one. */
  readonly reading?: string;
}

const NO_PLACE = { line: 1, column: 1 };

/** Reads and checks a topology. It reports every problem that it can find, and never throws for one. */
export async function load(text: string, options: LoadOptions): Promise<Loaded> {
  const { reading } = options;
  const read = reading === undefined ? undefined : openReading(text, reading);
  if (read) {
    const quick = await check({ value: read.document, errors: [], locate: () => NO_PLACE }, read.trees, options);
    // Errors come from the text, which alone can place them.
    if (quick.topology) return { ...quick, reading };
  }
  const parsed = (await import('./document.ts')).parse(text);
  const trees: Trees = new Map();
  const loaded = await check(parsed, trees, options);
  return { ...loaded, reading: loaded.topology && writeReading(text, { document: parsed.value, trees }) };
}

async function check(parsed: Parsed, trees: Trees, options: LoadOptions): Promise<Loaded> {
  const { file, env, components, bindings, lacks, allowUnset = false } = options;
  const reader = new Reader(file, parsed, env, allowUnset, trees);
  const { problems, variables } = reader;
  problems.push(...parsed.errors.map((error): Problem => ({ severity: 'error', file, path: '', ...error })));
  const draft =
    problems.length > 0 ? { sources: [], streams: [] } : await new Drafting(reader, components).topology(parsed.value);
  const configured = [...draft.sources, ...draft.streams.flatMap(({ nodes }) => nodes)];
  checkClaims(reader, configured);
  if (lacks) checkLacks(reader, draft, lacks);
  if (bindings && !lacks?.bindings) checkBindings(reader, configured, bindings);
  problems.sort((a, b) => a.line - b.line || a.column - b.column);
  const sound = problems.every((problem) => problem.severity === 'warning');
  const topology = sound ? finish(draft, maskOf([...configured, ...draft.streams], variables)) : undefined;
  return { topology, problems, variables: variables.used, unset: [...variables.unset], leftOut: [...reader.leftOut] };
}

/** A node's name or id is shown as it was written, even where it happens to hold the value of a variable. */
function maskOf(nodes: readonly Labelled[], variables: Variables): Topology['mask'] {
  const names = new Set(nodes.flatMap(({ id, name }) => [id, name]));
  const inNames = new Secrets(variables.within([], ['name']));
  return (text) => (names.has(text) ? inNames : variables).mask(text);
}
