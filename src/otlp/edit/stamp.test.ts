import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyData, seeded } from '../../../test/support/arbitrary.ts';
import { decode, payloadOf } from '../../../test/support/oracle.ts';
import { attributes, log, logs } from '../../../test/support/telemetry.ts';
import { stamp } from './stamp.ts';

const LISTS = ['attributes', 'filtered_attributes', 'metadata'];

function without(keys, node) {
  if (Array.isArray(node)) return node.map((one) => without(keys, one));
  if (node?.constructor !== Object) return node;
  const entries = Object.entries(node).map(([name, inner]) => [
    name,
    LISTS.includes(name) ? inner.filter((entry) => !keys.includes(entry.key ?? '')) : without(keys, inner),
  ]);
  return Object.fromEntries(entries.filter(([name, inner]) => !LISTS.includes(name) || inner.length > 0));
}

test('the attributes end up on every resource and nowhere else, and the rest is as it was', () => {
  const stamped = { a: 'acme', 'service.name': 7, 'naïve 🙂': true };
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const payload = payloadOf(signal, data);
      fc.pre(payload.count > 0);
      const expected = without(Object.keys(stamped), decode(signal, payload.bytes));
      for (const entry of Object.values(expected)[0]) {
        const kept = entry.resource?.attributes ?? [];
        entry.resource = { ...entry.resource, attributes: [...kept, ...attributes(stamped)] };
      }
      expect(decode(signal, stamp(payload, new Map(Object.entries(stamped))).bytes)).toEqual(expected);
    }),
    seeded(60),
  );
});

test('a body, a value or a longer key that spells the key is left alone', () => {
  const records = [log({ tenant: 'x' }, { note: 'tenant', 'tenant.plan': 'pro' })];
  const result = stamp(payloadOf('logs', logs(records, { tenant: 'other' })), new Map([['tenant', 'acme']]));
  expect(decode('logs', result.bytes)).toEqual(logs(records, { tenant: 'acme' }));
});
