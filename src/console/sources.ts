import type { Graph, GraphNode } from '../topology/graph.ts';

export const sourcesIn = (graph: Graph | undefined): GraphNode[] =>
  graph?.nodes.filter(({ role }) => role === 'source') ?? [];

/** The sources whose records can reach a node. For a source, itself. */
export function sourcesOf(graph: Graph, node: GraphNode): GraphNode[] {
  if (node.role === 'source') return [node];
  const entry = graph.nodes.find(({ role, streamName }) => role === 'stream' && streamName === node.streamName);
  return sourcesIn(graph).filter(({ id }) => graph.edges.some(({ from, to }) => from === id && to === entry?.id));
}
