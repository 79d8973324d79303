/** OTLP messages as CEL values. A view is a range of the payload's bytes, and decodes a field when it is read. */
import { defaultOf, readRepeated, readScalar } from '../otlp/objects.ts';
import * as schema from '../otlp/schema.ts';
import { FieldReader } from '../otlp/wire.ts';
import { fail } from './error.ts';
import { checkLength, type Frame } from './frame.ts';
import { isUint, uintOf } from './values.ts';

/** A value with a fixed set of fields. cel-js tells its type by its constructor. */
export abstract class Message {
  abstract readonly fieldNames: Iterable<string>;
  abstract get(name: string): unknown;
  abstract has(name: string): boolean;
}

const POINT_TYPES = [
  schema.NumberDataPoint,
  schema.HistogramDataPoint,
  schema.ExponentialHistogramDataPoint,
  schema.SummaryDataPoint,
];
const pointFields = new Map(POINT_TYPES.flatMap((type) => [...type.byName]));

/** The type of `datapoint`: the fields of every kind of point. Their numbers differ from kind to kind. */
export const DataPoint: schema.MessageType = {
  name: 'DataPoint',
  fields: [...pointFields.values()],
  byNumber: [],
  byName: pointFields,
};

const SCALAR_TYPES: Readonly<Record<schema.ScalarKind, string>> = {
  string: 'string',
  bytes: 'bytes',
  bool: 'bool',
  double: 'double',
  enum: 'int',
  sint32: 'int',
  int64: 'int',
  sfixed64: 'int',
  uint32: 'uint',
  fixed32: 'uint',
  uint64: 'uint',
  fixed64: 'uint',
};

export function typeOfField({ message, kind, repeated }: schema.Field): string {
  const one = message?.name ?? SCALAR_TYPES[kind as schema.ScalarKind];
  return repeated ? `list<${one}>` : one;
}

/** From what `readScalar` gives to the CEL value. */
export function scalarValue({ kind }: schema.Field, plain: unknown): unknown {
  const type = SCALAR_TYPES[kind as schema.ScalarKind];
  return type === 'int' ? BigInt(plain as number) : type === 'uint' ? uintOf(plain as bigint) : plain;
}

const DEFAULTS = ['', false, 0n, 0];

export abstract class View extends Message {
  constructor(
    readonly declared: schema.MessageType,
    /** Differs from `declared` for a `DataPoint` alone. */
    readonly type: schema.MessageType,
    readonly frame: Frame,
    readonly start: number,
    readonly end: number,
  ) {
    super();
  }

  get fieldNames(): Iterable<string> {
    return this.declared.byName.keys();
  }

  get(name: string): unknown {
    const { frame } = this;
    const field = this.field(name);
    const reader = this.open(name);
    if (field.repeated) return this.list(field, reader);
    const found = reader.find(field.number);
    if (field.message) return viewOf(field.message, frame, found ? reader.start : 0, found ? reader.end : 0);
    if (found) frame.needs(reader.end - reader.start);
    return scalarValue(field, found ? readScalar(field, frame.bytes, reader.start, reader.end) : defaultOf(field));
  }

  /** A field without presence counts as set when it is not its default, whatever the encoder wrote. */
  has(name: string): boolean {
    const field = this.field(name);
    if (field.presence) return this.open(name).find(field.number);
    const value = this.get(name);
    if (Array.isArray(value) || value instanceof Uint8Array) return value.length > 0;
    return isUint(value) ? value.value !== 0n : !DEFAULTS.some((zero) => Object.is(zero, value));
  }

  private field(name: string): schema.Field {
    return (
      this.type.byName.get(name) ?? this.declared.byName.get(name) ?? fail(`no such field in ${this.declared.name}`)
    );
  }

  private open(name: string): FieldReader {
    this.frame.spendBytes(this.end - this.start);
    return new FieldReader(this.frame.bytes, this.start, this.type.byName.has(name) ? this.end : this.start);
  }

  private list(field: schema.Field, reader: FieldReader): unknown[] {
    const list: unknown[] = [];
    while (reader.find(field.number)) {
      if (field.message) list.push(viewOf(field.message, this.frame, reader.start, reader.end));
      else {
        // Packed numbers are read all at once, so their count is judged from their bytes first.
        if (field.kind !== 'string') checkLength((reader.end - reader.start) / (field.kind === 'uint64' ? 1 : 8));
        readRepeated(field, reader, list);
      }
      checkLength(list.length);
    }
    this.frame.spend(list.length);
    return field.message ? list : list.map((plain) => scalarValue(field, plain));
  }
}

type ViewClass = new (...parts: ConstructorParameters<typeof View>) => View;
const classes = new Map<schema.MessageType, ViewClass>();

export function viewClass(type: schema.MessageType): ViewClass {
  let found = classes.get(type);
  if (!found) {
    found = class extends View {};
    classes.set(type, found);
  }
  return found;
}

export const viewOf = (declared: schema.MessageType, frame: Frame, start: number, end: number, type = declared): View =>
  new (viewClass(declared))(declared, type, frame, start, end);
