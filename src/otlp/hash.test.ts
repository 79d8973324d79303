import { expect, test } from 'vitest';
import { Hash128 } from './hash.ts';

const bytesOf = (bytes, length, seed) =>
  new Uint8Array(new Hash128().reset(seed).add(new DataView(bytes.buffer), 0, length).words.buffer);

test("gives MurmurHash3's published verification value, which covers every length up to 255", () => {
  const key = Uint8Array.from({ length: 256 }, (_, i) => i);
  const all = new Uint8Array(Buffer.concat(Array.from(key, (i) => bytesOf(key, i, 256 - i))));
  expect(Buffer.from(bytesOf(all, all.length, 0)).readUInt32LE()).toBe(0xb3ece62a);
});
