/** What the nodes that store hold, and retrying or purging it. */
import { Hono } from 'hono';
import * as z from 'zod';
import { messageOf } from '../component/outcome.ts';
import type { Action, Holding } from '../pipeline/holdings.ts';
import { everyNode, storesData } from '../topology/topology.ts';
import { shorten } from '../util/text.ts';
import type { Affected, Stored } from './answers.ts';
import { isStored, storedOf } from './backlogs.ts';
import { readValue } from './body.ts';
import { sync } from './change.ts';
import { askObjects, refreshed } from './holdings.ts';
import { findNode } from './nodes.ts';
import { type AdminContext, type AdminEnv, Refusal } from './refusal.ts';
import { findTenants } from './tenants/save.ts';

/** A `tenant` of null stands for the callers who are none, as it does in the list. */
const TARGET = z.strictObject({ node: z.string(), tenant: z.string().min(1).nullish() });

async function act(c: AdminContext, action: Action): Promise<Response> {
  const { node: asked, tenant } = await readValue(c, TARGET);
  const topology = (await sync(c))?.topology;
  const mask = topology?.mask ?? String;
  const holdings = ((await c.env.isolate.control('stats', false)).holdings ?? []).filter(isStored);
  // A node that a push has removed may still hold something.
  const nodes = [
    ...(topology ? everyNode(topology) : []).filter(storesData),
    ...holdings.map(({ node, labels }) => ({ id: node, name: labels.node })),
  ];
  const id = findNode(nodes, asked, mask, 'that stores');
  const isAsked = (holding: Holding): boolean => tenant === undefined || tenant === (holding.tenant?.name ?? null);
  const own = holdings.filter((holding) => holding.node === id && isAsked(holding));
  if (tenant && own.length === 0 && (await findTenants(c, [tenant])).size === 0)
    throw new Refusal(404, `there is no tenant "${shorten(tenant, 300)}"`);

  const { records, failures } = await askObjects(c, own, action);
  if (failures.length > 0) {
    const reached = `${failures.length} of the node's ${own.length} objects could not be reached`;
    throw new Refusal(503, `${reached}; ask again: ${mask(messageOf(failures[0]))}`);
  }
  return c.json({ node: mask(id), records } satisfies Affected);
}

export const stored = new Hono<AdminEnv>()
  .get('/', async (c) => {
    const inForce = await sync(c);
    const { holdings } = await c.env.isolate.control('stats', false);
    const tenant = c.req.query('tenant');
    const asked = holdings?.filter((holding) => !tenant || holding.tenant?.name === tenant);
    const all = storedOf(await refreshed(c, asked, 0), inForce?.topology.mask ?? String, true);
    return c.json({ stored: all.map(({ failing: _failing, ...entry }): Stored => entry) });
  })
  .post('/retry', (c) => act(c, 'retry'))
  .post('/purge', (c) => act(c, 'purge'));
