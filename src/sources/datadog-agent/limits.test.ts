import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { seeded } from '../../../test/support/arbitrary.ts';
import {
  LOGS,
  read,
  receive,
  SERIES,
  SKETCHES,
  series,
  sketches,
  TRACES,
  traces,
} from '../../../test/support/datadog.ts';
import { INDEXED_TRACER, LOG, RATE, SKETCH, TRACER } from '../../../test/support/datadog-samples.ts';
import { Refusal } from '../../endpoint/dialect.ts';
import { MAX_RECORDS, Malformed, TooLarge } from '../../otlp/limits.ts';

describe('limits', () => {
  test('more records than a request may hold are too large', () => {
    const body = series({ metric: 'm', points: new Array(MAX_RECORDS + 1).fill({}) });
    expect(() => receive(SERIES, body)).toThrow(/more than 250000 records/);
  });

  test('a small body that would expand without bound is too large', () => {
    const long = 'x'.repeat(1_000_000);
    const points = new Array(100).fill({ value: 1 });
    expect(() => receive(SERIES, series({ metric: 'm', tags: [long], points }))).toThrow(TooLarge);
    const spans = new Array(100).fill({ service: 1 });
    expect(() => receive(TRACES, traces({ indexed: [{ strings: ['', long], chunks: [{ spans }] }] }))).toThrow(
      TooLarge,
    );
  });

  test('millions of tiny JSON values are too large, however they are spread over records', () => {
    const log = `{"a":[${'0,'.repeat(60_000)}0]}`;
    expect(() => receive(LOGS, `[${Array(35).fill(log)}]`)).toThrow(/more than 2000000 JSON values/);
  });

  const json = (data) => new TextEncoder().encode(JSON.stringify(data));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.uint8Array({ maxLength: 2 })), {
    minLength: 1,
    maxLength: 3,
  });

  test.each([
    ['logs', LOGS, 'json', json([LOG, { ...LOG, nested: { list: [1, 2.5, 'é', null] } }])],
    ['JSON series', SERIES, 'json', json({ series: [RATE, RATE] })],
    ['protobuf series', SERIES, 'protobuf', series(RATE, RATE)],
    ['sketches', SKETCHES, 'protobuf', sketches(SKETCH, SKETCH)],
    ['traces', TRACES, 'protobuf', traces({ tracers: [TRACER] })],
    ['traces with a string table', TRACES, 'protobuf', traces({ indexed: [INDEXED_TRACER] })],
  ])('any mutation of %s gives a clean payload or a refusal', (_, path, type, original) => {
    const property = fc.property(edits, fc.boolean(), (list, inPlace) => {
      const bytes = [...original];
      for (const [at, cut, added] of list) bytes.splice(at % bytes.length, inPlace ? added.length : cut, ...added);
      try {
        read(path, Uint8Array.from(bytes), type);
      } catch (error) {
        if (![Malformed, TooLarge, Refusal].some((kind) => error instanceof kind)) throw error;
      }
    });
    fc.assert(property, seeded(250));
  });
});
