/** Finds the node that an operator has named. */
import type { Labelled, Topology } from '../topology/topology.ts';
import { either } from '../topology/wording.ts';
import { shorten } from '../util/text.ts';
import { Refusal } from './refusal.ts';

type Named = Pick<Labelled, 'id' | 'name'>;

/** As the operator is shown them. */
export const idsOf = (nodes: readonly Named[], mask: Topology['mask']): string =>
  either([...new Set(nodes.map(({ id }) => mask(id)))]);

/**
 * Gives the id. `asked` is an id, or a name that only one of the nodes has; either may be masked. `which` says what the
 * nodes have in common, for the refusal.
 */
export function findNode(nodes: readonly Named[], asked: string, mask: Topology['mask'], which = ''): string {
  const is = (text: string): boolean => text === asked || mask(text) === asked;
  const found = nodes.some(({ id }) => is(id))
    ? nodes.filter(({ id }) => is(id))
    : nodes.filter(({ name }) => is(name));
  const ids = new Set(found.map(({ id }) => id));
  if (ids.size === 1) return found[0].id;
  const named = shorten(asked, 300);
  if (ids.size > 1) throw new Refusal(400, `several nodes are named "${named}"; use ${idsOf(found, mask)}`);
  const advice = nodes.length > 0 ? `use ${idsOf(nodes, mask)}` : 'the topology has none';
  throw new Refusal(404, `there is no node "${named}"${which && ` ${which}`}; ${advice}`);
}
