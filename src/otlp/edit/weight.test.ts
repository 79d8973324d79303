import { expect, test } from 'vitest';
import { type MessageType, RECORD_TYPES } from '../schema.ts';
import { LENGTH, wireTypeOf } from '../wire.ts';
import { Writer } from '../writer.ts';
import { MOST_PER_BYTE, weightOf } from './weight.ts';

test('no field of a record weighs more than MOST_PER_BYTE for each of its bytes', () => {
  const types = new Set<MessageType>(RECORD_TYPES);
  for (const type of types) {
    const weigh = (bytes) => weightOf(type, bytes, 0, bytes.length);
    for (const field of type.fields.filter((one) => wireTypeOf(one) === LENGTH)) {
      if (field.message) types.add(field.message);
      const empty = new Writer().stringField(field.number, '').finish();
      expect(weigh(empty) - weigh(new Uint8Array(0)), field.name).toBeLessThanOrEqual(MOST_PER_BYTE * empty.length);
    }
  }
});
