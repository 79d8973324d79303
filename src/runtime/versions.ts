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

export async function digestOf(text: string): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)));
  return Array.from(hash.subarray(0, 12), (byte) => byte.toString(16).padStart(2, '0')).join('');
}
