import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { FIXED32, FIXED64, FieldReader, VARINT } from './wire.ts';
import { Writer } from './writer.ts';

const KINDS = [
  (out, number, value) => out.tag(number, VARINT).varint(value),
  (out, number, value) => out.tag(number, FIXED64).double(value),
  (out, number, value) => out.tag(number, FIXED32).fixed32(value),
  (out, number, value) => out.bytesField(number, new Uint8Array(value).fill(0xff)),
];

test('findAny stops at exactly the fields that it is asked for', () => {
  const fields = fc.array(fc.tuple(fc.constantFrom(...KINDS), fc.integer({ min: 1, max: 40 }), fc.nat(200)));
  const property = fc.property(fields, fc.integer(), (written, numbers) => {
    const out = new Writer();
    const expected = written.flatMap(([write, number, value]) => {
      const start = out.length;
      write(out, number, value);
      return number < 32 && (numbers >> number) & 1 ? [[number, start, out.length]] : [];
    });
    const found = [];
    for (const reader = new FieldReader(out.bytes, 0, out.length); reader.findAny(numbers); )
      found.push([reader.number, reader.tagStart, reader.end]);
    expect(found).toEqual(expected);
  });
  fc.assert(property, seeded(300));
});
