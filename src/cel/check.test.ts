import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { resultOf } from '../../test/support/cel.ts';
import { log } from '../../test/support/telemetry.ts';
import { compilePayload, compileRecord, compileRequest, ExpressionError } from './index.ts';

function messageOf(compile) {
  try {
    compile();
  } catch (error) {
    if (error instanceof ExpressionError) return error.message;
    throw error;
  }
  return 'accepted';
}

describe('a mistake is reported at load, with its place and a way out', () => {
  it.each([
    ['', 'the expression is empty'],
    ["record.severityText == 'a'", "LogRecord has no field 'severityText' at column 8: did you mean 'severity_text'?"],
    [
      "record.level == 'a'",
      "LogRecord has no field 'level' at column 8: it has time_unix_nano, severity_number, severity_text, body, attributes, dropped_attributes_count, flags, trace_id, span_id, observed_time_unix_nano, event_name",
    ],
    ['has(record.bdy)', "LogRecord has no field 'bdy' at column 12: did you mean 'body'?"],
    ['record.?bdy.hasValue()', "LogRecord has no field 'bdy' at column 9: did you mean 'body'?"],
    [
      "attributes.exists(a, a.value.stringValue == 'x')",
      "AnyValue has no field 'stringValue' at column 30: did you mean 'string_value'?",
    ],
    ['recrod.flags == 1', "unknown variable 'recrod' at column 1: did you mean 'record'?"],
    ["body == 'a'", "unknown variable 'body' at column 1: did you mean 'record.body'?"],
    ["span.name == 'a'", "'span' is not available at column 1: only traces have it, and logs have record"],
    [
      "request.geo.city == 'a'",
      "Request has no field 'geo' at column 9: it has source, key, ip, country, user_agent, origin, received_at, headers",
    ],
    ["attributes.getAttr('a') == 'b'", "unknown function 'getAttr' at column 12: did you mean 'get_attr'?"],
    [
      "attributes['a'] == 'b'",
      "list<KeyValue> cannot be indexed by string at column 1: attributes are a list, so use get_attr('key'), attr('key') or has_attr('key')",
    ],
    [
      'has(attributes.tier)',
      "list<KeyValue> has no field 'tier' at column 16: attributes are a list, so use get_attr('key'), attr('key') or has_attr('key')",
    ],
    ["has(attributes['tier'])", "has() takes a field at column 5: for a key, write 'key' in a map or has_attr('key')"],
    [
      "'tier' in attributes",
      "no such overload: string in list<KeyValue> at column 1: attributes are a list, so use get_attr('key'), attr('key') or has_attr('key')",
    ],
    [
      "resource.get_attr('a') == 'b'",
      "found no matching overload for 'Resource.get_attr(string)' at column 1: attribute functions are called on its attributes",
    ],
    [
      "record.body == 'a'",
      'no such overload: AnyValue == string at column 1: read one of its fields, such as string_value or int_value',
    ],
    [
      "record.body.contains('a')",
      "found no matching overload for 'AnyValue.contains(string)' at column 1: read one of its fields, such as string_value or int_value",
    ],
    [
      'record.body != null',
      'no such overload: AnyValue != null at column 1: an unset field reads as its default, so test it with has()',
    ],
    ["record.trace_id == 'abc'", 'no such overload: bytes == string at column 1: for an id, use its hex()'],
    [
      "attributes.get_attr('status') >= 500",
      'no such overload: string >= int at column 1: convert one side with string() or int(), or read an attribute in its own type with attr()',
    ],
    [
      'record.time_unix_nano / 1000 > 1',
      'no such overload: uint / int at column 1: convert one side with int(), uint() or double()',
    ],
    [
      "has(record.body) ? 'a' : null",
      "ternary branches must have the same type, got 'string' and 'null' at column 1: to let them differ, put one in dyn()",
    ],
    ["(has(record.body) ? dyn('a') : null) == null", 'accepted'],
    ['record.severity_text', 'the result must be a bool, and it is string'],
    ["record.severity_text = 'a'", 'syntax error at column 22: write == to compare'],
    ['true and false', 'syntax error at column 6: write &&'],
    ['true &&', 'syntax error at column 8: the expression ends too early'],
    ['true &&\n  signal == “logs”', 'syntax error at line 2, column 13: use straight quotes'],
    ["signal.matches('\\d')", "syntax error at column 17: write a pattern as a raw string, like r'\\d+'"],
    [
      "signal.matches('\\blogs')",
      'bad argument at column 16: in these quotes \\b is a backspace; for a word boundary, double the backslash',
    ],
    ["signal.matches('a(')", 'bad argument at column 16: invalid regular expression: missing closing ): `a(`'],
    [
      "signal.replace_pattern('(a)', '$2') == ''",
      'the pattern has no group $2 at column 31: write $$ for a dollar sign',
    ],
    ["duration('1d') > duration('1h')", 'bad argument at column 10: a duration is written like 1m30s'],
    [
      "timestamp('2030-02-30T00:00:00Z') > request.received_at",
      'bad argument at column 11: a timestamp is written like 2030-01-31T12:00:00Z',
    ],
    ['9223372036854775808 > 1', 'the integer is too large at column 1'],
    ['1 - 9223372036854775808 > 1', 'the integer is too large at column 5'],
  ])('%s', (source, message) => {
    expect(messageOf(() => compileRecord(source, 'logs', 'bool'))).toBe(message);
  });

  it("suggests naming the signal when an expression for every signal uses one signal's variable", () => {
    expect(() => compileRecord('record.flags == 1', 'any', 'bool')).toThrow('write { logs: … }');
    expect(() => compileRecord('datapoint.count == 1', 'any', 'bool')).toThrow('write { metrics: … }');
  });

  it('names the variables that a validator and a batch key have', () => {
    expect(() => compilePayload('record.flags == 1', 'logs')).toThrow('the variables here are logs, request');
    expect(() => compileRequest('signal')).toThrow('the variables here are request');
  });

  it('refuses a result that cannot be used', () => {
    expect(() => compileRecord('resource', 'logs', 'value')).toThrow('must be a value that OTLP can hold');
    expect(() => compileRecord('{1: 2}', 'logs', 'value')).toThrow('must be a value that OTLP can hold');
    expect(() => compileRequest('request.headers')).toThrow('must be a single value');
  });

  it.each([`${'('.repeat(5000)}true`, `${'!'.repeat(50_000)}true`, `true${' && true'.repeat(2000)}`])(
    'refuses an expression too deep for the stack (%#)',
    (source) => expect(() => compileRecord(source, 'any', 'bool')).toThrow(ExpressionError),
  );
});

