/** The formats that another tool lays out. Identifiers are made up, so a user's text appears only in labels. */
import type { Graph } from '../../topology/graph.ts';
import { edgeLabel, isDashed, nodeLabel } from './labels.ts';

const identifiers = ({ nodes }: Graph): Map<string, string> => new Map(nodes.map(({ id }, i) => [id, `n${i}`]));

const BRACKETS = { source: ['([', '])'], stream: ['{{', '}}'], stage: ['[', ']'], sink: ['[(', ')]'] } as const;

/** Mermaid reads HTML, Markdown, its own entities and directives inside a label. */
const forMermaid = (lines: readonly string[]): string =>
  `"${lines.map((line) => line.replace(/[&<>"`#%\\|$*]|(?<![a-z\d])_/gi, (found) => `#${found.charCodeAt(0)};`)).join('<br>')}"`;

export function mermaid(graph: Graph): string[] {
  const ids = identifiers(graph);
  const boxes = graph.nodes.flatMap((node) => {
    const [open, close] = BRACKETS[node.role];
    const id = ids.get(node.id);
    return [
      `${id}${open}${forMermaid(nodeLabel(node))}${close}`,
      ...(isDashed(node) ? [`style ${id} stroke-dasharray: 4 4`] : []),
    ];
  });
  const arrows = graph.edges.map((edge) => {
    const label = edgeLabel(edge);
    return `${ids.get(edge.from)} -->${label.length > 0 ? `|${forMermaid(label)}|` : ''} ${ids.get(edge.to)}`;
  });
  return ['flowchart LR', ...[...boxes, ...arrows].map((line) => `  ${line}`)];
}

const SHAPES = { source: 'oval', stream: 'hexagon', stage: 'box', sink: 'cylinder' } as const;

/** Graphviz reads entities in a plain label too. */
const forDot = (lines: readonly string[]): string =>
  `"${lines.map((line) => line.replace(/["\\]/g, '\\$&').replace(/&(?=[\w#])/g, '&amp;')).join('\\n')}"`;

export function dot(graph: Graph): string[] {
  const ids = identifiers(graph);
  const boxes = graph.nodes.map((node) => {
    const style = isDashed(node) ? ', style=dashed' : '';
    return `${ids.get(node.id)} [label=${forDot(nodeLabel(node))}, shape=${SHAPES[node.role]}${style}]`;
  });
  const arrows = graph.edges.map(
    (edge) => `${ids.get(edge.from)} -> ${ids.get(edge.to)} [label=${forDot(edgeLabel(edge))}]`,
  );
  return ['digraph weir {', ...['rankdir=LR', ...boxes, ...arrows].map((line) => `  ${line};`), '}'];
}
