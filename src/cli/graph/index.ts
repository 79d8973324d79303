import { type Graph, graphOf } from '../../topology/graph.ts';
import { openProject, readTopology } from '../project.ts';
import { say } from '../terminal.ts';
import { loadAllowingUnset, topologyOf } from '../topology.ts';
import { svg } from './svg.ts';
import { dot, mermaid } from './text.ts';

const FORMATS = { mermaid, dot, svg, json: (drawn: Graph): string[] => [JSON.stringify(drawn)] };

export async function graph(named: string | undefined, flags: { format: keyof typeof FORMATS }): Promise<void> {
  const project = await openProject();
  const source = readTopology(named, project);
  const topology = topologyOf(await loadAllowingUnset(source, { ...project, bindings: undefined }), source.file);
  for (const line of FORMATS[flags.format](graphOf(topology))) say(line);
}
