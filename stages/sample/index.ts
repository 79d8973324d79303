import * as z from 'zod';
import { compileWherePossible } from '../../src/cel/index.ts';
import { expression } from '../../src/component/expressions.ts';
import { recordStage } from '../../src/component/stage.ts';
import type { Draft } from '../../src/otlp/edit/draft.ts';
import { type Edit, editRecords } from '../../src/otlp/edit/records.ts';
import { CARRIERS } from '../../src/otlp/sampling/carriers.ts';
import { keyText, SESSION } from '../../src/otlp/sampling/key.ts';
import {
  lastSevenBytes,
  markForKey,
  NO_MARK,
  raised,
  randomnessOfKey,
  thresholdOf,
} from '../../src/otlp/sampling/threshold.ts';

/** Keys whose hash is remembered within one event. */
const MAX_HASHES = 1024;

const spec = z.strictObject({
  rate: z
    .number()
    .min(0)
    .max(1, 'must be a share from 0 to 1, such as 0.1 for a tenth')
    .describe('The share to keep, from 0 to 1.'),
  key: expression((source) => compileWherePossible(source, 'value'))
    .optional()
    .describe('Records with the same key share one decision; by default `session.id`, else the trace id.'),
  on_missing_key: z
    .enum(['trace_id', 'keep', 'drop'])
    .default('trace_id')
    .describe('What decides for a record whose key is missing or empty.'),
});

function sessionReader(): (edit: Edit) => string {
  let resource: Draft | undefined;
  let shared = '';
  return (edit) => {
    if (edit.read('resource') !== resource) {
      resource = edit.read('resource');
      shared = keyText(resource.getAttribute(SESSION));
    }
    return keyText(edit.record.getAttribute(SESSION)) || shared;
  };
}

function traceIdOf({ record }: Edit): Uint8Array | undefined {
  const id = record.type.byName.has('trace_id') ? record.get<Uint8Array>('trace_id') : undefined;
  return id?.some(Boolean) ? id : undefined;
}

const SESSION_TRAP =
  `decides by ${SESSION} where a span has one and by trace id where not, so it breaks the traces that go from a page ` +
  `or an app to a server; use tail_sample with by: session, or set key: "''" to decide by trace id alone`;

export default recordStage({
  summary: 'Keeps a share of the sessions or traces, whole, and records the rate on what it keeps.',
  spec,
  traits({ rate, key, on_missing_key }) {
    const mixes = !key || (key.traces?.source.includes(SESSION) && on_missing_key === 'trace_id');
    const source = key && Object.values(key)[0]?.source;
    const unit = source === undefined ? 'of sessions or traces' : source === "''" ? 'of traces' : `by ${source}`;
    const keeps = `${Number((rate * 100).toPrecision(6))}% ${unit}`;
    return { keeps, breaksTraces: mixes && rate > 0 && rate < 1 ? SESSION_TRAP : undefined };
  },
  create({ rate, key, on_missing_key }, { when }) {
    const threshold = thresholdOf(rate);
    const fallsBack = !key || on_missing_key === 'trace_id';

    return (payload, matched, call) => {
      if (payload.signal === 'metrics' && !when?.namesSignals) return payload;
      const carrier = threshold > 0n ? CARRIERS[payload.signal] : undefined;
      const evaluate = key?.[payload.signal]?.bind(payload, call.request);
      const sessionOf = sessionReader();
      const hashes = new Map<string, bigint>();

      function keepsKey({ record }: Edit, text: string): boolean {
        const randomness = hashes.get(text) ?? randomnessOfKey(text);
        if (hashes.size === MAX_HASHES) hashes.clear();
        hashes.set(text, randomness);
        if (randomness < threshold) return false;
        carrier?.write(record, markForKey(threshold, carrier.read(record), randomness));
        return true;
      }

      function keepsTrace({ record }: Edit, id: Uint8Array): boolean {
        const earlier = carrier?.read(record) ?? NO_MARK;
        const randomness = earlier.randomness ?? lastSevenBytes(id);
        if (randomness < threshold) return false;
        carrier?.write(record, { threshold: raised(threshold, earlier, randomness), randomness: undefined });
        return true;
      }

      let unsampled = 0;
      let keyless = 0;
      const result = editRecords(payload, matched, (edit) => {
        const text = key ? keyText(evaluate?.(edit.cursor)) : sessionOf(edit);
        const id = text === '' && fallsBack ? traceIdOf(edit) : undefined;
        if (text === '' && !id) {
          keyless++;
          if (on_missing_key === 'drop') edit.remove();
        } else if (!(id ? keepsTrace(edit, id) : keepsKey(edit, text))) {
          unsampled++;
          edit.remove();
        }
      });
      if (unsampled > 0) call.drop('sampled_out', unsampled);
      if (keyless > 0 && on_missing_key === 'drop') call.drop('missing_key', keyless);
      else if (keyless > 0) call.note('missing_key', keyless);
      return result;
    };
  },
});
