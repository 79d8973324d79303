import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { anyMessage, seeded } from '../../../test/support/arbitrary.ts';
import { anyPayloadExpression, anyRecordExpression, COMMON_WORDS } from '../../../test/support/expressions.ts';
import { encode, payloadOf } from '../../../test/support/oracle.ts';
import { logs } from '../../../test/support/telemetry.ts';
import { decodeProtobuf } from '../../otlp/protobuf.ts';
import { AnyValue, KeyValue, leadsToRecords, ROOT, SIGNALS } from '../../otlp/schema.ts';
import { FieldReader, LENGTH } from '../../otlp/wire.ts';
import { check } from '../check.ts';
import { Frame } from '../frame.ts';
import { general } from '../general.ts';
import { compilePayload, compileRecord, ExpressionError } from '../index.ts';
import { BOOL, STRING, VALUE } from '../results.ts';
import { withTrees } from '../trees.ts';
import { VARIABLES } from '../variables.ts';
import { direct } from './index.ts';

const ANYWHERE = { variables: [...VARIABLES.keys()] };
const REQUEST = { key: 'a' };

/** The general evaluator alone: no closure over the bytes, and nothing remembered. */
function reference(source, wanted) {
  const checked = check(source, ANYWHERE);
  checked.plan.remember = (_, compute) => compute;
  const run = general(checked, () => undefined);
  return (payload, cursor) => {
    const frame = new Frame(checked.plan, payload, REQUEST);
    frame.follow(cursor ?? { bytes: payload.bytes });
    return wanted.convert(run(frame), frame, checked.root.checkedType);
  };
}

/** As another isolate compiles it, from its tree where it has one. */
function handedOver(compile) {
  const trees = new Map();
  withTrees(trees, compile);
  return withTrees(new Map(JSON.parse(JSON.stringify([...trees]))), compile);
}

function outcome(evaluate) {
  try {
    return { value: evaluate() };
  } catch (error) {
    if (error instanceof ExpressionError) return { failure: error.message };
    throw error;
  }
}

const padded = (value) => [(value & 0x7f) | 0x80, ((value >> 7) & 0x7f) | 0x80, value >> 14];
const UNKNOWN_FIELD = [0xa0, 0x06, 0x01];

/** The same message as an unusual encoder writes it: fields backwards, tags and lengths padded, unknown fields. */
function unusual(type, bytes, start = 0, end = bytes.length) {
  const byNumber = new Map();
  for (const reader = new FieldReader(bytes, start, end); reader.next(); ) {
    const { message } = type.byNumber[reader.number];
    const value = message
      ? unusual(message, bytes, reader.start, reader.end)
      : [...bytes.subarray(reader.start, reader.end)];
    const tag = (reader.number << 3) | reader.wireType;
    const written = [
      tag > 0x7f || value.length % 2 === 0 ? padded(tag) : tag,
      reader.wireType === LENGTH ? padded(value.length) : [],
      value,
    ];
    byNumber.set(reader.number, [...(byNumber.get(reader.number) ?? []), ...written.flat()]);
  }
  const unknown = (end - start) % 3 === 0 && !type.fields.some(leadsToRecords) ? UNKNOWN_FIELD : [];
  return [unknown, ...[...byNumber.values()].reverse()].flat();
}

const someAttributes = fc.uniqueArray(
  fc.record({
    key: fc.constantFrom(...COMMON_WORDS),
    value: fc.oneof(
      { weight: 3, arbitrary: fc.record({ string_value: fc.constantFrom(...COMMON_WORDS) }) },
      { weight: 1, arbitrary: anyMessage(AnyValue, 1) },
    ),
  }),
  { minLength: 2, selector: (entry) => entry.key },
);

/** Two of everything that leads to records, with attributes that generated expressions find. */
function crowded(type) {
  const filled = type.fields.filter(
    (field) => field.message === KeyValue || leadsToRecords(field) || ['resource', 'scope'].includes(field.name),
  );
  const of = (field) => {
    if (field.message === KeyValue) return someAttributes;
    return field.repeated ? fc.array(crowded(field.message), { minLength: 2, maxLength: 2 }) : crowded(field.message);
  };
  const plain = { ...type, fields: type.fields.filter((field) => !filled.includes(field)) };
  const always = fc.record(
    Object.fromEntries(filled.filter((field) => !field.oneof).map((field) => [field.name, of(field)])),
  );
  const choices = filled.filter((field) => field.oneof).map((field) => fc.record({ [field.name]: of(field) }));
  return fc
    .tuple(anyMessage(plain), always, ...(choices.length > 0 ? [fc.oneof(...choices)] : []))
    .map((parts) => Object.assign({}, ...parts));
}

function payloadsOf(signal) {
  const sample = (data, numRuns) => fc.sample(fc.noBias(data), { ...seeded(1), numRuns });
  return [...sample(crowded(ROOT[signal]), signal === 'metrics' ? 2 : 4), ...sample(anyMessage(ROOT[signal]), 4)]
    .map((data) => encode(signal, data))
    .map((bytes, i) => (i % 2 === 0 ? bytes : Uint8Array.from(unusual(ROOT[signal], bytes))))
    .map((bytes) => decodeProtobuf(signal, bytes).payload);
}

