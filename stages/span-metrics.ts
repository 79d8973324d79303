/** Names, units, attribute values and default buckets are those of the Collector's span metrics connector. */
import * as z from 'zod';
import type { Condition } from '../src/component/condition.ts';
import { duration } from '../src/component/fields.ts';
import type { Reducer } from '../src/component/stage.ts';
import { AttributeFinder } from '../src/otlp/attribute-finder.ts';
import { writeAttribute, writeEntry, writeText } from '../src/otlp/attribute-set.ts';
import type { Cursor } from '../src/otlp/cursor.ts';
import { Hash128 } from '../src/otlp/hash.ts';
import { remembered } from '../src/otlp/objects.ts';
import type { Payload } from '../src/otlp/payload.ts';
import { type Bounds, boundsOf } from '../src/otlp/points/histogram.ts';
import { Span, Status } from '../src/otlp/schema.ts';
import { SpanOutline } from '../src/otlp/span-outline.ts';
import { viewOf } from '../src/otlp/view.ts';
import { Writer } from '../src/otlp/writer.ts';
import { Dimensions } from './aggregate/dimensions.ts';
import { attributeKeys, bucketList, resourceKeys, seriesFields } from './aggregate/fields.ts';
import { Origins, RESOURCE_ATTRIBUTES } from './aggregate/origins.ts';
import { type Family, familyOf, headOf, MAX_ATTRIBUTE_BYTES, metricOf, type Origin } from './aggregate/series.ts';
import { seriesStage } from './aggregate/stage.ts';
import { Summarizer } from './aggregate/summarizer.ts';
import { Weights } from './aggregate/weights.ts';

const SERVICE = 'service.name';
const [NAME, KIND, STATUS] = ['span.name', 'span.kind', 'status.code'];

const BUCKETS = '2ms 4ms 6ms 8ms 10ms 50ms 100ms 200ms 400ms 800ms 1s 1400ms 2s 5s 10s 15s'.split(' ');

const spec = z.strictObject({
  dimensions: attributeKeys
    .refine(
      (keys) => !keys.some((key) => [NAME, KIND, STATUS].includes(key)),
      `every series has ${NAME}, ${KIND} and ${STATUS} already; leave them out`,
    )
    .default([])
    .describe('Further attributes for each series, from the span or else from its resource.'),
  buckets: bucketList(duration).prefault(BUCKETS).describe('The upper bounds of the buckets of the duration.'),
  resource_keys: resourceKeys,
  ...seriesFields,
});

const KINDS = Span.byName.get('kind')?.values as readonly string[];
const STATUSES = Status.byName.get('code')?.values as readonly string[];

const NAME_KEY = viewOf(new TextEncoder().encode(NAME));

const METRIC = metricOf(
  { name: 'traces.span.metrics.duration', unit: 'ms' },
  'histogram',
  false,
  undefined,
  headOf({ name: 'traces.span.metrics.calls' }),
);

/** One number for the span's kind and status. Values that have no name count as one. */
const classOf = ({ kind, statusCode }: SpanOutline): number =>
  Math.min(kind, KINDS.length) * (STATUSES.length + 1) + Math.min(statusCode, STATUSES.length);

/** What the spans of one origin share. */
interface Service {
  readonly origin: Origin;
  /** Its name as an attribute of the points, where dashboards look for it. */
  readonly entry: Uint8Array;
  /** By `classOf`. */
  readonly families: Family[];
}

function familyIn({ origin, entry, families }: Service, span: SpanOutline, bounds: Bounds): Family {
  const known = families[classOf(span)];
  if (known) return known;
  const out = new Writer(entry.length + 80).raw(entry);
  writeAttribute(out, KIND, { string_value: KINDS[span.kind] ?? '' });
  writeAttribute(out, STATUS, { string_value: STATUSES[span.statusCode] ?? '' });
  families[classOf(span)] = familyOf(METRIC, origin, bounds, out.finish());
  return families[classOf(span)];
}

/** Reads the service of a span's resource. Nothing where that is too large to keep. */
function serviceReader(keys: readonly string[]): (cursor: Cursor) => Service | undefined {
  const origins = new Origins((key) => keys.includes(key));
  const name = new AttributeFinder(keys.filter((key) => key === SERVICE).slice(0, 1));
  let last: Service | undefined;
  return (cursor) => {
    const { bytes, resource } = cursor;
    const origin = origins.made(cursor);
    if (!origin || origin === last?.origin) return origin && last;
    const { starts, ends } = name.find(bytes, resource.headStart, resource.headEnd, RESOURCE_ATTRIBUTES);
    if (ends[0] - starts[0] > MAX_ATTRIBUTE_BYTES) return undefined;
    const entry = new Writer(48);
    if (ends[0] > 0) writeEntry(entry, bytes, starts[0], ends[0]);
    last = { origin, entry: entry.finish(), families: [] };
    return last;
  };
}

function reducer(given: z.output<typeof spec>, when: Condition | undefined): Reducer {
  const { resource_keys } = given;
  const bounds = boundsOf(given.buckets);
  const dimensions = new Dimensions(given.dimensions.filter((key) => key !== SERVICE || !resource_keys.includes(key)));
  const serviceOf = serviceReader(resource_keys);
  const summarizer = new Summarizer(given.shards);
  const weights = new Weights();
  const span = new SpanOutline();
  const hash = new Hash128();
  const overflow = familyOf(METRIC, undefined, bounds);

  function reduce(payload: Payload, matches: ((cursor: Cursor) => boolean) | undefined): void {
    const { bytes } = payload.index;
    const view = viewOf(bytes);
    const serviceAt = remembered((_, cursor) => serviceOf(cursor));
    const describe = (out: Writer): void => {
      writeText(out, NAME_KEY, view, span.nameStart, span.nameEnd);
      dimensions.write(out, bytes, view);
    };

    for (const cursor = payload.cursor(); cursor.next(); ) {
      if (matches && !matches(cursor)) continue;
      const { nameStart, nameEnd } = span.read(cursor);
      const service = nameEnd - nameStart <= MAX_ATTRIBUTE_BYTES ? serviceAt(cursor.resource, cursor) : undefined;
      const family = service ? familyIn(service, span, bounds) : overflow;
      const fits =
        service &&
        dimensions.read(cursor, view, hash.resume(family.hash).add(view, nameStart, nameEnd), span.attributesStart);
      const weight = weights.ofTraceState(bytes, span.traceStateStart, span.traceStateEnd);
      summarizer.observe({ family, hash: fits ? hash : undefined, describe }, span.durationMs(view), weight, 1);
    }
  }

  return (event, call) => {
    const payload = event.find(({ signal }) => signal === 'traces');
    const matches = payload && when?.bind(payload, call.request);
    const summaries = payload && (matches || !when) ? summarizer.summarize(call, () => reduce(payload, matches)) : [];
    return { summaries, passing: [] };
  };
}

export default seriesStage({
  summary: 'Turns spans into request counts and latency histograms, and passes on only those.',
  spec,
  grouping: ({ dimensions, resource_keys }) => [dimensions, resource_keys],
  reducer,
});
