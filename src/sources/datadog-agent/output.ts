import { type Decoded, Findings } from '../../otlp/decoded.ts';
import { MAX_RECORDS, TooLarge, tooManyRecords } from '../../otlp/limits.ts';
import type { AnyValue, KeyValue } from '../../otlp/model.ts';
import { encode } from '../../otlp/objects.ts';
import { Payload } from '../../otlp/payload.ts';
import {
  AnyValue as AnyValueType,
  type Field,
  type MessageType,
  Metric,
  ROOT,
  type Signal,
} from '../../otlp/schema.ts';
import { Writer } from '../../otlp/writer.ts';

/** A map, so that no key occurs twice. */
export type Attributes = Map<string, AnyValue>;

export const listOf = (attributes: Attributes): KeyValue[] =>
  Array.from(attributes, ([key, value]) => ({ key, value }));

/** Datadog's formats do not tell an empty string from a missing one. */
export function setText(attributes: Attributes, key: string, text: string): void {
  if (text !== '') attributes.set(key, { string_value: text });
}

/** A value that cannot be read. It costs the record that it is in, or outside a record the request. */
export class Unreadable {
  constructor(readonly why: string) {}
}

/** One record at a time is held as objects, and this bounds it. */
export const MAX_VALUES = 65_536;

/** Series, chunks and the like count too, so that a body of empty ones ends early. */
const MAX_PARTS = 4 * MAX_RECORDS;

/** In each of OTLP's containers, field 1 describes it and field 2 holds what is inside. */
const inside = (field: Field, number: 1 | 2): Field => (field.message as MessageType).byNumber[number] as Field;

const KEY = 1;
const VALUE = 2;
const STRING_VALUE = 1;
const TYPICAL_BYTES = 200;

type AddPoint = (point: object, attributes: Attributes) => void;

/** The OTLP that one request becomes, written record by record and kept within the limits. */
export class Output {
  readonly findings = new Findings();
  private readonly out: Writer;
  private readonly resources: Field;
  private readonly scopes: Field;
  private readonly marks: number[] = [];
  private resourceKey: string | undefined;
  private records = 0;
  private parts = 0;
  private values = 0;

  constructor(
    private readonly signal: Signal,
    expectedBytes: number,
  ) {
    this.out = new Writer(expectedBytes);
    this.resources = ROOT[signal].fields[0];
    this.scopes = inside(this.resources, 2);
  }

  /** Runs `read`. If that finds something unreadable, `count()` records are left out and the request goes on. */
  attempt(read: () => void, count: () => number = () => 1): void {
    this.countPart();
    try {
      read();
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.leaveOut(error.why, Math.max(1, count()));
    }
  }

  leaveOut(why: string, count: number): void {
    this.findings.leftOut(() => why, count);
    this.countRecords(0);
  }

  countPart(): void {
    this.values = 0;
    if (++this.parts > MAX_PARTS) throw new TooLarge(`more than ${MAX_PARTS} series, points, chunks or spans`);
  }

  countValue(): void {
    if (++this.values > MAX_VALUES) throw new Unreadable(`it holds more than ${MAX_VALUES} tags or values`);
  }

  private countRecords(count: number): void {
    this.records += count;
    if (this.records + this.findings.unreadable > MAX_RECORDS) throw tooManyRecords();
  }

  /** Sets the resource of the records that follow. Neighbours with the same `key` share one. */
  enter(key: string, attributes: () => Attributes): void {
    if (key === this.resourceKey) return;
    const resource = attributes();
    this.close();
    this.resourceKey = key;
    this.marks.push(this.out.begin(this.resources.number));
    this.write(inside(this.resources, 1), {}, resource);
    this.marks.push(this.out.begin(this.scopes.number));
  }

  /** Adds a log record or a span. `addMetric` gives the field of a point. */
  add(record: object, attributes: Attributes, field = inside(this.scopes, 2)): void {
    this.countRecords(1);
    this.write(field, record, attributes);
  }

  /** Attributes are most of the data and nearly all strings, which is worth a shorter way than `encode`. */
  private write(field: Field, fields: object, attributes: Attributes): void {
    const { out } = this;
    const type = field.message as MessageType;
    const { number } = type.byName.get('attributes') as Field;
    const mark = out.begin(field.number, TYPICAL_BYTES);
    encode(out, type, fields);
    for (const [key, value] of attributes) {
      const attributeMark = out.begin(number);
      const valueMark = out.stringField(KEY, key).begin(VALUE);
      if (value.string_value === undefined) encode(out, AnyValueType, value);
      else out.stringField(STRING_VALUE, value.string_value);
      out.end(valueMark).end(attributeMark);
    }
    out.end(mark);
  }

  /** Adds a metric, with the points that `fill` gives. `fill` throws no `Unreadable`. */
  addMetric(head: object, kind: string, data: object, fill: (add: AddPoint) => void): void {
    const { out } = this;
    const kindField = Metric.byName.get(kind) as Field;
    const metricMark = out.begin(inside(this.scopes, 2).number);
    encode(out, Metric, head);
    const dataMark = out.begin(kindField.number);
    fill((point, attributes) => this.add(point, attributes, inside(kindField, 1)));
    encode(out, kindField.message as MessageType, data)
      .end(dataMark)
      .end(metricMark);
  }

  private close(): void {
    while (this.marks.length > 0) this.out.end(this.marks.pop() as number);
  }

  finish(): Decoded {
    this.close();
    return this.findings.with(Payload.trusted(this.signal, this.out.finish(), this.records));
  }
}
