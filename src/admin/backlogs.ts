/** What objects hold, summed by node: for the API, as gauges, and as the warnings of a push. */
import { type Holding, holderOf } from '../pipeline/holdings.ts';
import { type Counter, type Labels, labelsOf } from '../pipeline/meters.ts';
import type { TopologyFile } from '../topology/file.ts';
import { crossed, lineageOf } from '../topology/lineage.ts';
import type { Problem } from '../topology/problem.ts';
import { findResident, isActive, type Labelled, rulesOf, type Topology } from '../topology/topology.ts';
import { plural } from '../util/text.ts';
import type { Watched } from './answers.ts';

/** The other holdings are sources', whose data waits outside Weir. */
export const isStored = ({ labels }: Holding): boolean => labels.stream !== '';

/** `bytes` becomes all that counts against `max_bytes`. */
function summed(holdings: readonly Holding[], keyOf: (holding: Holding) => string): Holding[] {
  const sums = new Map<string, Holding>();
  for (const one of holdings) {
    const sum = sums.get(keyOf(one));
    const times = [sum?.oldestAt, one.oldestAt].filter((time) => time !== undefined);
    sums.set(keyOf(one), {
      ...one,
      records: one.records + (sum?.records ?? 0),
      bytes: one.bytes + one.asideBytes + (sum?.bytes ?? 0),
      failing: one.failing || sum?.failing,
      setAside: one.setAside + (sum?.setAside ?? 0),
      oldestAt: times.length > 0 ? Math.min(...times) : undefined,
      lastError: (sum?.lastError?.time ?? -1) > (one.lastError?.time ?? -1) ? sum?.lastError : one.lastError,
    });
  }
  const orderOf = ({ node, tenant }: Holding): string => `${node}\n${tenant?.name ?? ''}`;
  return [...sums.values()].sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
}

/** An error keeps the name of its tenant. */
function byNode(holdings: readonly Holding[]): Holding[] {
  const pooled = holdings.map(({ tenant, lastError, ...rest }) => ({
    ...rest,
    lastError:
      tenant && lastError ? { ...lastError, message: `for tenant "${tenant.name}": ${lastError.message}` } : lastError,
  }));
  return summed(pooled, ({ node }) => node);
}

/** With `byTenant`, each tenant's part of a node has an entry of its own. */
export function storedOf(holdings: readonly Holding[], mask: Topology['mask'], byTenant = false): Watched[] {
  const stored = holdings.filter(isStored);
  const sums = byTenant ? summed(stored, holderOf) : byNode(stored);
  return sums.map(({ node, tenant, records, bytes, oldestAt, setAside, lastError, failing = false }) => ({
    node: mask(node),
    tenant: tenant?.name ?? null,
    records,
    bytes,
    oldest_at: oldestAt ?? null,
    set_aside: setAside,
    last_error: lastError ? mask(lastError.message) : null,
    failing,
  }));
}

/** With zeroes for the nodes of the topology that hold nothing. */
export function gaugesOf(holdings: readonly Holding[], topology: Topology | undefined): Counter[] {
  const gauges: Counter[] = [];
  const add = (labels: Labels, values: Record<string, number>): void =>
    void gauges.push(...Object.entries(values).map(([name, value]) => ({ name: `weir_${name}`, labels, value })));
  const show = (labels: Labels, { records = 0, bytes = 0, setAside = 0, oldestAt }: Partial<Holding>): void => {
    const age = oldestAt === undefined ? 0 : Math.max(0, Date.now() - oldestAt) / 1000;
    if (labels.stream === '') add({ source: labels.node }, { backlog_messages: records, backlog_oldest_seconds: age });
    else {
      add(labels, { stored_records: records, stored_bytes: bytes });
      add(labels, { stored_oldest_seconds: age, stored_set_aside_records: setAside });
    }
  };
  for (const source of topology?.sources ?? []) if (source.type.kind === 'pull') show(labelsOf(source), {});
  for (const node of topology?.streams.flatMap(({ nodes }) => nodes) ?? []) {
    const rules = rulesOf(node);
    if (!rules) continue;
    show(labelsOf(node), {});
    // Each tenant has a `max_bytes` of its own, and a label for each would be too many.
    const { size } = new Set(holdings.filter((holding) => holding.node === node.id).map(holderOf));
    add(labelsOf(node), { stored_max_bytes: rules.max_bytes * Math.max(1, size) });
  }
  for (const holding of byNode(holdings)) show(holding.labels, holding);
  return gauges;
}

function stageIn(topology: Topology | undefined, { id }: Labelled): { lineage: string; grouping?: string } | undefined {
  for (const stream of topology?.streams ?? [])
    for (const node of stream.nodes)
      if (node.id === id && node.role === 'stage')
        return { lineage: lineageOf(stream, node), grouping: node.traits.grouping };
  return undefined;
}

/** What becomes of a backlog under `next`, unless it simply goes on. */
function fateOf(
  { resident, typeName, node: id }: Holding,
  next: Topology,
  current: Topology | undefined,
): string | undefined {
  const node = findResident(next, resident, typeName);
  if (!node) return 'this version no longer has it, so they go on under the last version that did';
  if (!isActive(next, node)) return 'its stream is switched off, so they wait until it is on again or they expire';
  const own = next.streams.flatMap(({ nodes }) => nodes).find((each) => each.id === id);
  if (own && !rulesOf(own))
    return 'it no longer has a buffer, so they are delivered, and new data does not wait for them';
  const [before, after] = [stageIn(current, node), stageIn(next, node)];
  if (!before || !after) return undefined;
  const fates: string[] = [];
  if (crossed(before.lineage, after.lineage))
    fates.push('a stage has moved across it, so they go through the stages of the version that they came under');
  if (before.grouping && after.grouping && before.grouping !== after.grouping)
    fates.push(`"${before.grouping}" becomes "${after.grouping}", so groups under way may be kept only in part`);
  return fates.join('; ') || undefined;
}

export function leftBehind(
  holdings: readonly Holding[],
  next: Topology,
  current: Topology | undefined,
  { file }: TopologyFile,
): Problem[] {
  const stored = holdings.filter(isStored);
  const fates = new Map(stored.map((holding) => [holding, fateOf(holding, next, current)]));
  return byNode(stored.filter((holding) => fates.get(holding))).map((sum) => {
    const held = `${sum.node} holds ${plural(sum.records + sum.setAside, 'record')}`;
    const message = (current ?? next).mask(next.mask(`${held}; ${fateOf(sum, next, current)}`));
    return { severity: 'warning', file, line: 1, column: 1, path: '', message };
  });
}
