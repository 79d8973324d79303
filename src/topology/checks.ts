/** What can be wrong with a topology whose parts are each right. */
import { Expression } from '../cel/index.ts';
import type { PushSourceType } from '../component/component.ts';
import { formatDuration } from '../component/fields.ts';
import type { Component, DraftNode, DraftSource, DraftStream } from './draft.ts';
import type { Path } from './problem.ts';
import type { Reader } from './reader.ts';
import { DEFAULT_ROUTE } from './topology.ts';
import { either, unknown } from './wording.ts';

const listening = ({ type, spec }: DraftSource): ReturnType<PushSourceType['listens']> | undefined =>
  type?.kind === 'push' && spec !== undefined ? type.listens(spec) : undefined;

export function checkSources(reader: Reader, sources: readonly DraftSource[], streams: readonly DraftStream[]): void {
  const owners = new Map<string, string>();
  for (const source of sources) {
    const { paths = [], open = false } = listening(source) ?? {};
    const at = [...source.specPath, 'path'];
    const taken = paths.find((path) => owners.has(path));
    const reserved = paths.find((path) => /^\/(healthz$|admin($|\/))/.test(path));
    if (taken)
      reader.error(at, `the path ${taken} collides with source "${owners.get(taken)}"; give one of them another path`);
    if (reserved) reader.error(at, `the path ${reserved} collides with Weir's own /healthz or /admin`);
    for (const path of paths) owners.set(path, source.name);
    checkConsumer(reader, source, sources);
    if (open) reader.warning(source.path, `source "${source.name}" is open to anyone; set keys`);
    if (source.name && !streams.some((stream) => stream.sources.includes(source.name))) {
      reader.warning(source.path, `no stream reads source "${source.name}", so no sink would take its records`);
    }
  }
}

/** Each would set the consumer's filter to its own subject, and the server would pass over the other's messages. */
function checkConsumer(reader: Reader, source: DraftSource, all: readonly DraftSource[]): void {
  const own = source.traits.consumer;
  const first = all.find(({ traits: { consumer } }) => consumer?.name === own?.name && consumer?.place === own?.place);
  if (!own || first?.traits.consumer?.subject === own.subject) return;
  reader.error(
    [...source.specPath, 'durable'],
    `source "${first?.name}" has the same durable and another subject; give each subject a durable of its own`,
  );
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

  const visit = (node: DraftNode, above: readonly DraftNode[]): void => {
    checkBelowBatch(reader, stream, node, above);
    if (node.traits.clientSubject && !above.some(({ traits }) => traits.validates)) {
      reader.warning(
        node.path,
        `sink "${node.name}" computes a subject from client data that no validator checks; put a cel_validator above it`,
      );
    }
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
    const taken = usedBy(parent.children);
    const missing = [...defined, DEFAULT_ROUTE].filter((route) => !taken.has(route));
    if (missing.length === 0) continue;
    reader.warning(
      parent.children[0].routesPath,
      `no sink would take the records from ${parent.role} "${parent.name}" that match only ${either(missing)}; they are counted as unrouted`,
    );
  }
}

function checkHoldTime(reader: Reader, source: DraftSource, sink: DraftNode, above: readonly DraftNode[]): void {
  const limit = listening(source)?.timeoutMs ?? Number.POSITIVE_INFINITY;
  const holders = above.filter(({ traits }) => traits.holdMs);
  const sum = holders.reduce((total, { traits }) => total + (traits.holdMs ?? 0), 0);
  if (sum < limit) return;
  const stages = holders.map(({ name, traits }) => `"${name}" (${formatDuration(traits.holdMs ?? 0)})`);
  reader.error(
    holders[holders.length - 1].path,
    `on the way to sink "${sink.name}", events are held for ${formatDuration(sum)} by ${either(stages, 'and')}, which reaches the ` +
      `delivery_timeout of source "${source.name}" (${formatDuration(limit)}); hold them for less, or raise delivery_timeout`,
  );
}

function checkBelowBatch(reader: Reader, stream: DraftStream, node: DraftNode, above: readonly DraftNode[]): void {
  const batches = above.filter(({ type }) => type && 'kind' in type && type.kind === 'gather');
  if (batches.length === 0) return;
  const gone = `request is not available below the batch stage "${batches[0].name}", which merges many requests`;
  for (const path of [...readsRequest(node.spec, node.specPath), ...readsRequest(node.when, [...node.path, 'when'])]) {
    reader.error(reader.written(path), `${gone}; move "${node.name}" above it`);
  }
  if (node.traits.needsRequest) reader.error(node.path, `${gone}; move "${node.name}" above it`);
  for (const [route, condition] of stream.conditions) {
    const evaluated = node.routes?.includes(route) || node.routes?.includes(DEFAULT_ROUTE);
    if (evaluated && readsRequest(condition, []).length > 0)
      reader.error(node.routesPath, `route "${route}" reads request, and ${gone}`);
  }
  const sharing = batches.find(
    ({ type, spec }) => type && 'isolates' in type && spec !== undefined && !type.isolates(spec),
  );
  if (node.traits.rejects && sharing) {
    reader.warning(
      node.path,
      `${node.traits.rejects} can reject a whole batch of "${sharing.name}" for one caller's data; check above the batch, or set on_reject: isolate`,
    );
  }
}

/** The paths of the expressions in a parsed spec that read `request`. */
function readsRequest(value: unknown, path: Path, seen = new Set<unknown>()): Path[] {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || seen.has(value)) return [];
  seen.add(value);
  if (value instanceof Expression) return value.variables.has('request') ? [path] : [];
  return Object.entries(value).flatMap(([key, item]) =>
    readsRequest(item, [...path, Array.isArray(value) ? Number(key) : key], seen),
  );
}
