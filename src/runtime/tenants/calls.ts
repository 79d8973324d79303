/** What isolates and the control plane tell each other of tenants. */
import type { Tenant } from '../../component/tenant.ts';
import { nodeCrypto } from '../../util/libraries.ts';

/** It is stored, so it never changes. */
export const hashOfKey = (key: string): string => nodeCrypto().createHash('sha256').update(key).digest('hex');

/** The first 32 bits of a hash. Nobody can find a key for one without trying billions. */
export const prefixOf = (hash: string): number => Number.parseInt(hash.slice(0, 8), 16);

export interface StoredTenant extends Tenant {
  /** The hashes of its keys. */
  readonly keys: readonly string[];
  /** Milliseconds since the epoch. */
  readonly updatedAt: number;
}

/** A tenant has been put or removed. The prefixes are those of the keys that it has now. */
export type Change = readonly [revision: number, name: string, prefixes: readonly number[]];

/** Comes with every answer of the control plane. Each change of a tenant has the next revision. */
export interface Changes {
  readonly revision: number;
  /** The last few, with no gap. Whoever is further behind must doubt all that it knows. */
  readonly recent: readonly Change[];
}

/** Some tenants, by name, and the revision at which they were read. */
export interface Page {
  readonly revision: number;
  readonly tenants: readonly StoredTenant[];
}

export interface Question {
  readonly hashes: readonly string[];
  readonly names: readonly string[];
  /** Asks for `Found.prefixes`, should one of the hashes be nobody's. */
  readonly prefixes?: boolean;
}

export interface Found extends Changes {
  readonly tenants: readonly StoredTenant[];
  /** Of all keys, in rising order. With these an isolate refuses wrong keys by itself. */
  readonly prefixes?: readonly number[];
}
