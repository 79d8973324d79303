/** What can be wrong with a topology whose parts are each right. */
import { formatDuration } from '../component/fields.ts';
import { SIGNALS, type Signal } from '../otlp/schema.ts';
import type { Component, DraftNode, DraftSource, DraftStream } from './draft.ts';
import { checkExpressions, expressionsIn, expressionsOf, type Located } from './expressions.ts';
import type { Reader } from './reader.ts';
import { checkShards } from './shards.ts';
import { DEFAULT_ROUTE, listeningOf, storesData, titleOf } from './topology.ts';
import { either, unknown } from './wording.ts';

export function checkSources(reader: Reader, sources: readonly DraftSource[], streams: readonly DraftStream[]): void {
  const owners = new Map<string, string>();
  for (const source of sources) {
    const listening = listeningOf(source);
    const paths = listening?.paths ?? [];
    const at = [...source.specPath, 'path'];
    const taken = paths.find((path) => owners.has(path));
    const reserved = paths.find((path) => /^\/(healthz$|admin($|\/))/.test(path));
    if (taken)
      reader.error(at, `the path ${taken} collides with source "${owners.get(taken)}"; give one of them another path`);
    if (reserved) reader.error(at, `the path ${reserved} collides with Weir's own /healthz or /admin`);
    for (const path of paths) owners.set(path, source.name);
    if (listening && !listening.keys && !listening.tenants)
      reader.warning(source.path, `source "${source.name}" is open to anyone; set keys`);
    if (source.name && !streams.some((stream) => stream.sources.includes(source.name))) {
      reader.warning(source.path, `no stream reads source "${source.name}", so no sink would take its records`);
    }
  }
}

export function checkClaims(reader: Reader, all: readonly (DraftSource | DraftNode)[]): void {
  for (const { traits, specPath } of all) {
    const { claim } = traits;
    const first = claim && all.find((other) => other.traits.claim?.resource === claim.resource);
    if (first && first.traits.claim?.use !== claim.use)
      reader.error([...specPath, claim.field], `${titleOf(first)} ${claim.conflict}`);
  }
}

export function checkBindings(reader: Reader, all: readonly Component<unknown>[], declared: readonly string[]): void {
  for (const { traits, specPath } of all) {
    for (const name of traits.bindings ?? []) {
      if (!declared.includes(name))
        reader.error(specPath, `the Worker has no binding ${name}; declare it in wrangler.toml`);
    }
  }
}

export function checkStream(reader: Reader, stream: DraftStream, all: readonly DraftSource[]): void {
  const sources = all.filter(({ name }) => stream.sources.includes(name));
  for (const name of stream.sources) {
    if (sources.some((source) => source.name === name)) continue;
    reader.error(
      [...stream.path, 'source'],
      unknown(
        'source',
        name,
        all.map((source) => source.name),
      ),
    );
  }
  checkRoutes(reader, stream);
  checkExpressions(reader, stream);

  const visit = (node: DraftNode, above: readonly DraftNode[]): void => {
    checkWithoutRequest(reader, stream, node, above);
    checkBelowSharing(reader, node, above);
    checkUnscrubbed(reader, node, above);
    checkStartTimes(reader, node, above);
    checkTemporality(reader, node, above);
    checkWholeTraces(reader, node);
    checkShards(reader, node, above, stream, sources);
    if (stream.order && node.traits.reorders) {
      const why = `cannot be in an ordered stream, because ${node.traits.reorders}`;
      reader.error(node.path, `${node.role} "${node.name}" ${why}; move it to a stream of its own, or remove ordered`);
    }
    if (node.traits.needsValidation && !above.some(({ traits }) => traits.validates))
      reader.warning(node.path, `${node.role} "${node.name}" ${node.traits.needsValidation}`);
    if (node.role === 'sink') for (const source of sources) checkHoldTime(reader, source, node, above);
    for (const child of node.children) visit(child, [...above, node]);
  };
  for (const node of stream.children) visit(node, []);
}

function checkRoutes(reader: Reader, stream: DraftStream): void {
  const defined = [...stream.conditions.keys()];
  const usedBy = (nodes: readonly DraftNode[]): Set<string> => new Set(nodes.flatMap((node) => node.routes ?? []));
  for (const node of stream.nodes) {
    for (const route of node.routes ?? []) {
      if (route !== DEFAULT_ROUTE && !defined.includes(route))
        reader.error(node.routesPath, unknown('route', route, [...defined, DEFAULT_ROUTE]));
    }
  }
  const used = usedBy(stream.nodes);
  for (const route of defined)
    if (!used.has(route)) reader.warning([...stream.path, 'routes', route], `nothing uses route "${route}"`);
  for (const parent of [stream, ...stream.nodes]) {
    if (parent.children.length === 0 || parent.children.some((child) => !child.routes)) continue;
    const missing = untaken(stream, usedBy(parent.children));
    if (missing.length === 0) continue;
    reader.warning(
      parent.children[0].routesPath,
      `no sink would take the records from ${parent.role} "${parent.name}" that match only ${either(missing)}; they are counted as unrouted`,
    );
  }
}

