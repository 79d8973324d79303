import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, it, vi } from 'vitest';
import { resultOf, resultsOf } from '../../test/support/cel.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { log, logs } from '../../test/support/telemetry.ts';
import { compilePayload, compileRecord } from './index.ts';

const keys = (count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`key.${i}`, 'value']));
const OUT = /cost budget ran out/;

describe('the cost budget', () => {
  const wide = payloadOf('logs', logs([log('x'.repeat(100_000), keys(5000)), log('')]));

  it.each([
    'attributes.all(a, attributes.exists(b, b.key == a.key))',
    'attributes.all(a, attributes.filter(b, b.key < a.key).size() >= 0)',
    'attributes.all(a, !record.body.string_value.contains(a.key))',
    'attributes.all(a, (record.body.string_value + a.key).size() > 0)',
    "attributes.all(a, !record.body.string_value.matches(a.key + '$'))",
    'attributes.all(a, attributes.all(b, int(a.key + b.key) > 0))',
    'attributes.all(a, attributes.exists_one(b, b.key == a.key)) || 1 + 1 == 2',
  ])('stops %s', (source) => expect(() => resultsOf(source, wide)).toThrow(OUT));

  it('stops a search for a long substring that nearly matches everywhere', () => {
    const half = 'a'.repeat(100_000);
    const source = "record.body.string_value.contains(attributes.get_attr('part'))";
    expect(() => resultOf(source, log(half.repeat(8), { part: `${half}b${half}` }))).toThrow(OUT);
  });

  it('once spent, fails every later record of that payload and of no other', () => {
    const expression = compileRecord('attributes.all(a, attributes.exists(b, b.key == a.key))', 'any', 'bool');
    const test = expression.bind(wide, undefined);
    expect(() => test(wide.cursor().seek(0))).toThrow(OUT);
    expect(() => test(wide.cursor().seek(1))).toThrow(OUT);
    expect(expression.bind(wide, undefined)(wide.cursor().seek(1))).toBe(true);
  });

  it.each([
    "attributes.all(a, a.key.upperAscii().startsWith('KEY') && a.value.string_value.matches('^v'))",
    'attributes.all(a, attributes.has_attr(a.key))',
    'attributes.all(a, a.key != record.body.string_value.upperAscii())',
    "record.body.string_value.split('').all(c, c == 'x')",
    "!record.body.string_value.replace_pattern('x', 'yy').matches('x')",
    `[${Array.from({ length: 100 }, (_, i) => `'${i}'`)}].all(n, !record.body.string_value.contains(n + '!'))`,
  ])('is enough for %s, which is linear', (source) => expect(resultsOf(source, wide)).toEqual([true, true]));

  const resource = { ...keys(5000), big: 'x'.repeat(500_000) };
  const crowded = payloadOf('logs', logs(new Array(20_000).fill({}), resource));

  it.each([
    "resource.attributes.all(a, a.key != 'absent') && record.flags == 0",
    "!resource.attributes.get_attr('big').matches('y') && record.flags == 0",
    "resource.attributes.get_attr('big') != record.event_name",
    "resource.attributes.get_attr('big').upperAscii().startsWith(record.event_name)",
    '!resource.attributes.has_attr(record.event_name)',
    "resource.attributes.exists(a, a.key == 'big' && a.value.string_value != record.event_name)",
    "cel.bind(big, resource.attributes.get_attr('big'), !big.contains('y') && record.flags == 0)",
    "int(resource.attributes.get_attr('big')) > 0 || record.flags == 0",
  ])('is enough to read a large resource for each of many records: %s', (source) => {
    expect(new Set(resultsOf(source, crowded))).toEqual(new Set([true]));
  });

  it.each(["r.resource.attributes.all(a, a.key != 'absent')", 'r.resource.attributes.map(a, a.key).size() > 0'])(
    'is enough for a validator to read %s for each of many records',
    (test) => {
      const source = `logs.resource_logs.all(r, r.scope_logs.all(s, s.log_records.all(l, l.flags == 0 && ${test})))`;
      expect(compilePayload(source, 'logs').test(crowded, undefined)).toBe(true);
    },
  );

  it('is enough to compare each of many ordinary records with each attribute of its resource', () => {
    const ordinary = payloadOf('logs', logs(new Array(3000).fill(log('x'.repeat(100), keys(8))), keys(30)));
    const source =
      'resource.attributes.all(a, a.key != record.event_name) && attributes.all(a, attributes.exists(b, a.key == b.key))';
    expect(new Set(resultsOf(source, ordinary))).toEqual(new Set([true]));
  });

  it('is enough for a loop over the smallest elements that there are', () => {
    const nulls = log(new Array(150_000).fill(null));
    expect(
      resultOf(
        'record.body.array_value.values.all(v, !has(v.int_value) && v.string_value.trim() == v.string_value)',
        nulls,
      ),
    ).toBe(true);
  });

  it('refuses a value too large to hold before it is made', () => {
    const record = log('x'.repeat(600_000));
    expect(() => resultOf("record.body.string_value.split('')", record)).toThrow(/more than 500000 elements/);
    expect(() =>
      resultOf(`record.body.string_value.substring(0, 9000).replace('x', record.body.string_value)`, record),
    ).toThrow(/longer than/);
  });
});

describe('the memory of an evaluation', () => {
  const record = log(`€${'x'.repeat(12_000_000)}`);
  const TEXT = 'record.body.string_value';

  it('counts the strings that are held at one time, and not those that are done with', () => {
    expect(resultOf(`${TEXT}.trim().trim().trim().trim().endsWith('x')`, record)).toBe(true);
    const together = `[${TEXT}.trim(), ${TEXT}.trim(), ${TEXT}.trim(), ${TEXT}.trim()].size()`;
    expect(() => resultOf(together, record)).toThrow(/bytes of memory/);
  });

  it('lets a text be made of any number of replacements', () => {
    const result = resultOf(`${TEXT}.lowerAscii().replace_pattern('b', '😀')`, log('€AB'.repeat(40_000)));
    expect(result === '€a😀'.repeat(40_000)).toBe(true);
  });
});

it('keeps no payload alive once its evaluation is over', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const source =
    "attributes.get_attr('k') == 'v' && cel.bind(r, resource, attributes.filter(a, attributes.has_attr(a.key) && r == resource) != [])";
  const expression = compileRecord(source, 'logs', 'bool');
  function evaluateOnce() {
    const payload = payloadOf('logs', logs([log('', { k: 'v' })]));
    expect(payload.filter(expression.bind(payload, undefined)).count).toBe(1);
    return new WeakRef(payload.bytes);
  }
  const bytes = evaluateOnce();
  await vi.waitFor(() => {
    collect();
    expect(bytes.deref() === undefined).toBe(true);
  });
  expect(expression.source).toBe(source);
});
