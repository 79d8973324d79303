import type { TopologyFile } from '../topology/file.ts';
import { type Loaded, type LoadOptions, load } from '../topology/load.ts';
import type { Topology } from '../topology/topology.ts';
import { CommandError, showProblems } from './terminal.ts';

/** For commands that connect nowhere: the secrets may be set only where the topology is deployed. */
export const loadAllowingUnset = ({ text, file }: TopologyFile, options: Omit<LoadOptions, 'file'>): Promise<Loaded> =>
  load(text, { ...options, file, allowUnset: true });

/** Shows the errors of a topology that has any, and ends the command. */
export function topologyOf({ topology, problems }: Loaded, file: string): Topology {
  if (topology) return topology;
  showProblems(problems.filter(({ severity }) => severity === 'error'));
  throw new CommandError(`${file} has errors`);
}
