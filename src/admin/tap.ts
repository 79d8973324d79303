import { everyNode, type Labelled, type Topology } from '../topology/topology.ts';
import { either } from '../topology/wording.ts';
import { shorten } from '../util/text.ts';
import type { Tapped } from './answers.ts';
import { sync } from './change.ts';
import { type AdminContext, Refusal } from './refusal.ts';

/** `asked` is an id, or a name that only one node has. With `stream` it is a name there, and empty for the entry. */
function find(topology: Topology, asked: string, stream: string | undefined): Labelled {
  const { mask } = topology;
  const nodes = everyNode(topology);
  const is = (actual: string, given: string): boolean => actual === given || mask(actual) === given;
  const byId = stream ? [] : nodes.filter(({ id }) => is(id, asked));
  const byName = nodes.filter(({ name, streamName, role }) =>
    stream ? is(streamName, stream) && is(role === 'stream' ? '' : name, asked) : is(name, asked),
  );
  const found = byId.length > 0 ? byId : byName;
  if (found.length === 1) return found[0];
  const ids = (among: readonly Labelled[]): string => either(among.map(({ id }) => mask(id)));
  const named = shorten(stream ? `${stream}/${asked}` : asked, 300);
  if (named === '') throw new Refusal(400, `name a node with ?node=; use ${ids(nodes)}`);
  if (found.length > 1) throw new Refusal(400, `several nodes are named "${named}"; use ${ids(found)}`);
  throw new Refusal(404, `there is no node "${named}"; use ${ids(nodes)}`);
}

/** The first call starts the sampling, and it stops by itself once the calls do. */
export async function tap(c: AdminContext): Promise<Response> {
  const { node = '', stream, after = '0' } = c.req.query();
  if (!/^\d{0,16}$/.test(after)) throw new Refusal(400, 'after must be the cursor of the previous answer');
  const topology = (await sync(c))?.topology;
  if (!topology) throw new Refusal(503, 'no topology is in force');
  const { id } = find(topology, node, stream);
  const { samples, cursor, started } = await c.env.isolate.control('tap', id, Number(after));
  if (started) await sync(c);
  const shown = topology.mask(id);
  return c.json({
    node: shown,
    samples: samples.map(({ time, signal, json }) => ({ node: shown, time, signal, json })),
    cursor,
  } satisfies Tapped);
}
