import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyData, seeded } from '../../../test/support/arbitrary.ts';
import { decode, payloadOf } from '../../../test/support/oracle.ts';
import { everyRecord, recordsOf } from '../../../test/support/record-stage.ts';
import { log, logs, plainAttributes, value } from '../../../test/support/telemetry.ts';
import { messagesWithoutUnknown, withUnknownFields } from '../../../test/support/unknown-fields.ts';
import { MAX_RECORDS, Malformed, TooLarge } from '../limits.ts';
import { editRecords } from './records.ts';

const setA = (draft, given) => draft.setAttribute('a', given);
const editAll = (payload, change) => editRecords(payload, everyRecord(payload), change);

function withA(message, list, given) {
  const entries = [...(message?.[list] ?? [])];
  const at = entries.findIndex((entry) => entry.key === 'a');
  entries[at < 0 ? entries.length : at] = { key: 'a', value: given };
  return { ...message, [list]: entries };
}

const PLANS = ['skip', 'nothing', 'remove', 'twice', 'record', 'resource', 'scope', 'metric'];
const plans = fc.array(fc.tuple(fc.constantFrom(...PLANS), fc.constantFrom('x', 'y', 'z'.repeat(200))), {
  minLength: 1,
});

test('each record and its surroundings change as asked, in order, and the input stays as it was', () => {
  fc.assert(
    fc.property(anyData, plans, fc.boolean(), ({ signal, data }, list, selected) => {
      const whole = payloadOf(signal, data);
      const payload = selected ? whole.filter((at) => at.position % 3 !== 1) : whole;
      const before = whole.bytes.slice();
      const planAt = (position) => {
        const [plan, text] = list[position % list.length];
        return [plan === 'metric' && signal !== 'metrics' ? 'resource' : plan, value(text)];
      };
      const matched = payload.positions((at) => planAt(at.position)[0] !== 'skip');
      const result = editRecords(payload, matched, (edit) => {
        const [plan, given] = planAt(edit.cursor.position);
        if (plan === 'remove') edit.remove();
        else if (plan === 'twice') for (const _ of [1, 2]) edit.emit();
        else if (plan !== 'nothing') edit.change(plan, setA, given);
      });
      const expected = recordsOf(payload).flatMap((item, position) => {
        const [plan, given] = planAt(position);
        if (plan === 'remove') return [];
        if (plan === 'twice') return [item, item];
        if (plan === 'skip' || plan === 'nothing') return [item];
        return [{ ...item, [plan]: withA(item[plan], plan === 'metric' ? 'metadata' : 'attributes', given) }];
      });
      expect(recordsOf(result)).toEqual(expected);
      expect(Buffer.compare(whole.bytes, before)).toBe(0);
    }),
    seeded(80),
  );
});

test('unknown fields survive in every message', () => {
  fc.assert(
    fc.property(anyData, ({ signal, data }) => {
      const plain = payloadOf(signal, data);
      fc.pre(plain.count > 0);
      const remove = (draft) => draft.deleteAttribute('b');
      const result = editAll(withUnknownFields(plain), (edit) => {
        for (const part of ['record', 'resource', 'scope']) edit.change(part, remove);
        edit.record.set('flags', 7);
        if (signal === 'traces') edit.record.set('events', edit.record.get('events'));
      });
      expect(messagesWithoutUnknown(result)).toEqual([]);
    }),
    seeded(40),
  );
});

test('setting what is there already gives the same payload', () => {
  const payload = payloadOf('logs', logs([log('one', { a: 'x', b: 1 }, { flags: 1 })], { a: 'x', c: 2 }));
  const result = editAll(payload, (edit) => {
    edit.change('record', setA, value('x'));
    edit.change('resource', setA, value('x'));
    edit.record.set('body', value('one'));
    edit.record.deleteAttribute('missing');
  });
  expect(result).toBe(payload);
});

test('neighbours that change their resource alike share one, which is rebuilt once', () => {
  const teams = ['red', 'red', 'red', 'blue', 'blue'];
  let rebuilt = 0;
  const counted = (draft, given) => {
    rebuilt++;
    setA(draft, given);
  };
  const result = editAll(
    payloadOf(
      'logs',
      logs(
        teams.map((team) => log(team)),
        {},
      ),
    ),
    (edit) => edit.change('resource', counted, value(teams[edit.cursor.position])),
  );
  const resources = decode('logs', result.bytes).resource_logs;
  expect(resources.map((one) => plainAttributes(one.resource.attributes))).toEqual([{ a: 'red' }, { a: 'blue' }]);
  expect(rebuilt).toBe(2);
});

test('two keys that are written as the same bytes are one attribute', () => {
  const result = editAll(payloadOf('logs', logs([log('')])), ({ record }) => {
    for (const key of ['\ud800', '\ud801', '__proto__']) record.setAttribute(key, value(1));
  });
  expect(recordsOf(result)[0].record.attributes.map(({ key }) => key)).toEqual(['\ufffd', '__proto__']);
});

test('a result past the limits on depth, records or size is refused', () => {
  const payload = payloadOf('logs', logs([{}]));
  const nested = (depth) => value(Array.from({ length: depth - 1 }).reduce((inner) => [inner], 'x'));
  const emit = (times, body) => (edit) => {
    edit.record.set('body', body);
    for (let i = 0; i < times; i++) edit.emit();
  };
  expect(recordsOf(editAll(payload, emit(1, nested(32))))).toHaveLength(1);
  expect(() => editAll(payload, emit(1, nested(33)))).toThrow(Malformed);
  expect(() => editAll(payload, emit(MAX_RECORDS + 1, undefined))).toThrow(TooLarge);
  expect(() => editAll(payload, emit(33, value('x'.repeat(2 ** 20))))).toThrow(TooLarge);
});
