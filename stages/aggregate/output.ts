/** Writes the points of an interval as OTLP. */
import { MIB } from '../../src/component/budget.ts';
import { writeSet } from '../../src/otlp/attribute-set.ts';
import { Payload } from '../../src/otlp/payload.ts';
import type { Histogram } from '../../src/otlp/points/histogram.ts';
import { Sum } from '../../src/otlp/points/numbers.ts';
import type { Value } from '../../src/otlp/points/value.ts';
import { type Field, fieldNumber, type MessageType, Metric as MetricMessage } from '../../src/otlp/schema.ts';
import { keepShapes } from '../../src/otlp/shapes.ts';
import { FIXED64, VARINT } from '../../src/otlp/wire.ts';
import { Writer } from '../../src/otlp/writer.ts';
import type { Kind, Metric, Origin } from './series.ts';
import type { Point } from './table.ts';

/** A payload takes no more points once it is this large. */
const FULL_BYTES = MIB;

const RESOURCE_METRICS = 1;
const SCOPE_METRICS = 2;
const METRICS = 2;
const DATA = { points: 1, temporality: 2, monotonic: 3 };
const POINT = { start: 2, time: 3 };

const DELTA = 1;
const CUMULATIVE = 2;

const nanoseconds = (ms: number): bigint => BigInt(Math.round(ms)) * 1_000_000n;

/** One `Metric` message that is made of a metric's points. */
interface Form {
  readonly head: Uint8Array;
  readonly kind: Kind;
  readonly monotonic: boolean;
  of(value: Value): Value;
}

const countOf = (value: Value): Value => new Sum(BigInt((value as Histogram).count));
const itself = (value: Value): Value => value;

function formsOf({ head, countHead, kind, monotonic }: Metric): Form[] {
  const forms: Form[] = [
    { head: countHead, kind: 'sum', monotonic: true, of: countOf },
    { head, kind, monotonic, of: itself },
  ];
  return forms.filter((form) => form.head.length > 0);
}

function grouped<Key>(points: readonly Point[], keyOf: (point: Point) => Key): Map<Key, Point[]> {
  const groups = new Map<Key, Point[]>();
  for (const point of points) {
    const group = groups.get(keyOf(point));
    if (group) group.push(point);
    else groups.set(keyOf(point), [point]);
  }
  return groups;
}

/** `attributes` is the number of their field. */
function writePoint(out: Writer, { series, value, start, time }: Point, of: Form['of'], attributes: number): void {
  const mark = out.begin(DATA.points, series.attributes.length + 32);
  out.tag(POINT.start, FIXED64).fixed64(nanoseconds(start)).tag(POINT.time, FIXED64).fixed64(nanoseconds(time));
  of(value).write(out);
  writeSet(out, attributes, series.attributes);
  out.end(mark);
}

class Output {
  readonly payloads: Payload[] = [];
  private readonly out = new Writer();
  private count = 0;
  private open: { readonly origin: Origin; readonly marks: readonly number[] } | undefined;

  constructor(private readonly temporality: number) {}

  add(origin: Origin, { head, kind, monotonic, of }: Form, points: readonly Point[]): void {
    const { out } = this;
    const data = MetricMessage.byName.get(kind) as Field;
    const pointType = data.message?.fields[0].message as MessageType;
    const attributes = fieldNumber(pointType, 'attributes');
    for (let next = 0; next < points.length; ) {
      this.enter(origin);
      const metricMark = out.begin(METRICS);
      const dataMark = out.raw(head).begin(data.number);
      do {
        writePoint(out, points[next++], of, attributes);
        this.count++;
      } while (next < points.length && out.length < FULL_BYTES);
      if (kind !== 'gauge') out.tag(DATA.temporality, VARINT).varint(this.temporality);
      if (monotonic) out.tag(DATA.monotonic, VARINT).varint(1);
      out.end(dataMark).end(metricMark);
      if (out.length >= FULL_BYTES) this.finish();
    }
  }

  private enter(origin: Origin): void {
    if (this.open?.origin === origin) return;
    const { out } = this;
    this.leave();
    const resourceMark = out.begin(RESOURCE_METRICS);
    const scopeMark = out.raw(origin.resource).begin(SCOPE_METRICS);
    out.raw(origin.scope);
    this.open = { origin, marks: [scopeMark, resourceMark] };
  }

  private leave(): void {
    for (const mark of this.open?.marks ?? []) this.out.end(mark);
    this.open = undefined;
  }

  finish(): Payload[] {
    this.leave();
    if (this.count > 0) this.payloads.push(Payload.trusted('metrics', this.out.finish().slice(), this.count));
    this.out.length = 0;
    this.count = 0;
    return this.payloads;
  }
}

keepShapes(new Output(DELTA), new Sum(0n));

/** The points of each series keep their order. */
export function payloadsOf(points: readonly Point[], cumulative: boolean): Payload[] {
  const output = new Output(cumulative ? CUMULATIVE : DELTA);
  for (const [origin, ofOrigin] of grouped(points, ({ series }) => series.origin)) {
    for (const [metric, ofMetric] of grouped(ofOrigin, ({ series }) => series.metric))
      for (const form of formsOf(metric)) output.add(origin, form, ofMetric);
  }
  return output.finish();
}
