/** Cloudflare's limits on a Worker of the paid plan. Nothing enforces them locally. */
import { formatDuration } from '../../component/fields.ts';
import { isObject } from '../../topology/problem.ts';
import { listeningOf, type Node, type Topology, titleOf } from '../../topology/topology.ts';

/** Secrets and plain variables together. */
const MAX_VARIABLES = 128;
const MAX_VARIABLE_BYTES = 5 * 1024;

/** How long a Worker may go on once its client has been answered, or has gone. */
const AFTER_REQUEST_MS = 30_000;

/** A sentence for each limit that the variables pass. `others` are those whose values are not known here. */
export function variablesPastLimits(env: Readonly<Record<string, unknown>>, others: readonly string[]): string[] {
  const problems = Object.entries(env).flatMap(([name, value]) => {
    const bytes = Buffer.byteLength(typeof value === 'string' ? value : JSON.stringify(value));
    if (bytes <= MAX_VARIABLE_BYTES) return [];
    return `the variable ${name} has ${bytes} bytes, and Cloudflare allows ${MAX_VARIABLE_BYTES}; cut it into several, and write their references side by side`;
  });
  const { size } = new Set([...Object.keys(env), ...others]);
  if (size <= MAX_VARIABLES) return problems;
  return [
    ...problems,
    `the Worker would have ${size} variables and secrets, and Cloudflare allows ${MAX_VARIABLES}; write what is no secret into the topology, delete unused secrets, or divide the sources among several Workers`,
  ];
}

/** The sinks that the Worker itself goes on sending to after it has answered. An object has no such limit. */
const unawaited = (nodes: readonly Node[]): Node[] =>
  nodes.flatMap((node) => {
    if (node.role === 'sink') return node.required ? [] : node;
    return node.type.kind === 'resident' ? [] : unawaited(node.children);
  });

/** A sentence for each delivery that Cloudflare may end before its source's `delivery_timeout` does. */
export function cutShort({ sources, streams }: Topology): string[] {
  const limit = formatDuration(AFTER_REQUEST_MS);
  return sources.flatMap((source) => {
    const timeoutMs = listeningOf(source)?.timeoutMs ?? 0;
    if (timeoutMs <= AFTER_REQUEST_MS) return [];
    const outlives = isObject(source.spec) && source.spec.on_disconnect === 'deliver';
    const fed = streams.filter(({ sources, order }) => !order && sources.includes(source.name));
    return [
      ...(outlives ? [`on_disconnect: deliver ends ${limit} after the client has gone`] : []),
      ...unawaited(fed.flatMap(({ children }) => children)).map(
        (sink) => `${titleOf(sink)}, which is not required, is stopped ${limit} after the answer`,
      ),
    ].map(
      (what) =>
        `${titleOf(source)} has a delivery_timeout of ${formatDuration(timeoutMs)}, but on Cloudflare ${what}, and what is then unsent is lost uncounted; set it to ${limit} or less`,
    );
  });
}
