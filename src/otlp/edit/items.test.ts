import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyData, seeded } from '../../../test/support/arbitrary.ts';
import { decode, payloadOf } from '../../../test/support/oracle.ts';
import { everyRecord, recordsOf } from '../../../test/support/record-stage.ts';
import { gauge, log, logs, metrics, plainAttributes, span, traces } from '../../../test/support/telemetry.ts';
import { messagesWithoutUnknown, withUnknownFields } from '../../../test/support/unknown-fields.ts';
import { Malformed } from '../limits.ts';
import { items } from '../objects.ts';
import { decodeProtobuf } from '../protobuf.ts';
import { fromPlain, getAttribute, ItemEditor, setAttribute, toPlain } from './items.ts';

function editAll(payload, change) {
  const editor = new ItemEditor(payload);
  for (const position of everyRecord(payload)) {
    const opened = editor.open(position);
    editor.close(opened, change(opened.item));
  }
  return { payload: editor.finish(), dropped: editor.dropped };
}

const ownOf = (item) => item.record ?? item.span ?? item.datapoint;

test('a function that only reads sees every item, and gets the same payload back', () => {
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const payload = payloadOf(signal, data);
      const seen = [];
      expect(editAll(payload, (item) => void seen.push({ ...item })).payload).toBe(payload);
      expect(seen).toEqual([...items(payload)]);
    }),
    seeded(40),
  );
});

test('defaults that a client spelled out do not count as a change', () => {
  const { payload } = decodeProtobuf('logs', Uint8Array.of(10, 10, 10, 2, 16, 0, 18, 4, 18, 2, 16, 0));
  expect(editAll(payload, (item) => [{ ...item }]).payload).toBe(payload);
});

test('unknown fields survive at every depth, also in copies', () => {
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const plain = payloadOf(signal, data);
      fc.pre(plain.count > 0);
      const { payload } = editAll(withUnknownFields(plain), (item) => {
        ownOf(item).flags = 5;
        if (item.resource.attributes.length > 0) item.resource.dropped_attributes_count = 5;
        if (item.scope.name) item.scope = { ...item.scope, version: 'changed' };
        if (item.metric) Object.assign(item.metric, { unit: 'changed', aggregation_temporality: 1 });
        return [item, { ...item }];
      });
      expect(recordsOf(payload).map(({ record }) => record.flags)).toEqual(Array(plain.count * 2).fill(5));
      expect(messagesWithoutUnknown(payload)).toEqual([]);
    }),
    seeded(30),
  );
});

test('an item can be changed, dropped or replaced, and its neighbours keep their resource', () => {
  const input = payloadOf(
    'logs',
    logs(
      ['move', 'move', 'keep', 'drop', 'double'].map((body) => log(body)),
      { team: 'a' },
    ),
  );
  const { payload, dropped } = editAll(input, (item) => {
    const body = toPlain(item.record.body);
    if (body === 'move') setAttribute(item.resource.attributes, 'team', 'b');
    if (body === 'drop') return null;
    if (body === 'double')
      return [1, 2].map((n) => ({ ...item, record: { ...item.record, body: fromPlain(`#${n}`) } }));
  });
  expect(dropped).toBe(1);
  expect(decode('logs', payload.bytes).resource_logs).toEqual([
    ...logs(
      ['move', 'move'].map((body) => ({ body: fromPlain(body) })),
      { team: 'b' },
    ).resource_logs,
    ...logs(
      ['keep', '#1', '#2'].map((body) => ({ body: fromPlain(body) })),
      { team: 'a' },
    ).resource_logs,
  ]);
});

test('renaming a metric for one data point leaves the other in the old one', () => {
  const { payload } = editAll(payloadOf('metrics', metrics([gauge('old', { n: 1 }, { n: 2 })])), (item) => {
    if (getAttribute(item.datapoint.attributes, 'n') === 2) item.metric.name = 'new';
  });
  expect(recordsOf(payload).map(({ metric }) => metric.name)).toEqual(['old', 'new']);
});

test('writing into an id does not reach the input, even when that is a Buffer', () => {
  const { payload } = decodeProtobuf('traces', Buffer.from(payloadOf('traces', traces([span('a')])).bytes));
  const changed = editAll(payload, (item) => void item.span.trace_id.fill(9)).payload;
  expect([payload, changed].map((one) => recordsOf(one)[0].record.trace_id[0])).toEqual([1, 9]);
});

test('of duplicate keys the last stays, and half a surrogate pair is replaced', () => {
  const { payload } = editAll(payloadOf('logs', logs([log('a', { k: 1 })])), ({ record }) => {
    record.attributes.push({ key: 'k', value: fromPlain('\ud800') });
  });
  expect(plainAttributes(recordsOf(payload)[0].record.attributes)).toEqual({ k: '\ufffd' });
});

const assign = (part, fields) => (item) => void Object.assign(item[part], fields);

test.each([
  [assign('record', { trace_id: new Uint8Array(3) }), 'LogRecord.trace_id must be 16 bytes long, not 3'],
  [assign('record', { trace_id: 'abc' }), 'LogRecord.trace_id must be a Uint8Array, not a string'],
  [assign('record', { body: 'text' }), 'LogRecord.body takes AnyValue objects, not a string'],
  [
    assign('record', { body: { string_value: '', int_value: 1 } }),
    'int_value cannot be set together with string_value',
  ],
  [assign('record', { attributes: { a: 1 } }), 'LogRecord.attributes must be an array, not an Object'],
  [assign('record', { attributes: [null] }), 'LogRecord.attributes takes KeyValue objects, not null'],
  [assign('record', { time_unix_nano: -1n }), 'must be an unsigned 64-bit integer, not -1'],
  [assign('record', { severityText: 'x' }), 'LogRecord has no field "severityText"'],
  [assign('scope', { name: 5 }), 'InstrumentationScope.name must be a string, not 5'],
  [(item) => [{ ...item, resource: undefined }], "an item's resource must be an object, not undefined"],
  [(item) => [item.record], 'every item must have the signal "logs"'],
  [async () => {}, 'must return nothing, null or an array of items, not a Promise'],
  [(item) => setAttribute(item.record.attributes, 'at', new Date()), 'a Date cannot be an OTLP value'],
])('a careless change (%#) is a TypeError that names the cause', (change, message) => {
  const run = () => editAll(payloadOf('logs', logs([log('a')])), change);
  expect(run).toThrow(TypeError);
  expect(run).toThrow(message);
});

test("a metric's kind cannot change, and a value cannot contain itself", () => {
  const input = payloadOf('metrics', metrics([gauge('m')]));
  const value = { array_value: { values: [] } };
  value.array_value.values.push(value);
  expect(() => editAll(input, assign('metric', { kind: 'sum' }))).toThrow("a metric's kind cannot change");
  expect(() => editAll(input, assign('datapoint', { attributes: [{ key: 'a', value }] }))).toThrow(Malformed);
});

test('plain values come back as they were set, under any key', () => {
  const plain = JSON.parse('{ "__proto__": [1, 1.5, "x", true, null] }');
  Object.assign(plain, { big: 2n ** 62n, bytes: Uint8Array.of(1) });
  const list = [];
  setAttribute(list, '__proto__', plain);
  expect(Object.entries(getAttribute(list, '__proto__'))).toEqual(Object.entries(plain));
  setAttribute(list, '__proto__', undefined);
  expect([list, getAttribute(list, '__proto__')]).toEqual([[], undefined]);
});
