import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyOf, data } from '../../test/bench/data.ts';
import { seeded } from '../../test/support/arbitrary.ts';
import { pack, packedBound, unpack } from './lz.ts';
import { runs } from './wasm/index.ts';
import { WINDOW_BYTES } from './wasm/layout.ts';
import { Writer } from './writer.ts';

function packed(bytes, fast = runs()) {
  const out = new Writer();
  pack(bytes, out, fast);
  return out.finish();
}

function noise(length, seed) {
  let state = seed + 1;
  return Buffer.from({ length }).map(() => {
    state = (state * 48271) % 2147483647;
    return state >> 8;
  });
}

/** Noise, and copies of any length from any distance before. */
const length = fc.oneof(fc.nat(20), fc.nat(300), fc.nat(70_000));
const anyBytes = fc.array(fc.tuple(length, length, length), { maxLength: 12 }).map((steps) => {
  const bytes = Buffer.alloc(steps.reduce((sum, [fresh, copied]) => sum + fresh + copied, 0));
  let at = 0;
  for (const [fresh, copied, distance] of steps) {
    at += noise(fresh, at).copy(bytes, at);
    for (const end = at + copied; at < end; at++) bytes[at] = bytes[at - 1 - distance] ?? 0;
  }
  return bytes;
});

function expectRoundTrip(bytes) {
  for (const result of [packed(bytes), packed(bytes, null)]) {
    expect(result.length).toBeLessThanOrEqual(packedBound(bytes.length));
    expect(bytes.equals(unpack(result, bytes.length))).toBe(true);
  }
}

test('any bytes come back, packed with WebAssembly or without', () => {
  fc.assert(fc.property(anyBytes, expectRoundTrip), seeded(150));
});

test('so do records that differ from the one before in a few places', () => {
  const changes = fc.array(fc.tuple(fc.nat(400), fc.nat(40)), { maxLength: 8 });
  const records = fc
    .tuple(fc.integer({ min: 1, max: 400 }), fc.array(changes, { maxLength: 12 }))
    .map(([size, all]) => {
      const record = noise(size, size);
      const changed = all.map((some, n) => {
        for (const [at, count] of some) noise(count, 1000 * n + at).copy(record, at % size);
        return Buffer.from(record);
      });
      return Buffer.concat(changed);
    });
  fc.assert(fc.property(records, expectRoundTrip), seeded(1000));
});

test('so do those of every length near a bound of the format, or the end of a window', () => {
  for (const base of [0, 40, 110, 240, 300, WINDOW_BYTES - 20])
    for (let n = base; n < base + 40; n++) for (const bytes of [Buffer.alloc(n), noise(n, n)]) expectRoundTrip(bytes);
});

test.for(['logs', 'traces'])('ordinary %s take less than half of their size', (signal) => {
  const body = bodyOf(signal, 'protobuf', data(signal, 500));
  expect(packed(body).length).toBeLessThan(body.length / 2);
});

test('stored bytes keep their meaning', () => {
  const sequences = [
    [0x42, 20, 2, 0, ...Buffer.from('ab')],
    [0x01, 3, ...Buffer.from('c')],
    [0x91, 7, 0, ...Buffer.from('d')],
    [0x02, 0, ...Buffer.from('ef')],
  ];
  const text = ['ab'.repeat(11), 'cbcb', 'dabcbc', 'ef'].join('');
  expect(Buffer.from(unpack(Uint8Array.from(sequences.flat()), text.length)).toString()).toBe(text);
});

test('bytes that are cut short or changed give an error or a result of the right length, and never hang', () => {
  const body = bodyOf('traces', 'protobuf', data('traces', 5));
  const whole = packed(body);
  for (let at = 0; at < whole.length; at++) {
    expect(() => unpack(whole.subarray(0, at), body.length)).toThrow(RangeError);
    try {
      expect(unpack(whole.with(at, 255), body.length)).toHaveLength(body.length);
    } catch (error) {
      expect(error).toBeInstanceOf(RangeError);
    }
  }
});
