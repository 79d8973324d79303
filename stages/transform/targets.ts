/** What a step names, such as `attributes.http.route` or `severity_text`, and how that is read and written. */
import { Buffer } from 'node:buffer';
import { fail } from '../../src/cel/error.ts';
import { nanosOf, parseTimestamp } from '../../src/cel/time.ts';
import { type Draft, scalarOf, type Value } from '../../src/otlp/edit/draft.ts';
import { misfit } from '../../src/otlp/edit/lossless.ts';
import type { Part } from '../../src/otlp/edit/records.ts';
import type { AnyValue, Span } from '../../src/otlp/model.ts';
import * as schema from '../../src/otlp/schema.ts';

export interface Place {
  /** The same however the user spelled it. */
  readonly name: string;
  readonly part: Part;
  /** The CEL type of what `read` gives, where that is known. */
  readonly reads?: string;
  /** The CEL types that it can hold. Missing where it can hold any. */
  readonly types?: readonly string[];
  /** Nothing for a missing key, or a field that is unset. */
  read(draft: Draft): Value | undefined;
  /** Throws `ExpressionError`, having changed nothing, for a value that does not fit. */
  write(draft: Draft, value: Value): void;
  clear(draft: Draft): void;
}

/** Missing for a signal that has no such thing. */
export type BySignal<T> = Partial<Record<schema.Signal, T>>;

const everywhere = <T>(one: T): BySignal<T> => ({ logs: one, metrics: one, traces: one });

export const LISTS: ReadonlyMap<string, BySignal<Part>> = new Map<string, BySignal<Part>>([
  ['attributes', everywhere('record')],
  ['resource.attributes', everywhere('resource')],
  ['scope.attributes', everywhere('scope')],
  ['record.attributes', { logs: 'record' }],
  ['span.attributes', { traces: 'record' }],
  ['datapoint.attributes', { metrics: 'record' }],
  ['metric.metadata', { metrics: 'metric' }],
]);

const attribute = (part: Part, key: string): Place => ({
  name: `${part}.attributes.${key}`,
  part,
  read: (draft) => draft.getAttribute(key),
  write: (draft, value) => draft.setAttribute(key, value),
  clear: (draft) => draft.deleteAttribute(key),
});

const body: Place = {
  name: 'body',
  part: 'record',
  read: (draft) => draft.get('body'),
  write: (draft, value) => draft.set('body', value),
  clear: (draft) => draft.set('body', undefined),
};

function typesOf(field: schema.Field): string[] {
  if (field.idLength > 0) return ['bytes', 'string'];
  if (field.kind === 'string') return ['string'];
  return field.name.endsWith('_unix_nano') ? ['timestamp', 'int', 'uint', 'string'] : ['int', 'uint'];
}

const nounFor = (value: AnyValue): string => Object.keys(value)[0]?.replace('_', ' ') ?? 'value';

/** Ids may be hexadecimal text, and times RFC 3339 text, because that is how a parsed body has them. */
function convert(field: schema.Field, { string_value: text, int_value: int, bytes_value: bytes }: AnyValue): unknown {
  if (field.kind === 'string') return text;
  if (field.idLength > 0) {
    return text !== undefined && /^(?:[\da-f]{2}){0,32}$/i.test(text) ? Buffer.from(text, 'hex') : bytes;
  }
  if (field.kind !== 'fixed64') return int === undefined ? undefined : Number(int);
  return text === undefined ? int : nanosOf(parseTimestamp(text));
}

function asValue(held: unknown): Value | undefined {
  if (held instanceof Uint8Array)
    return held.length > 0 ? { string_value: Buffer.from(held).toString('hex') } : undefined;
  if (!held) return undefined;
  return typeof held === 'string' ? { string_value: held } : { int_value: BigInt.asIntN(64, BigInt(held as number)) };
}

function scalar(
  part: Part,
  field: schema.Field,
  get = (draft: Draft): unknown => draft.get(field.name),
  set = (draft: Draft, held: unknown): void => draft.set(field.name, held),
): Place {
  return {
    name: part === 'scope' ? `scope.${field.name}` : field.name,
    part,
    reads: field.kind === 'string' || field.idLength > 0 ? 'string' : 'int',
    types: typesOf(field),
    read: (draft) => asValue(get(draft)),
    write(draft, value) {
      const given = scalarOf(value);
      const held = convert(field, given);
      if (held === undefined || misfit(field, held)) fail(`${field.name} cannot take this ${nounFor(given)}`);
      set(draft, held);
    },
    clear: (draft) => set(draft, undefined),
  };
}

const status = (field: schema.Field): Place =>
  scalar(
    'record',
    field,
    (span) => span.get<Span['status']>('status')?.[field.name as 'code' | 'message'],
    (span, held) => {
      const old = span.get<Span['status']>('status');
      if (old || held) span.set('status', { ...old, [field.name]: held });
    },
  );

/** Each field under its name in expressions, and all but a scope's also without the variable. */
export const FIELDS = new Map<string, BySignal<Place>>();

function define(signal: schema.Signal, variable: string, name: string, place: Place): void {
  for (const spelling of variable === 'scope' ? [`scope.${name}`] : [name, `${variable}.${name}`]) {
    FIELDS.set(spelling, { ...FIELDS.get(spelling), [signal]: place });
  }
}

function defineScalars(signal: schema.Signal, variable: string, part: Part, type: schema.MessageType): void {
  for (const field of type.fields) {
    if (field.message || field.oneof || field.name.startsWith('dropped_')) continue;
    define(signal, variable, field.name, scalar(part, field));
  }
}

define('logs', 'record', 'body', body);
defineScalars('logs', 'record', 'record', schema.LogRecord);
defineScalars('traces', 'span', 'record', schema.Span);
for (const field of schema.Status.fields) define('traces', 'span', `status.${field.name}`, status(field));
defineScalars('metrics', 'metric', 'metric', schema.Metric);
defineScalars('metrics', 'datapoint', 'record', schema.NumberDataPoint);
for (const signal of schema.SIGNALS) defineScalars(signal, 'scope', 'scope', schema.InstrumentationScope);

export function targetOf(text: string): BySignal<Place> | undefined {
  for (const [list, parts] of LISTS) {
    const key = text.startsWith(`${list}.`) ? text.slice(list.length + 1) : '';
    if (key === '') continue;
    return Object.fromEntries(Object.entries(parts).map(([signal, part]) => [signal, attribute(part, key)]));
  }
  return FIELDS.get(text);
}
