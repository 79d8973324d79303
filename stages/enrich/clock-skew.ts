/**
 * OTLP does not say what time the client's clock showed when it sent, and old records are usually just buffered. So
 * only a clock that runs ahead can be told: nothing has happened after the request arrived.
 */
import type { Draft } from '../../src/otlp/edit/draft.ts';
import { type Edit, editRecords } from '../../src/otlp/edit/records.ts';
import type { Payload, Positions } from '../../src/otlp/payload.ts';
import type { Container } from '../../src/otlp/record-index.ts';
import type { Signal } from '../../src/otlp/schema.ts';

const TIMES: Record<Signal, readonly string[]> = {
  logs: ['time_unix_nano', 'observed_time_unix_nano'],
  metrics: ['start_time_unix_nano', 'time_unix_nano'],
  traces: ['start_time_unix_nano', 'end_time_unix_nano'],
};

const TIMED_LISTS = ['events', 'exemplars'];

function latestOf({ record, cursor }: Edit): bigint {
  let latest = 0n;
  for (const name of TIMES[cursor.signal]) {
    const time = record.get<bigint>(name);
    if (time > latest) latest = time;
  }
  return latest;
}

const traceOf = (span: Draft): string => span.get<Uint8Array>('trace_id').join();

/** An unset time stays unset, and so does one that would come to lie before 1970. */
function shift({ record, cursor }: Edit, skew: bigint): void {
  const moved = (time: bigint): bigint => (time > skew ? time - skew : time);
  for (const name of TIMES[cursor.signal]) record.set(name, moved(record.get(name)));
  for (const list of TIMED_LISTS) if (record.type.byName.has(list)) record.adjust(list, 'time_unix_nano', moved);
  if (cursor.signal !== 'metrics') record.setAttribute('weir.clock_skew_ms', { int_value: skew / 1_000_000n });
}

/**
 * Where a resource's newest record is more than `tolerance` after `now`, its records from after `now` move back
 * together, until the newest is at `now`. The other spans of their traces move along. Times are in nanoseconds.
 */
export function correctSkew(
  payload: Payload,
  matched: Positions,
  now: bigint,
  tolerance: bigint,
): { payload: Payload; corrected: number } {
  const ahead = new Map<Container, { skew: bigint; traces: Set<string> }>();
  let skewed = false;
  editRecords(payload, matched, (edit) => {
    const skew = latestOf(edit) - now;
    if (skew <= 0n) return;
    const found = ahead.get(edit.cursor.resource) ?? { skew, traces: new Set() };
    ahead.set(edit.cursor.resource, found);
    if (skew > found.skew) found.skew = skew;
    if (payload.signal === 'traces') found.traces.add(traceOf(edit.record));
    skewed ||= skew > tolerance;
  });
  let corrected = 0;
  if (!skewed) return { payload, corrected };
  const shifted = editRecords(payload, matched, (edit) => {
    const found = ahead.get(edit.cursor.resource);
    if (!found || found.skew <= tolerance) return;
    if (payload.signal === 'traces' ? !found.traces.has(traceOf(edit.record)) : latestOf(edit) <= now) return;
    shift(edit, found.skew);
    corrected++;
  });
  return { payload: shifted, corrected };
}
