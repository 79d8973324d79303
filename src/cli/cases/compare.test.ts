import { expect, test } from 'vitest';
import { fromPlainRecords, toPlainRecords } from '../records/plain.ts';
import { compare } from './compare.ts';
import { readCases } from './read.ts';

const RECORD = { body: 'hi', time_unix_nano: '1700000000000000001', attributes: { code: 200, empty: '' } };
const actual = toPlainRecords(fromPlainRecords('logs', [RECORD]).payload);
const differences = (...expected) => compare(actual, expected, (text) => text).filter((line) => /^[+-]/.test(line));

test('only the fields that a case names are compared, and null means missing', () => {
  expect(differences(RECORD)).toEqual([]);
  expect(differences({ severity_number: 0, attributes: { other: null, constructor: null } })).toEqual([]);
  expect(differences({ attributes: { empty: null } })).toEqual(['-    empty: null', '+    empty: ""']);
});

test('null also means a field that is unset, and an empty body is not', () => {
  expect(differences({ severity_text: null, trace_id: null, flags: null, scope: { name: null } })).toEqual([]);
  expect(differences({ time_unix_nano: null })).toHaveLength(2);
  expect(compare([{ body: '' }], [{ body: null }], (text) => text)).not.toEqual([]);
});

test('a value of another type differs, and so does the last digit of a time', () => {
  expect(differences({ attributes: { code: '200' } })).toHaveLength(2);
  expect(differences({ time_unix_nano: '1700000000000000002' })).toHaveLength(2);
});

test.for(['temporality', 'sum'])("a metric's field %s is refused with the name of the one to write", (field) => {
  expect(() => fromPlainRecords('metrics', [{ metric: { name: 'm', [field]: {} } }])).toThrow(
    'aggregation_temporality',
  );
});

test('a record that was not expected is shown, without its unset fields', () => {
  expect(differences().join()).toMatch(/\+ {2}body: hi/);
  expect(differences().join()).not.toContain('severity');
});

test('a misspelt field of an expected record is an error on its line, and never a pass', () => {
  const text = 'tests:\n- name: a\n  input: { logs: [{}] }\n  expect:\n    out: { logs: [{ atributes: null }] }';
  expect(readCases(text, 'f').problems).toMatchObject([{ line: 5, message: expect.stringContaining('"attributes"') }]);
});
