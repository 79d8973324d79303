import type { TopologyFile } from '../topology/file.ts';
import type { Topology } from '../topology/topology.ts';
import { Sha256 } from '../util/sha256.ts';

export interface NamedTopology extends TopologyFile {
  /** Of the text. Objects know a version by it. */
  readonly digest: string;
}

export interface WithReading {
  /** What an isolate has made of the text, which makes it quicker to load. See src/topology/reading.ts. */
  readonly reading?: string;
}

/** A version that has been read and checked, and can be built. */
export interface LoadedVersion extends NamedTopology, WithReading {
  readonly topology: Topology;
}

/** The first 96 bits of the SHA-256. Every isolate needs one, and most have no other use for `node:crypto`. */
export function digestOf(text: string): string {
  const bytes = new TextEncoder().encode(text);
  const words = new Sha256().of(bytes, 0, bytes.length).subarray(0, 3);
  return Array.from(words, (word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
}
