/** Spans from OpenTelemetry, with the tags that Datadog's own OTLP mapping gives them. */

import {
  ENVIRONMENT,
  HOST,
  OLD_ENVIRONMENT,
  SERVICE,
  SPAN_ATTRIBUTE,
  SPAN_KINDS,
  STATUS_ERROR,
  VERSION,
} from '../../datadog/names.ts';
import type { Resource, Scope, Span } from '../../otlp/model.ts';
import { markOfTraceState } from '../../otlp/sampling/carriers.ts';
import { adjustedCount } from '../../otlp/sampling/threshold.ts';
import { hex } from '../plain-json.ts';
import { hostOf } from './host.ts';
import { normalTag } from './normal.ts';
import {
  type DatadogSpan,
  IN_FIELDS,
  isTracerTag,
  type SpanItem,
  Tags,
  type Tracer,
  tracerFields,
  tracerTags,
} from './span.ts';
import { CONTAINER_TAGS, ERROR_TAGS, REASONS, tagNameOf } from './span-keys.ts';
import { type Lookup, operationOf, resourceOf, serviceOf, typeOf } from './span-names.ts';
import { textIn, textOf, textsByKey, valueIn } from './tags.ts';

type Texts = ReadonlyMap<string, string>;

/** Says that the trace came by OTLP, and that the sender's own sampler kept all. */
const CHUNK_TAGS: Texts = new Map([['_dd.otlp_sr', '1.00']]);

const CONTAINER_TAG_PREFIX = 'datadog.container.tag.';

export function otlpTracer(resource: Resource): Tracer {
  const shared = textsByKey(resource.attributes.filter((attribute) => !isTracerTag(attribute)));
  const fields = tracerFields(resource);
  fields.set(HOST, hostOf(resource, false));
  fields.set(ENVIRONMENT, normalTag(fields.get(ENVIRONMENT) ?? ''));
  fields.set('container.id', shared.get('container.id') || (shared.get('k8s.pod.uid') ?? ''));
  fields.set('telemetry.sdk.version', `otlp-${fields.get('telemetry.sdk.version')}`);
  const tags = tracerTags(resource);
  const container = containerTags(shared);
  if (container !== '') tags.set('_dd.tags.container', container);
  return { fields, tags, chunkTags: CHUNK_TAGS, span: (item) => spanOf(item, shared) };
}

/** A comma would end a tag, and let the rest of its text pass for another. */
function containerTags(resource: Texts): string {
  const tags: string[] = [];
  for (const [key, text] of resource) {
    const name = key.startsWith(CONTAINER_TAG_PREFIX)
      ? key.slice(CONTAINER_TAG_PREFIX.length)
      : CONTAINER_TAGS.get(key);
    if (name && text) tags.push(`${name}:${text}`.replaceAll(',', '_'));
  }
  return tags.join(',');
}

function firstOf(texts: Texts, keys: readonly string[]): string {
  for (const key of keys) {
    const text = texts.get(key);
    if (text) return text;
  }
  return '';
}

function spanOf({ scope, span }: SpanItem, shared: Texts): DatadogSpan {
  const own = textsByKey(span.attributes);
  const get: Lookup = (...keys) => firstOf(own, keys) || firstOf(shared, keys);
  const kind = SPAN_KINDS[span.kind] ?? '';
  // What is set later wins: the span's attributes over its resource's, and its fields over both.
  const tags = new Tags();
  const isTag = (key: string): boolean => key !== SERVICE && !IN_FIELDS.includes(key);
  for (const [key, text] of shared) if (isTag(key)) tags.text(tagNameOf(key), text);
  for (const { key, value } of scope.attributes) tags.text(key, textOf(value));
  tags.text('env', normalTag(get(ENVIRONMENT, OLD_ENVIRONMENT)));
  tags.text('version', normalTag(get(VERSION)));
  tags.text('db.name', get('db.name', 'db.namespace'));
  tagSampling(tags, span, kind);
  for (const { key, value } of span.attributes) if (isTag(key)) tags.set(tagNameOf(key), value);
  tagFields(tags, span, scope, kind);
  const status = tagHttpStatus(tags, get);
  if (span.status?.code === STATUS_ERROR) tagError(tags, span, status);
  const name = operationOf(kind, get);
  return {
    service: serviceOf(get),
    name,
    resource: resourceOf(kind, get, span.name, name),
    type: typeOf(kind, get),
    tags,
  };
}

function tagSampling({ metrics }: Tags, span: Span, kind: string): void {
  const rate = sampleRateOf(span.trace_state);
  if (rate !== undefined) metrics.set('_sample_rate', rate);
  // The first is where a trace enters a service, and the second where it leaves.
  if (span.parent_span_id.length === 0 || kind === 'server' || kind === 'consumer') metrics.set('_top_level', 1);
  if (kind === 'client' || kind === 'producer') metrics.set('_dd.measured', 1);
}

/** The form from before thresholds: a probability of 2^-p, where 63 is none. */
const POWER_OF_TWO = /(?:^|,)\s*ot=(?:[^,]{0,256};)?p:([1-5]?\d|6[0-2])\s*(?:[;,]|$)/;

function sampleRateOf(traceState: string): number | undefined {
  if (traceState === '') return undefined;
  const { threshold } = markOfTraceState(traceState);
  if (threshold !== undefined) return 1 / adjustedCount(threshold);
  const power = POWER_OF_TWO.exec(traceState)?.[1];
  return power === undefined ? undefined : 2 ** -Number(power);
}

const STATUS_NAMES = ['Unset', 'Ok', 'Error'];

function tagFields(tags: Tags, span: Span, scope: Scope, kind: string): void {
  tags.text(SPAN_ATTRIBUTE.kind, kind || 'unspecified');
  tags.text('otel.trace_id', hex(span.trace_id));
  tags.traceIdHigh(span.trace_id);
  tags.text('w3c.tracestate', span.trace_state);
  for (const prefix of ['otel.scope', 'otel.library']) {
    tags.text(`${prefix}.name`, scope.name);
    tags.text(`${prefix}.version`, scope.version);
  }
  tags.text('otel.status_code', STATUS_NAMES[span.status?.code ?? 0]);
  tags.text('otel.status_description', span.status?.message);
  if (span.events.some(({ name }) => name === 'exception')) tags.text('_dd.span_events.has_exception', 'true');
}

const HTTP_STATUS = 'http.status_code';

/** Datadog reads the status as text in some places and as a number in others. Gives the text. */
function tagHttpStatus({ meta, metrics }: Tags, get: Lookup): string {
  const code = Number.parseInt(get(HTTP_STATUS, 'http.response.status_code'), 10);
  if (!Number.isSafeInteger(code)) return '';
  metrics.set(HTTP_STATUS, code);
  meta.set(HTTP_STATUS, String(code));
  return String(code);
}

/** The last exception describes the error. Without one the status does, or else the HTTP status. */
function tagError(tags: Tags, { events, status, attributes }: Span, httpStatus: string): void {
  const message = status?.message || `${httpStatus} ${REASONS.get(httpStatus) ?? ''}`.trim();
  if (!valueIn(attributes, 'error.msg')) tags.text('error.msg', message);
  if (!valueIn(attributes, SPAN_ATTRIBUTE.errorMessage)) tags.text(SPAN_ATTRIBUTE.errorMessage, status?.message);
  for (const event of events) {
    if (event.name.toLowerCase() !== 'exception') continue;
    for (const [key, tag] of ERROR_TAGS) tags.text(tag, textIn(event.attributes, key));
  }
}
