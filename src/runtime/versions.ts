import { createHash } from 'node:crypto';
import type { TopologyFile } from '../topology/file.ts';
import type { Topology } from '../topology/topology.ts';

export interface NamedTopology extends TopologyFile {
  /** Of the text. Objects know a version by it. */
  readonly digest: string;
}

/** A version that has been read and checked, and can be built. */
export interface LoadedVersion extends NamedTopology {
  readonly topology: Topology;
}

export const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 24);
