import { expect } from 'vitest';
import type { Decoded } from '../../src/otlp/decoded.ts';
import { Malformed, TooLarge } from '../../src/otlp/limits.ts';
import { scan } from '../../src/otlp/scan.ts';
import { ROOT } from '../../src/otlp/schema.ts';
import { decode, flatten } from '../support/oracle.ts';
import type { Chance } from './chance.ts';
import { concat } from './protobuf-spellings.ts';

/** A body after one to three accidents: a byte changed, a stretch lost or repeated, the end cut off. */
export function mutate(body: Uint8Array, { below, pick }: Chance): Uint8Array {
  let bytes = body;
  for (let count = 1 + below(3); count > 0; count--) {
    const at = below(bytes.length + 1);
    const end = at + pick([1, 1, 2, below(40)]);
    const [head, part, tail] = [bytes.subarray(0, at), bytes.subarray(at, end), bytes.subarray(end)];
    bytes = pick([
      () => concat(head, [below(256)], bytes.subarray(at + 1)),
      () => concat(head, [bytes[at] ^ (1 << below(8))], bytes.subarray(at + 1)),
      () => concat(head, [pick([...Buffer.from('"\\{}[],:-.e0\0\x7f'), 0x80, 0xed, 0xf0, 0xff])], bytes.subarray(at)),
      () => concat(head, tail),
      () => concat(head, part, part, tail),
      () => head,
    ])();
  }
  return bytes;
}

const ANY_VALUES = [null, true, -1, 0.5, 1e21, 2 ** 32, '', 'x', '12', '\ud83d', [], [null], [[]], {}, { low: 1 }];

/** Valid JSON still, with some of its values replaced by ones of any kind, and some of its members doubled. */
export function mutateValues(json: string, { oneIn, pick }: Chance): Uint8Array {
  const print = (value): string => {
    if (oneIn(40)) return JSON.stringify(pick(ANY_VALUES));
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    const member = ([key, inner]) => (Array.isArray(value) ? print(inner) : `"${key}":${print(inner)}`);
    const members = Object.entries(value).flatMap((entry) => (oneIn(40) ? [entry, entry] : [entry]).map(member));
    return Array.isArray(value) ? `[${members}]` : `{${members}}`;
  };
  return Buffer.from(print(JSON.parse(json)));
}

/** Returns nothing for a refusal. Whatever is accepted must be clean, and hold as many records as it says. */
export function expectCleanOrRefused(read: () => Decoded): Decoded | undefined {
  let decoded: Decoded;
  try {
    decoded = read();
  } catch (error) {
    if (error instanceof Malformed || error instanceof TooLarge) return undefined;
    throw error;
  }
  const { signal, bytes, count } = decoded.payload;
  expect(scan(ROOT[signal], bytes)).toEqual({ clean: true, records: count });
  expect(flatten(decode(signal, bytes))).toHaveLength(count);
  return decoded;
}
