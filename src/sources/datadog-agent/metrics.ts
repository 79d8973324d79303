/** What series and sketches have in common, and what a series becomes whichever way it was encoded. */
import { METRIC_METADATA, ORIGIN } from '../../datadog/fields.ts';
import { DELTA, HOST, METADATA, RESOURCE_PREFIX, SERIES_TYPES } from '../../datadog/names.ts';
import type { Message } from './message.ts';
import { type Attributes, listOf, type Output, setText, Unreadable } from './output.ts';
import { append, placeTags } from './tags.ts';

export interface Identity {
  readonly name: string;
  readonly tags: readonly string[];
  readonly resources: readonly (readonly [type: string, name: string])[];
}

export interface Series extends Identity {
  /** `count`, `rate` or `gauge`. Anything else is a gauge. */
  readonly type: string;
  /** In seconds. */
  readonly interval: number;
  readonly unit: string;
  readonly sourceType: string;
  readonly origin: Attributes;
}

/** Enters the metric's resource, and gives the attributes of its points. */
export function enterMetric(output: Output, { name, tags, resources }: Identity): Attributes {
  if (name === '') throw new Unreadable('a metric has no name');
  const resource: Attributes = new Map();
  const attributes: Attributes = new Map();
  for (const [type, text] of resources) {
    if (type === 'host' && !resource.has(HOST)) setText(resource, HOST, text);
    else if (text !== '') append(attributes, RESOURCE_PREFIX + type, text);
  }
  placeTags(tags, resource, attributes);
  let key = '';
  for (const [name, { string_value: text = '' }] of resource) key += `${name} ${text.length} ${text}`;
  output.enter(key, () => resource);
  return attributes;
}

/** Which Datadog product and integration a metric comes from. `code` reads one part of that. */
export function originOf(code: (name: string, field: number) => number): Attributes {
  const origin: Attributes = new Map();
  for (const [name, field] of Object.entries(ORIGIN)) {
    const value = code(name, field);
    if (value !== 0) origin.set(METADATA.originPrefix + name, { int_value: BigInt(value) });
  }
  return origin;
}

export function readOrigin(metadata: Message): Attributes {
  const origin = metadata.message(METRIC_METADATA.origin);
  return originOf((_, field) => origin.uint32(field));
}

/** The last whole second that fits OTLP's 64 bits of nanoseconds. */
const MAX_SECONDS = 18_446_744_073;

export function nanosOf(seconds: number): bigint {
  if (!(seconds >= 0 && seconds < MAX_SECONDS)) throw new Unreadable('a timestamp is not in seconds since 1970');
  return BigInt(Math.floor(seconds)) * 1_000_000_000n + BigInt(Math.round((seconds % 1) * 1000) * 1e6);
}

/**
 * A count is a delta sum. So is a rate, times its interval, which gives back the count that the Agent divided.
 * `fill` throws no `Unreadable`, but `add` may.
 */
export function addSeries(
  output: Output,
  series: Series,
  fill: (add: (seconds: number, value: number) => void) => void,
): void {
  const { name, type, interval, unit, origin: metadata } = series;
  if (!(interval >= 0 && interval < MAX_SECONDS)) throw new Unreadable('an interval is not a number of seconds');
  const attributes = enterMetric(output, series);
  if (!SERIES_TYPES.includes(type)) output.findings.warn('a series of an unknown type was taken for a gauge');
  const factor = type === 'rate' && interval > 0 ? interval : undefined;
  const summed = type === 'count' || factor !== undefined;
  if (type === 'rate') setText(metadata, METADATA.type, type);
  if (interval > 0) metadata.set(METADATA.interval, { int_value: BigInt(interval) });
  setText(metadata, METADATA.sourceType, series.sourceType);
  const head = { name, unit, metadata: listOf(metadata) };
  output.addMetric(head, summed ? 'sum' : 'gauge', { aggregation_temporality: DELTA }, (add) =>
    fill((seconds, value) =>
      add(
        {
          time_unix_nano: nanosOf(seconds),
          start_time_unix_nano: summed && interval > 0 ? nanosOf(Math.max(0, seconds - interval)) : undefined,
          as_double: value * (factor ?? 1),
        },
        attributes,
      ),
    ),
  );
}
