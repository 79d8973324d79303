/** Generated OTLP data that is valid and clean, in the shape that the oracle encodes. */
import fc from 'fast-check';
import {
  AnyValue,
  type Field,
  KeyValue,
  leadsToRecords,
  type MessageType,
  ROOT,
  SIGNALS,
} from '../../src/otlp/schema.ts';

/** Options for `fc.assert`: a fixed seed, unless a longer search sets WEIR_FUZZ_SEED and WEIR_FUZZ_FACTOR. */
export const seeded = (runs: number) => ({
  seed: Number(process.env.WEIR_FUZZ_SEED ?? 4318),
  numRuns: runs * Number(process.env.WEIR_FUZZ_FACTOR ?? 1),
  // Shrinking a large payload can take minutes. Set WEIR_SHRINK to get the smallest failing case all the same.
  endOnFailure: !process.env.WEIR_SHRINK,
});

export const text = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom('', 'a', 'b', 'ERROR', 'service.name', '__proto__', 'naïve 🙂', '\ufeffx') },
  { weight: 2, arbitrary: fc.string({ maxLength: 12 }) },
  { weight: 1, arbitrary: fc.string({ unit: 'binary', maxLength: 8 }) },
  { weight: 1, arbitrary: fc.nat(200).map((length) => 'x'.repeat(length)) },
);

const signed = fc.oneof(fc.bigInt(-3n, 300n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n));
const unsigned = fc.oneof(fc.bigInt(0n, 300n), fc.bigInt(0n, 2n ** 64n - 1n));

function scalar(field: Field) {
  if (field.idLength > 0) return fc.uint8Array({ minLength: field.idLength, maxLength: field.idLength });
  return {
    string: text,
    bytes: fc.uint8Array({ maxLength: 10 }),
    bool: fc.boolean(),
    enum: fc.nat((field.values?.length ?? 1) - 1),
    uint32: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
    fixed32: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
    sint32: fc.integer(),
    int64: signed,
    sfixed64: signed,
    uint64: unsigned,
    fixed64: unsigned,
    double: fc.oneof(
      fc.constantFrom(0, 1, 1.5, Number.NaN, Number.POSITIVE_INFINITY),
      fc.double({ noNaN: true }).map((n) => n + 0),
    ),
  }[field.kind];
}

export function anyMessage(type: MessageType, depth = 0) {
  const below = depth + (type === AnyValue ? 1 : 0);
  const of = (field: Field) => {
    const one = field.message ? anyMessage(field.message, below) : scalar(field);
    if (field.message === KeyValue) return fc.uniqueArray(one, { maxLength: 4, selector: (entry) => entry.key ?? '' });
    return field.repeated ? fc.array(one, { maxLength: 3 }) : one;
  };
  const plain = type.fields.filter((field) => !field.oneof);
  const choices = type.fields.filter((field) => field.oneof && !(type === AnyValue && field.message && below > 2));
  const required = type === KeyValue ? ['key'] : plain.filter(leadsToRecords).map((field) => field.name);
  const fields = fc.record(Object.fromEntries(plain.map((field) => [field.name, of(field)])), {
    requiredKeys: required,
  });
  const choice = fc.oneof(fc.constant({}), ...choices.map((field) => of(field).map((one) => ({ [field.name]: one }))));
  return fc.tuple(fields, choice).map(([a, b]) => ({ ...a, ...b }));
}

/** `{ signal, data }` */
export const anyData = fc.oneof(...SIGNALS.map((signal) => anyMessage(ROOT[signal]).map((data) => ({ signal, data }))));
