/** Reduces data points to summaries, for `aggregate`. */
import type { Condition } from '../../src/component/condition.ts';
import type { Call } from '../../src/component/context.ts';
import { mapPayloads } from '../../src/component/event.ts';
import type { Reducer } from '../../src/component/stage.ts';
import { SetReader } from '../../src/otlp/attribute-set.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import { remembered } from '../../src/otlp/objects.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { Exponential } from '../../src/otlp/points/exponential.ts';
import { type Bounds, Histogram } from '../../src/otlp/points/histogram.ts';
import { Gauge, readAmount, Sum } from '../../src/otlp/points/numbers.ts';
import { keyOf } from '../../src/otlp/points/packing.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import type { Container } from '../../src/otlp/record-index.ts';
import { fieldNumber } from '../../src/otlp/schema.ts';
import { FieldReader, readFixed64, readString, readVarint } from '../../src/otlp/wire.ts';
import { Writer } from '../../src/otlp/writer.ts';
import { Origins, type Surroundings } from './origins.ts';
import { beginSeries, type Family, familyOf, headOf, type Kind, MAX_ATTRIBUTE_BYTES, metricOf } from './series.ts';
import { Summarizer } from './summarizer.ts';

const METRIC = { name: 1, description: 2, unit: 3, metadata: 12 };
const DATA = { temporality: 2, monotonic: 3 };
const POINT = { start: 2, time: 3 };

const DELTA = 1;
const CUMULATIVE = 2;

/** The flag of a point that only says that its series has ended. */
const NO_RECORDED_VALUE = 1;

const MAX_HEAD_BYTES = 8 * 1024;

const UNMERGEABLE =
  'a point without a name, a temporality or a finite value, a counter below zero, or a histogram whose buckets do ' +
  'not match its bounds or its count cannot be merged';

/** What the points of one `Metric` message share. */
interface Stream {
  readonly family: Family;
  /** Where the hashes of its senders begin. Missing for deltas. */
  readonly senders: Hash128 | undefined;
  readonly attributesField: number;
  readonly flagsField: number;
  /** Those of its last histogram. */
  bounds?: Bounds;
}

/** Nothing for a metric whose points cannot be merged. */
function streamOf({ bytes, container: data, type }: Cursor, at: Container, around: Surroundings): Stream | undefined {
  const kind = data.field.name as Kind;
  const own = new FieldReader(bytes);
  const flag = (number: number): number =>
    own.open(bytes, data.start, data.end).find(number) ? readVarint(bytes, own.start) : 0;
  const temporality = kind === 'gauge' ? DELTA : flag(DATA.temporality);
  if (temporality !== DELTA && temporality !== CUMULATIVE) return undefined;

  const naming = { name: '', unit: '' };
  const head = new Writer(64);
  for (own.open(bytes, at.start, at.end); own.next(); ) {
    const { number, start, end } = own;
    if (number === METRIC.name || number === METRIC.unit) {
      if (end - start > MAX_HEAD_BYTES) return undefined;
      naming[number === METRIC.name ? 'name' : 'unit'] = readString(bytes, start, end);
    } else if (number === METRIC.description || number === METRIC.metadata) {
      if (head.length + end - own.tagStart <= MAX_HEAD_BYTES) head.raw(bytes, own.tagStart, end);
    }
  }
  if (naming.name === '') return undefined;
  const monotonic = kind === 'sum' && flag(DATA.monotonic) !== 0;
  const metric = metricOf(naming, kind, monotonic, head.raw(headOf(naming)).finish());
  return {
    family: familyOf(metric, around.origin),
    senders: temporality === CUMULATIVE ? beginSeries(metric, keyOf(around.sender)) : undefined,
    attributesField: fieldNumber(type, 'attributes'),
    flagsField: fieldNumber(type, 'flags'),
    bounds: undefined,
  };
}

function readValue({ bytes, start, end }: Cursor, stream: Stream, time: bigint): Value | undefined {
  const { kind, monotonic } = stream.family.metric;
  if (kind === 'exponential_histogram') return Exponential.read(bytes, start, end);
  if (kind === 'histogram') {
    const histogram = Histogram.read(bytes, start, end, stream.bounds);
    stream.bounds = histogram?.bounds;
    return histogram;
  }
  const amount = readAmount(bytes, start, end);
  if (amount === undefined) return undefined;
  if (kind === 'gauge') return new Gauge(amount, time);
  return Number.isFinite(Number(amount)) && !(monotonic && amount < 0) ? new Sum(amount) : undefined;
}

export function pointReducer(keeps: (key: string) => boolean, shards: number, when: Condition | undefined): Reducer {
  const origins = new Origins(keeps);
  const sets = new SetReader(keeps, MAX_ATTRIBUTE_BYTES);
  const series = new Hash128();
  const sender = new Hash128();
  const startTime = new Writer(8);
  const summarizer = new Summarizer(shards);
  const describe = (out: Writer): void => void out.raw(sets.kept.bytes, 0, sets.kept.length);

  /** Gives why the point is not in the summaries, if it is not. */
  function add(cursor: Cursor, stream: Stream): 'unmergeable' | 'no_value' | undefined {
    const { bytes, start, end } = cursor;
    let startedAt = 0n;
    let time = 0n;
    for (const field = new FieldReader(bytes, start, end); field.next(); ) {
      if (field.number === POINT.start) startedAt = readFixed64(bytes, field.start);
      else if (field.number === POINT.time) time = readFixed64(bytes, field.start);
      else if (field.number === stream.flagsField && readVarint(bytes, field.start) & NO_RECORDED_VALUE)
        return 'no_value';
    }
    const value = readValue(cursor, stream, time);
    if (!value) return 'unmergeable';

    const { family, senders, attributesField } = stream;
    const fits = sets.read(bytes, start, end, attributesField, senders && sender.resume(senders));
    const hash = fits ? series.resume(family.hash).add(sets.kept.view, 0, sets.kept.length) : undefined;
    const target = { family, hash, describe };
    if (senders) {
      startTime.length = 0;
      sender.add(startTime.fixed64(startedAt).view, 0, startTime.length);
      summarizer.addCumulative(target, value, { key: keyOf(sender), startedAt: Number(startedAt / 1_000_000n), time });
    } else summarizer.add(target, value, 1);
    return undefined;
  }

  /** Gives the points that pass as they are. */
  function reduce(payload: Payload, call: Call): Payload {
    const matches = when ? when.bind(payload, call.request) : () => true;
    const read = origins.reader();
    const surroundings = remembered((_, cursor) => read(cursor));
    const streamAt = remembered((at, cursor) => streamOf(cursor, at, surroundings(cursor.scope, cursor)));
    const left = { unmergeable: 0, no_value: 0 };
    const passing = payload.filter((cursor) => {
      if (cursor.container.field.name === 'summary' || !matches?.(cursor)) return true;
      const stream = streamAt(cursor.metric as Container, cursor);
      const reason = stream ? add(cursor, stream) : 'unmergeable';
      if (reason) left[reason]++;
      return false;
    });
    call.drop('merged', left.no_value);
    call.leaveOut('unmergeable', left.unmergeable, UNMERGEABLE);
    return passing;
  }

  return (event, call) => {
    let passing = event;
    const summaries = summarizer.summarize(call, () => {
      passing = mapPayloads(event, (payload) => (payload.signal === 'metrics' ? reduce(payload, call) : payload));
    });
    return { summaries, passing };
  };
}
