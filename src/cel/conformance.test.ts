/** The CEL specification's own cases, through Weir's checker and evaluator. docs/measurements.md has the outcome. */
import { isDeepStrictEqual } from 'node:util';
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { describe, expect, it } from 'vitest';
import { ExpressionError } from './error.ts';
import { Frame } from './frame.ts';
import { functionNames } from './library.ts';
import { compile } from './program.ts';

const cases = tests.suites.flatMap((file) =>
  (file.suites ?? []).flatMap((section) =>
    (section.tests ?? []).map(({ original }) => ({
      ...original,
      file: file.name,
      id: `${file.name}/${section.name}/${original.name}`,
    })),
  ),
);

const withoutStrings = (source) => source.replace(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g, '""');
const NOT_OFFERED = 'it uses an extension that Weir does not offer';
const OPTIONAL_LIBRARY = /_ext$|^macros2$|^optionals$/;

/** Why a case says nothing about Weir. Decided from the case alone, never from how it turns out. */
function beyondWeir(one) {
  const code = withoutStrings(one.expr);
  if (one.checkOnly) return 'it is not evaluated';
  if (
    /TestAllTypes|\b\w+\s*\{|Enum\b|cel\.expr\.|google\.protobuf\.(?!Timestamp|Duration)/.test(
      code.replace(/\bin\b/g, '+'),
    )
  ) {
    return 'it builds or names the test messages';
  }
  if (/objectValue|enumValue/.test(JSON.stringify([one.bindings, one.value])))
    return 'it passes protobuf messages or enums';
  if (one.container || Object.keys(one.bindings ?? {}).some((name) => name.includes('.'))) return 'it uses namespaces';
  if (one.typeEnv?.some((declaration) => declaration.function)) return 'it declares functions';
  if (/receiver_function_names/.test(one.id)) return 'it declares functions';
  const called = [...code.matchAll(/(\w+)\(/g)].map(([, name]) => name);
  const lacking = one.file === 'macros2' || called.some((name) => !functionNames().has(name));
  return OPTIONAL_LIBRARY.test(one.file) && lacking ? NOT_OFFERED : undefined;
}

/** A value of the suite as a CEL literal, to bind it to its name. */
function literal(value) {
  const [[kind, content]] = Object.entries(value);
  if (kind === 'listValue') return `[${(content.values ?? []).map(literal)}]`;
  if (kind === 'mapValue') return `{${(content.entries ?? []).map((e) => `${literal(e.key)}: ${literal(e.value)}`)}}`;
  if (kind === 'bytesValue') return `b'${Buffer.from(content, 'base64').toString('hex').replace(/../g, '\\x$&')}'`;
  if (kind === 'doubleValue') return `double('${content}')`;
  return { int64Value: content, uint64Value: `${content}u`, nullValue: 'null' }[kind] ?? JSON.stringify(content);
}

const sorted = (entries) => ({
  map: entries.sort((a, b) => String(Object.values(a[0])).localeCompare(String(Object.values(b[0])))),
});

function expected(value) {
  const [[kind, content]] = Object.entries(value);
  if (kind === 'listValue') return (content.values ?? []).map(expected);
  if (kind === 'mapValue') return sorted((content.entries ?? []).map((e) => [expected(e.key), expected(e.value)]));
  return { [kind]: kind === 'doubleValue' ? Number(content) : kind === 'nullValue' ? null : content };
}

function actual(value) {
  if (Array.isArray(value)) return value.map(actual);
  if (value instanceof Map) return sorted([...value].map((entry) => entry.map(actual)));
  if (value instanceof UnsignedInt) return { uint64Value: String(value.value) };
  if (value instanceof Uint8Array) return { bytesValue: Buffer.from(value).toString('base64') };
  if (value === null) return { nullValue: null };
  if (typeof value === 'bigint') return { int64Value: String(value) };
  if (typeof value === 'object') return { typeValue: value.name === 'null' ? 'null_type' : value.name };
  return { [{ string: 'stringValue', boolean: 'boolValue', number: 'doubleValue' }[typeof value]]: value };
}

const ANYTHING = { noun: '', accepts: () => true, convert: (value) => value };

/** `pass`, `refused` (an error where the suite has a value) or `wrong` (a value where it has another, or an error). */
function outcomeOf(one) {
  const source = Object.entries(one.bindings ?? {}).reduce(
    (body, [name, { value }]) =>
      /^(true|false|null)$/.test(name) ? body : `cel.bind(${name}, ${literal(value)}, ${body})`,
    one.expr,
  );
  const mustFail = one.evalError !== undefined || one.anyEvalErrors !== undefined;
  let value: unknown;
  try {
    const { run, plan } = compile(source, { variables: [] }, ANYTHING);
    value = run(new Frame(plan, undefined, undefined));
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return mustFail ? 'pass' : 'refused';
  }
  if (mustFail) return 'wrong';
  const wanted = expected(one.value ?? one.typedResult?.result ?? { boolValue: true });
  return isDeepStrictEqual(actual(value), wanted) ? 'pass' : 'wrong';
}

const applicable = cases.filter((one) => !beyondWeir(one));
const ending = (list, outcome) => list.filter((one) => outcomeOf(one) === outcome).map((one) => one.id);

describe('the conformance suite', () => {
  it('gets no wrong value, even from the extensions that Weir does not offer', () => {
    expect(ending([...applicable, ...cases.filter((one) => beyondWeir(one) === NOT_OFFERED)], 'wrong')).toEqual([]);
  });

  it('passes in at least 97% of the applicable cases', () => {
    expect(applicable).toHaveLength(1212);
    expect(ending(applicable, 'pass').length / applicable.length).toBeGreaterThanOrEqual(0.97);
  });

  it('is refused only in the cases that the manual lists', () => {
    expect(ending(applicable, 'refused')).toMatchInlineSnapshot(`
      [
        "basic/variables/unbound_is_runtime_error",
        "basic/functions/unbound_is_runtime_error",
        "comparisons/eq_literal/not_eq_list_length",
        "fields/quoted_map_fields/field_access_slash",
        "fields/quoted_map_fields/field_access_dash",
        "fields/quoted_map_fields/field_access_dot",
        "fields/quoted_map_fields/has_field_slash",
        "fields/quoted_map_fields/has_field_dash",
        "fields/quoted_map_fields/has_field_dot",
        "logic/conditional/mixed_type",
        "logic/AND/short_circuit_type_left",
        "logic/AND/short_circuit_type_right",
        "logic/OR/short_circuit_type_left",
        "logic/OR/short_circuit_type_right",
        "optionals/optionals/type",
        "optionals/optionals/optional_chaining_14",
        "optionals/optionals/map_optional_entry_has",
      ]
    `);
  });
});