it('throws nothing but ExpressionError, whatever the text', () => {
  const ATOMS =
    `record attributes request signal record.body record.flags x cel optional google int 1 1u 1.5 'a' '' b'a' null true [] {}
    request.received_at duration('1s') optional.none() attributes.attr('a') dyn(record) dyn(attributes)`.split(/\s+/);
  const FORMS =
    `$.key $.?key $[$] $[?$] $+$ $-$ $/$ $%$ -$ !$ $==$ $<$ ($)in($) $&&$ $?$:$ [$,$] {$:$} has($) has($.a) size($) type($) dyn($)
    string($) $.get_attr($) $.has_attr($) $.attr($) $.matches($) $.contains($) $.exists(x,$) $.all($,$) $.map(x,$) $.map(x,$,$) $.filter(x,$)
    cel.bind(x,$,$) $.bind(x,$,$) $.orValue($) $.or($) $.value() $.join() $.exists() $.has() has() $.size($) matches() timestamp() optional.of($)`.split(
      /\s+/,
    );
  const { source } = fc.letrec((again) => ({
    source: fc.oneof(
      { maxDepth: 3, depthSize: 'large' },
      fc.constantFrom(...ATOMS),
      fc
        .tuple(fc.constantFrom(...FORMS), again('source'), again('source'), again('source'))
        .map(([form, ...parts]) => `(${form.replaceAll('$', () => parts.pop())})`),
    ),
  }));
  const record = log('b', { a: [1] });
  const property = fc.property(source, (text) => {
    expect(messageOf(() => resultOf(text, record))).not.toMatch(/cannot be evaluated|undefined|weir_/);
  });
  fc.assert(property, seeded(1500));
});
