import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { anyChance } from '../../../test/fuzz/chance.ts';
import { spellJson } from '../../../test/fuzz/json-spellings.ts';
import { expectCleanOrRefused, mutate, mutateValues } from '../../../test/fuzz/mutation.ts';
import { concat } from '../../../test/fuzz/protobuf-spellings.ts';
import { anyData, seeded } from '../../../test/support/arbitrary.ts';
import { readOtlpJson } from '../../../test/support/backend.ts';
import { decode, encode, flatten, payloadOf } from '../../../test/support/oracle.ts';
import { ROOT } from '../schema.ts';
import { decodeJson } from './decode.ts';
import { encodeJson } from './encode.ts';

const hex = (bytes) => Buffer.from(bytes).toString('hex');

describe('for any data', () => {
  it('writes JSON that JSON.parse and protobufjs read back, and reads it as they do', () => {
    const property = fc.property(anyData, ({ signal, data }) => {
      const json = encodeJson(payloadOf(signal, data));
      const reference = hex(encode(signal, readOtlpJson(signal, json)));
      expect(reference).toBe(hex(encode(signal, data)));
      expect(hex(decodeJson(signal, Buffer.from(json)).payload.bytes)).toBe(reference);
    });
    fc.assert(property, seeded(100));
  });

  it('gives the bytes of the clean form for every spelling', () => {
    const property = fc.property(anyData, anyChance, ({ signal, data }, newChance) => {
      const chance = newChance();
      const clean = hex(encode(signal, data));
      for (let i = 0; i < 4; i++) {
        const { payload, unreadable, warnings } = decodeJson(signal, spellJson(ROOT[signal], data, chance));
        expect(hex(payload.bytes)).toBe(clean);
        expect([payload.count, unreadable]).toEqual([flatten(data).length, 0]);
        if (payload.count > 0) expect(warnings).toEqual([]);
      }
    });
    fc.assert(property, seeded(100));
  });

  it('gives a clean payload or a refusal, whatever happens to the bytes', () => {
    const property = fc.property(anyData, anyChance, ({ signal, data }, newChance) => {
      const chance = newChance();
      const body = spellJson(ROOT[signal], data, chance);
      for (let i = 0; i < 20; i++) expectCleanOrRefused(() => decodeJson(signal, mutate(body, chance)));
    });
    fc.assert(property, seeded(60));
  });

  it('gives a clean payload, or names a misshapen list, whatever values valid JSON holds', () => {
    const property = fc.property(anyData, anyChance, ({ signal, data }, newChance) => {
      const chance = newChance();
      const json = encodeJson(payloadOf(signal, data));
      for (let i = 0; i < 10; i++) {
        const body = mutateValues(json, chance);
        const read = () => decodeJson(signal, body);
        if (!expectCleanOrRefused(read)) expect(read).toThrow(/is not an (array|object)|byte 0: expected an object/);
      }
    });
    fc.assert(property, seeded(60));
  });
});

/** The value of a log record's body, or nothing when the record is unreadable. */
function readBody(...parts) {
  const [before, after] = ['{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{', '}}]}]}]}'];
  const body = concat(...[before, ...parts, after].map((part) => Buffer.from(part)));
  return flatten(decode('logs', decodeJson('logs', body).payload.bytes))[0]?.record.body;
}

describe('for any value', () => {
  const edges = [0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xf0, 0xf4, 0xf5];

  it('repairs UTF-8 as TextDecoder does', () => {
    const property = fc.property(fc.array(fc.constantFrom(...edges), { maxLength: 16 }), (bytes) => {
      const expected = new TextDecoder().decode(Uint8Array.from(bytes));
      expect(readBody('"stringValue":"', bytes, '"')).toEqual({ string_value: expected });
    });
    fc.assert(property, seeded(1000));
  });

  it('reads escapes as JSON.parse does, with U+FFFD for half a pair', () => {
    const piece = fc.constantFrom(
      '\\ud83d',
      '\\uDE42',
      '\\u0000',
      '\\u07ff',
      '\\uFFFF',
      '\\\\',
      '\\"',
      'abc',
      'é',
      '🙂',
    );
    const property = fc.property(fc.array(piece), (pieces) => {
      const literal = `"${pieces.join('')}"`;
      expect(readBody(`"stringValue":${literal}`)).toEqual({ string_value: JSON.parse(literal).toWellFormed() });
    });
    fc.assert(property, seeded(500));
  });

  it('rounds a decimal as Number does', () => {
    const property = fc.property(fc.stringMatching(/^-?\d{1,12}(\.\d{1,12})?(e-?\d{1,3})?$/), (text) => {
      expect(readBody(`"doubleValue":${text}`)).toEqual({ double_value: Number(text) });
    });
    fc.assert(property, seeded(1000));
  });

  it('keeps every digit of an integer within 64 bits, and makes a double of the others', () => {
    const nearPower = fc.tuple(fc.bigInt(0n, 70n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n));
    const integer = fc.oneof(
      fc.bigInt(-(2n ** 66n), 2n ** 66n),
      nearPower.map(([power, off, sign]) => sign * (2n ** power + off)),
    );
    const property = fc.property(integer, fc.constantFrom('N', '"N"', 'N.00', 'N0e-1'), (value, form) => {
      const expected = BigInt.asIntN(64, value) === value ? { int_value: value } : { double_value: Number(value) };
      expect(readBody(`"intValue":${form.replace('N', `${value}`)}`)).toEqual(expected);
    });
    fc.assert(property, seeded(1000));
  });
});
