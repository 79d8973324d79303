import { idOf } from '../topology/topology.ts';
import type { Counter } from './meters.ts';

/** One node's records: in + made = out + dropped + failed. */
export interface Counts {
  in: number;
  made: number;
  out: number;
  failed: number;
  /** By reason. */
  readonly dropped: Record<string, number>;
  /** What removed no record, such as a body that did not parse. */
  readonly notes: Record<string, number>;
}

export const noCounts = (): Counts => ({ in: 0, made: 0, out: 0, failed: 0, dropped: {}, notes: {} });

/** By the node's id. */
export function countsByNode(counters: readonly Counter[]): Map<string, Counts> {
  const byNode = new Map<string, Counts>();
  for (const { name, labels, value } of counters) {
    if (labels.node === undefined) continue;
    const id = idOf(labels.stream, labels.node);
    const counts = byNode.get(id) ?? noCounts();
    byNode.set(id, counts);
    const total = /^weir_records_(in|made|out|failed)_total$/.exec(name)?.[1];
    if (total) counts[total as 'in' | 'made' | 'out' | 'failed'] = value;
    else if (labels.reason) counts.dropped[labels.reason] = value;
    else if (labels.note) counts.notes[labels.note] = value;
  }
  return byNode;
}
