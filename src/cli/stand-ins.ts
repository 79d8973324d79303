/** Loads a topology whose secrets are set only where it is deployed. */
import type * as z from 'zod';
import type { TopologyFile } from '../adapters/cloudflare/definition.ts';
import type { Components, Registry } from '../component/component.ts';
import { type Loaded, type LoadOptions, load } from '../topology/load.ts';
import type { Problem } from '../topology/problem.ts';
import type { Topology } from '../topology/topology.ts';
import { CommandError, showProblems } from './terminal.ts';

/** Tried in turn, until the variable's fields take one. No `.invalid` name is ever resolved. */
function candidates(name: string): string[] {
  const host = `${name.toLowerCase().replaceAll('_', '-')}.invalid`;
  return [host, `https://${host}`, `nats://${host}`, host.replace('.', '-'), '1', '1s', 'true'];
}

const TRIES = candidates('').length;

const isWithin = (path: string, outer: string): boolean =>
  path.startsWith(outer) && /^$|^[.[]/.test(path.slice(outer.length));

type Settings = Omit<LoadOptions, 'file'>;

export interface WithStandIns extends Loaded {
  /** The variables that got one. */
  readonly unset: readonly string[];
}

/** An unset variable gets a value that fits its fields, and is no problem. */
export async function loadWithStandIns({ text, file }: TopologyFile, settings: Settings): Promise<WithStandIns> {
  const plain = await load(text, { ...settings, file });
  const sites = plain.problems.flatMap(({ variable, path }) => (variable ? [{ variable, path }] : []));
  const tries = new Map(sites.map(({ variable }) => [variable, 0]));
  const unset = [...tries.keys()];
  const blamed = ({ path, severity }: Problem): string[] =>
    sites.filter((site) => severity === 'error' && isWithin(path, site.path)).map((site) => site.variable);
  const attempt = (components: Components): Promise<Loaded> => {
    const values = [...tries].map(([name, n]) => [name, candidates(name)[n % TRIES]]);
    return load(text, { ...settings, file, components, env: { ...settings.env, ...Object.fromEntries(values) } });
  };

  let loaded = plain;
  for (let round = 0; unset.length > 0 && round < TRIES; round++) {
    loaded = await attempt(settings.components);
    const misfits = new Set(loaded.problems.flatMap(blamed));
    if (misfits.size === 0) return { ...loaded, unset };
    for (const name of misfits) tries.set(name, (tries.get(name) ?? 0) + 1);
  }
  const others = loaded.problems.filter((problem) => blamed(problem).length === 0);
  if (loaded.topology || others.some(({ severity }) => severity === 'error'))
    return { ...loaded, problems: others, unset };

  // Nothing can stand in for such a value as a NATS creds file. The rest is sound, and these commands connect nowhere.
  const { sources, stages, sinks } = settings.components;
  const last = await attempt({ sources: lenient(sources), stages, sinks: lenient(sinks) });
  const needed = new Set(last.problems.flatMap(blamed));
  const problems = [...others, ...plain.problems.filter(({ variable }) => variable && needed.has(variable))];
  return { ...last, problems, unset };
}

interface Connecting {
  readonly kind?: string;
  readonly spec: z.ZodType;
  traits?(spec: unknown): object;
}

const UNREAD = {};

/** Sinks and pulling sources that take any spec. */
function lenient<Type extends Connecting>(registry: Registry<Type>): Registry<Type> {
  const loosen = (type: Type): Type =>
    type.kind === 'push'
      ? type
      : {
          ...type,
          spec: type.spec.catch(() => UNREAD),
          traits: (spec) => (spec !== UNREAD && type.traits?.(spec)) || {},
        };
  return Object.fromEntries(
    Object.entries(registry).map(([name, open]) => [name, async () => ({ default: loosen((await open()).default) })]),
  );
}

/** Shows the errors of a topology that has any, and ends the command. */
export function topologyOf({ topology, problems }: Loaded, file: string): Topology {
  if (topology) return topology;
  showProblems(problems.filter(({ severity }) => severity === 'error'));
  throw new CommandError(`${file} has errors`);
}