/** The routes whose records may match none of `taken`. */
function untaken({ conditions }: DraftStream, taken: ReadonlySet<string>): string[] {
  const verdict = (route: string, signal: Signal): boolean | undefined => {
    const condition = conditions.get(route);
    return condition && (condition.expressions[signal] ? condition.expressions[signal].verdictFor(signal) : false);
  };
  const open = (routes: ReadonlySet<string>): Signal[] =>
    SIGNALS.filter((signal) => ![...routes].some((route) => verdict(route, signal)));
  const named = [...conditions.keys()].filter((route) => open(taken).some((one) => verdict(route, one) !== false));
  return [...named, ...(open(new Set(conditions.keys())).length > 0 ? [DEFAULT_ROUTE] : [])].filter(
    (one) => !taken.has(one),
  );
}

function checkHoldTime(reader: Reader, source: DraftSource, sink: DraftNode, above: readonly DraftNode[]): void {
  const limit = listeningOf(source)?.timeoutMs ?? Number.POSITIVE_INFINITY;
  // Nobody waits for what is stored. A signal that such a stage passes at once still has its caller waiting.
  const stored = (signal: Signal, upTo: number): boolean =>
    above.slice(0, upTo).some(({ type }) => type && 'signals' in type && type.signals.includes(signal));
  const holders = above.filter(
    ({ traits }, place) => traits.holdMs && !SIGNALS.every((signal) => stored(signal, place)),
  );
  const sum = holders.reduce((total, { traits }) => total + (traits.holdMs ?? 0), 0);
  if (sum < limit) return;
  const stages = holders.map(({ name, traits }) => `"${name}" (${formatDuration(traits.holdMs ?? 0)})`);
  reader.error(
    holders[holders.length - 1].path,
    `on the way to sink "${sink.name}", events are held for ${formatDuration(sum)} by ${either(stages, 'and')}, which reaches the ` +
      `delivery_timeout of source "${source.name}" (${formatDuration(limit)}); hold them for less, or raise delivery_timeout`,
  );
}

function checkWithoutRequest(reader: Reader, stream: DraftStream, node: DraftNode, above: readonly DraftNode[]): void {
  const merging = above.find((one) => one.traits.merges || storesData(one));
  if (!merging && !(node.role === 'sink' && node.buffer)) return;
  const gone = merging
    ? `request is not available below the ${merging.typeName} stage "${merging.name}", which ${storesData(merging) ? 'stores' : 'merges'} many requests`
    : 'request is not available to a sink with a buffer';
  const advice = merging ? `move "${node.name}" above it` : 'put the value in an attribute first, with a transform';
  for (const [, path] of expressionsOf(node).filter(readsRequest))
    reader.error(reader.written(path), `${gone}; ${advice}`);
  if (merging && node.traits.refuses) {
    const where = `the ${merging.typeName} stage "${merging.name}", where no one caller can be answered`;
    reader.error(node.path, `${node.traits.refuses} cannot be below ${where}; ${advice}`);
  }
  if (node.traits.needsRequest) reader.error(node.path, `${gone}; ${advice}`);
  for (const [route, condition] of merging ? stream.conditions : []) {
    const evaluated = node.routes?.includes(route) || node.routes?.includes(DEFAULT_ROUTE);
    if (evaluated && expressionsIn(condition, []).some(readsRequest))
      reader.error(node.routesPath, `route "${route}" reads request, and ${gone}`);
  }
}

function checkUnscrubbed(reader: Reader, node: DraftNode, above: readonly DraftNode[]): void {
  const storing = node.traits.scrubs && above.find(storesData);
  if (!storing) return;
  const stored = `the ${storing.typeName} stage "${storing.name}" stores data that "${node.name}" has not scrubbed yet`;
  reader.warning(node.path, `${stored}; move "${node.name}" above it`);
}

function checkStartTimes(reader: Reader, node: DraftNode, above: readonly DraftNode[]): void {
  for (const mover of node.traits.readsStartTimes ? above : []) {
    const { when, traits } = mover;
    const test = when?.expressions.metrics;
    if (!traits.movesStartTimes || (when && (!test || test.verdictFor('metrics') === false))) continue;
    reader.warning(
      reader.written([...mover.specPath, traits.movesStartTimes]),
      `${traits.movesStartTimes} moves start times, and "${node.name}" below it ${node.traits.readsStartTimes}, so it ` +
        `could count one many times; leave metrics out with when: { logs: true, traces: true }`,
    );
  }
}

function checkTemporality(reader: Reader, node: DraftNode, above: readonly DraftNode[]): void {
  const maker = node.traits.needsDeltas && above.findLast(({ traits }) => traits.temporality);
  if (!maker || maker.traits.temporality === 'delta') return;
  const dropped = `${node.role} "${node.name}" drops the cumulative counters and histograms that "${maker.name}" makes`;
  reader.warning(node.path, `${dropped}; give "${maker.name}" temporality: delta`);
}

function checkWholeTraces(reader: Reader, { traits, when, path, role, name }: DraftNode): void {
  const test = when?.expressions.traces;
  if (!traits.breaksTraces || (when && (!test || test.verdictFor('traces') === false))) return;
  reader.warning(path, `${role} "${name}" ${traits.breaksTraces}`);
}

function checkBelowSharing(reader: Reader, node: DraftNode, above: readonly DraftNode[]): void {
  const sharing = above.find(({ traits }) => traits.sharesRejections);
  if (node.traits.rejects && sharing) {
    reader.warning(
      node.path,
      `${node.traits.rejects} can reject a whole ${sharing.typeName} of "${sharing.name}" for one caller's data; ${sharing.traits.sharesRejections}`,
    );
  }
}

const readsRequest = ([expression]: Located): boolean => expression.variables.has('request');
