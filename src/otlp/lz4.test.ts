import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyOf, data } from '../../test/bench/data.ts';
import { seeded } from '../../test/support/arbitrary.ts';
import { pack, packedBound, unpack } from './lz4.ts';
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

test('so do those of every length near a bound of the format, or the end of a window', () => {
  for (const base of [0, 255, WINDOW_BYTES - 20])
    for (let n = base; n < base + 40; n++) for (const bytes of [Buffer.alloc(n), noise(n, n)]) expectRoundTrip(bytes);
});

test.for(['logs', 'traces'])('ordinary %s take less than half of their size', (signal) => {
  const body = bodyOf(signal, 'protobuf', data(signal, 500));
  expect(packed(body).length).toBeLessThan(body.length / 2);
});

test('stored bytes keep their meaning', () => {
  const block = [0x2f, 97, 98, 2, 0, 1, 0x50, 99, 100, 101, 102, 103];
  const text = Buffer.from(unpack(Uint8Array.of(block.length, 0, 0, 0, ...block), 27)).toString();
  expect(text).toBe(`${'ab'.repeat(11)}cdefg`);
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
