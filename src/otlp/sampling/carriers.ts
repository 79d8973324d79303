/** Where each signal carries its sampling mark. Data points carry none, because it would make them another series. */
import { type Draft, textOf } from '../edit/draft.ts';
import type { Signal } from '../schema.ts';
import { type Mark, NO_MARK, parseMark, randomnessText, thresholdText } from './threshold.ts';

export interface Carrier {
  read(record: Draft): Mark;
  /** A mark without a threshold removes the record's. One without a randomness leaves the record's as it is. */
  write(record: Draft, mark: Mark): void;
}

export const THRESHOLD = 'sampling.threshold';
const RANDOMNESS = 'sampling.randomness';

const logs: Carrier = {
  read: (record) => parseMark(textOf(record.getAttribute(THRESHOLD)), textOf(record.getAttribute(RANDOMNESS))),
  write(record, { threshold, randomness }) {
    if (threshold === undefined) record.deleteAttribute(THRESHOLD);
    else record.setAttribute(THRESHOLD, { string_value: thresholdText(threshold) });
    if (randomness !== undefined) record.setAttribute(RANDOMNESS, { string_value: randomnessText(randomness) });
  },
};

/** W3C Trace Context allows no more entries. */
const MAX_ENTRIES = 32;

function traceState(text: string): { own: string[]; others: string[] } {
  const entries = text.split(',', 2 * MAX_ENTRIES).map((entry) => entry.trim());
  const own = entries.find((entry) => entry.startsWith('ot='))?.slice(3);
  return {
    own: own ? own.split(';', 2 * MAX_ENTRIES) : [],
    others: entries.filter((entry) => entry !== '' && !entry.startsWith('ot=')),
  };
}

export function markOfTraceState(text: string): Mark {
  if (text === '') return NO_MARK;
  const { own } = traceState(text);
  const value = (prefix: string): string | undefined => own.find((pair) => pair.startsWith(prefix))?.slice(3);
  return parseMark(value('th:'), value('rv:'));
}

const traces: Carrier = {
  read: (span) => markOfTraceState(span.get('trace_state')),
  write(span, { threshold, randomness }) {
    const earlier = span.get<string>('trace_state');
    const set: string[] = [];
    if (threshold !== undefined) set.push(`th:${thresholdText(threshold)}`);
    if (randomness !== undefined) set.push(`rv:${randomnessText(randomness)}`);
    if (earlier === '') return span.set('trace_state', `ot=${set.join(';')}`);
    const { own, others } = traceState(earlier);
    const kept = own.filter((pair) => !pair.startsWith('th:') && (randomness === undefined || !pair.startsWith('rv:')));
    span.set('trace_state', [`ot=${[...set, ...kept].join(';')}`, ...others].slice(0, MAX_ENTRIES).join(','));
  },
};

export const CARRIERS: Partial<Record<Signal, Carrier>> = { logs, traces };