describe.each(SIGNALS)('on generated %s', (signal) => {
  const payloads = payloadsOf(signal);

  it.each([
    ['bool', BOOL, 80],
    ['string', STRING, 15],
    ['value', VALUE, 10],
  ])(
    'closures give the %s or the failure that the general evaluator gives',
    (type, wanted, runs) => {
      // Several run on one cursor, as routes do, because they share what they find.
      const together = fc.array(anyRecordExpression(signal, type), { minLength: 4, maxLength: 4 });
      const property = fc.property(together, (sources) => {
        const expressions = sources.map((source, i) => {
          const compile = () => compileRecord(source, signal, type);
          return i % 2 === 0 ? compile() : handedOver(compile);
        });
        const slow = sources.map((source) => reference(source, wanted));
        const got = [];
        const want = [];
        for (const payload of payloads) {
          const fast = expressions.map((expression) => expression.bind(payload, REQUEST));
          for (const cursor = payload.cursor(); cursor.next(); ) {
            got.push(fast.map((evaluate) => outcome(() => evaluate(cursor))));
            want.push(slow.map((evaluate) => outcome(() => evaluate(payload, cursor))));
          }
        }
        expect(got).toEqual(want);
      });
      fc.assert(property, seeded(runs));
    },
    120_000,
  );

  it('closures judge a whole payload as the general evaluator does', () => {
    const property = fc.property(anyPayloadExpression(signal), (source) => {
      const expression = compilePayload(source, signal);
      const slow = reference(source, BOOL);
      expect(payloads.map((payload) => outcome(() => expression.test(payload, REQUEST)))).toEqual(
        payloads.map((payload) => outcome(() => slow(payload))),
      );
    });
    fc.assert(property, seeded(60));
  }, 120_000);
});

it.each([
  ['00f067aa0ba902b7', [true, false, false]],
  ['', [false, false, true]],
  ['00F067AA0BA902B7', [false, false, false]],
  ['00f067aa0ba902b70', [false, false, false]],
  ['00f067aa', [false, false, false]],
])("an id's hex() is compared with '%s' as the general evaluator does it", (text, expected) => {
  const ids = ['00f067aa0ba902b7', '00f067aa0ba902b8', ''];
  const payload = payloadOf('logs', logs(ids.map((id) => ({ span_id: Buffer.from(id, 'hex') }))));
  const source = `record.span_id.hex() == '${text}'`;
  const closure = compileRecord(source, 'logs', 'bool').bind(payload, REQUEST);
  const at = (position) => payload.cursor().seek(position);
  expect(ids.map((_, i) => closure(at(i)))).toEqual(expected);
  expect(ids.map((_, i) => reference(source, BOOL)(payload, at(i)))).toEqual(expected);
});

const isDirect = (source) => {
  const { root, plan } = check(source, ANYWHERE);
  return direct(root, plan) !== undefined;
};

it('generates both expressions that compile whole and expressions that do not', () => {
  const whole = fc.sample(anyRecordExpression('traces', 'bool'), { ...seeded(1), numRuns: 100 }).filter(isDirect);
  expect(whole.length).toBeGreaterThan(30);
  expect(whole.length).toBeLessThan(90);
});

it.each([
  'true',
  "record.attributes.exists(a, a.key == 'tier' && a.value.string_value == 'gold')",
  "!record.attributes.exists(a, a.key == 'tier' && a.value.string_value == 'gold')",
  "resource.attributes.exists(a, a.key == 'service.name' && a.value.string_value == 'cart')",
  "attributes.get_attr('tier') in ['gold', 'silver'] || !attributes.has_attr('tier')",
  "record.severity_text == 'WARN' && record.severity_number >= 13",
  "metric.name.startsWith('http.') && has(datapoint.as_int)",
  "['/health', '/ready'].exists(path, attributes.get_attr('url.path').startsWith(path))",
  "span.trace_id.hex() == '4bf92f3577b34da6a3ce929d0e0e4736'",
  'span.status.code == 2 && size(span.events) > 0',
  "record.body.string_value.contains('timeout') ? request.key == 'web' : signal == 'logs'",
  "'logs.' + resource.attributes.get_attr('service.name') + '.' + request.country",
  "logs.resource_logs.all(r, r.resource.attributes.exists(a, a.key == 'service.name'))",
  "metrics.resource_metrics.all(r, r.scope_metrics.all(s, s.metrics.all(m, m.name != '')))",
  'traces.resource_spans.all(r, r.scope_spans.all(s, s.spans.all(span, size(span.trace_id) == 16)))',
  `logs.resource_logs.all(r, r.scope_logs.all(s, s.log_records.all(record,
     record.attributes.exists(a, a.key == 'tenant.id' && a.value.string_value.matches('^[0-9a-f]{8}$')))))`,
])('compiles %s to closures alone', (source) => {
  expect(isDirect(source)).toBe(true);
});
