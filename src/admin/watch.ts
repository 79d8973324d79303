/** The three ways to watch the real run. The first call starts one, and it stops by itself once the calls do. */
import { compileAlternatives, ExpressionError } from '../cel/index.ts';
import { keyOf, type Watch } from '../pipeline/watch/findings.ts';
import { FATES, type FollowStep } from '../pipeline/watch/seen.ts';
import type { Tapped as Seen } from '../runtime/watchlist.ts';
import { everyNode, idOf, type Topology } from '../topology/topology.ts';
import { unknown } from '../topology/wording.ts';
import { shorten } from '../util/text.ts';
import type { Followed, Tapped, Top } from './answers.ts';
import { sync } from './change.ts';
import { findNode, idsOf } from './nodes.ts';
import { type AdminContext, Refusal } from './refusal.ts';
import { expressionFor } from './search.ts';

/** Every isolate is told what is watched, with each report and each hop. */
const MAX_EXPRESSION = 4096;
const MAX_KEY = 256;

const RESTARTED = 'it had stopped, and has started again; what happened in between is not known';

async function inForce(c: AdminContext): Promise<Topology> {
  const topology = (await sync(c))?.topology;
  if (!topology) throw new Refusal(503, 'no topology is in force');
  return topology;
}

/** The id, or nothing where the call names no node. With `stream`, `node` is a name there, and empty for the entry. */
function nodeIn(c: AdminContext, topology: Topology): string | undefined {
  const { node = '', stream = '' } = c.req.query();
  const asked = stream ? idOf(stream, node) : node;
  return asked ? findNode(everyNode(topology), asked, topology.mask) : undefined;
}

function cursorIn(c: AdminContext): number {
  const after = c.req.query('after') ?? '';
  if (!/^\d{0,16}$/.test(after)) throw new Refusal(400, 'after must be the cursor of the previous answer');
  return Number(after);
}

async function look(c: AdminContext, watch: Watch, after = 0): Promise<Seen> {
  const seen = await c.env.isolate.control('tap', keyOf(watch), after);
  if (seen.started) await sync(c);
  return seen;
}

export async function tap(c: AdminContext): Promise<Response> {
  const after = cursorIn(c);
  const topology = await inForce(c);
  const id = nodeIn(c, topology);
  if (!id) throw new Refusal(400, `name a node with ?node=; use ${idsOf(everyNode(topology), topology.mask)}`);
  const { samples, cursor } = await look(c, { kind: 'tap', node: id }, after);
  return c.json({ node: topology.mask(id), samples, cursor } satisfies Tapped);
}

function expressionIn(c: AdminContext): string {
  const { where = '', find: typed = '', node, stream, fate } = c.req.query();
  if (where.trim() && typed.trim()) throw new Refusal(400, 'give either where or find, not both');
  const expression = where.trim() ? where : typed.trim() ? expressionFor(typed) : (node || stream || fate) && 'true';
  if (!expression) throw new Refusal(400, 'say what to follow, with ?where=EXPRESSION or ?find=TEXT');
  if (expression.length > MAX_EXPRESSION) throw new Refusal(400, 'that is too long to follow; give a part of it');
  try {
    compileAlternatives(expression);
  } catch (error) {
    throw error instanceof ExpressionError ? new Refusal(400, `the expression is wrong: ${error.message}`) : error;
  }
  return expression;
}

export async function follow(c: AdminContext): Promise<Response> {
  const after = cursorIn(c);
  const where = expressionIn(c);
  const asked = c.req.query('fate');
  const fate = FATES.find((one) => one === asked);
  if (asked && !fate) throw new Refusal(400, unknown('fate', shorten(asked, 40), [...FATES]));
  const seen = await look(c, { kind: 'follow', where, node: nodeIn(c, await inForce(c)), fate }, after);
  return c.json({
    where,
    steps: seen.samples as FollowStep[],
    cursor: seen.cursor,
    missed: seen.missed ?? 0,
    problem: seen.problem ?? (seen.started && after > 0 ? RESTARTED : null),
    cut_off: seen.cutOff ?? false,
  } satisfies Followed);
}

export async function top(c: AdminContext): Promise<Response> {
  const by = c.req.query('by')?.toWellFormed() || undefined;
  if (by && by.length > MAX_KEY) throw new Refusal(400, `by is an attribute's key, of at most ${MAX_KEY} characters`);
  const topology = await inForce(c);
  const node = nodeIn(c, topology);
  const seen = await look(c, { kind: 'top', node, by });
  return c.json({
    node: node === undefined ? null : topology.mask(node),
    by: by ?? null,
    rows: (seen.rows ?? []).map((row) => ({ ...row, bytes: Math.round(row.bytes) })),
    total: seen.total ?? { records: 0, bytes: 0 },
    seconds: (seen.elapsedMs ?? 0) / 1000,
    approximate: seen.approximate ?? false,
    problem: seen.problem ?? null,
  } satisfies Top);
}
