/** Prints the way of each matching record. */
import type { Drawn, Fate, Followed, FollowStep } from '../../admin/answers.ts';
import { waysOf } from '../../admin/ways.ts';
import { plural, shorten } from '../../util/text.ts';
import { touch } from '../../util/touch.ts';
import { changesOf } from '../records/changes.ts';
import { type Colour, CommandError, say, sayJson, warn } from '../terminal.ts';
import { type Admin, adminOf, type RemoteOptions } from './admin.ts';
import { polling } from './polling.ts';
import { linesOf } from './tail.ts';

export interface FollowOptions extends RemoteOptions {
  readonly node?: string;
  readonly fate?: Fate;
  readonly count?: number;
  readonly json?: boolean;
}

/** Isolates report apart, so steps wait this long for the rest of their way. */
const GATHER_MS = 1000;

const MAX_NUMBERED = 10_000;
const MAX_HEADLINE = 500;

const COLOURS: Partial<Record<Fate, Colour>> = { dropped: 'yellow', failed: 'red', delivered: 'green' };

/** Every parent before its children. */
async function nodesOf(admin: Admin): Promise<string[]> {
  const { nodes = [], edges = [] } = (await admin.get<Drawn>('/graph')).graph ?? {};
  const below = (id: string): string[] => [id, ...edges.flatMap(({ from, to }) => (from === id ? below(to) : []))];
  const sources = nodes.flatMap(({ id }) => (edges.some(({ to }) => to === id) ? [] : id));
  return [...new Set([...sources, ...sources.flatMap(below)])];
}

/** A record keeps its number, so that steps which come later can be told to be its. */
function printer(nodes: readonly string[]): (steps: readonly FollowStep[]) => void {
  const numbers = new Map<string, number>();
  let last = 0;
  return (steps) => {
    for (const way of waysOf(steps, nodes)) {
      const ids = way.flatMap(({ id, from = id }) => [from, id]);
      const number = ids.map((id) => numbers.get(id)).find(Boolean) ?? ++last;
      for (const id of ids) touch(numbers, id, number, MAX_NUMBERED);
      const [{ signal, json, before = json, tenant }] = way;
      const [headline] = linesOf({ signal, json: before });
      say(`#${number} ${tenant === undefined ? '' : `(${tenant}) `}${shorten(headline, MAX_HEADLINE)}`);
      const width = Math.max(...way.map(({ node }) => node.length));
      for (const { node, fate, reason, rule, before, json } of way) {
        const why = [reason === fate ? '' : reason, rule && `by ${rule}`].filter(Boolean).join(', ');
        say(`  ${node.padEnd(width)}  ${fate}${why && `: ${why}`}`, COLOURS[fate]);
        for (const line of before ? changesOf(signal, before, json) : []) say(`      ${line}`, 'dim');
      }
    }
  };
}

export async function follow(find: string | undefined, flags: FollowOptions): Promise<void> {
  const { node, fate } = flags;
  if (!find?.trim() && !node && !fate)
    throw new CommandError('say what to follow: a trace id, a session id, some text or an expression');
  const admin = adminOf(flags);
  const query = { find, node, fate };
  let { cursor, where } = await admin.get<Followed>('/follow', query);
  const print = flags.json ? (steps: readonly FollowStep[]) => steps.map(sayJson) : printer(await nodesOf(admin));
  const which = !find ? 'every record' : `records ${where === find.trim() ? 'where' : 'that hold'} ${find.trim()}`;
  warn(`Following ${which}. Ctrl-C stops.`, 'dim');

  let left = flags.count ?? Number.POSITIVE_INFINITY;
  let told: string | null = null;
  const waiting: FollowStep[] = [];
  let printAt = 0;
  await polling(async () => {
    const {
      steps,
      missed,
      problem,
      cut_off,
      cursor: next,
    } = await admin.get<Followed>('/follow', { ...query, after: cursor });
    cursor = next;
    if (waiting.length === 0) printAt = Date.now() + (flags.json ? 0 : GATHER_MS);
    waiting.push(...steps.slice(0, left));
    left -= steps.length;
    if (Date.now() >= printAt || left <= 0 || cut_off) print(waiting.splice(0));
    if (cut_off) throw new CommandError(problem ?? 'it was cut off');
    if (missed > 0) warn(`${plural(missed, 'step')} missed; follow fewer records to see them all`, 'yellow');
    if (problem && problem !== told) warn(problem, 'yellow');
    told = problem;
    return left > 0;
  });
}
