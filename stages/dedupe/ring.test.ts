import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { KeyRing } from './ring.ts';

const keyOf = (n) => Int32Array.of(7, n & 1, 0, n >> 1);

test('it holds what a list would, through any adding, forgetting and resizing', () => {
  const step = fc.tuple(fc.constantFrom('add', 'add', 'add', 'forget', 'resize'), fc.nat(40));
  fc.assert(
    fc.property(fc.array(step, { size: 'large' }), (steps) => {
      let ring = new KeyRing(8);
      const list = [];
      for (const [what, n] of steps) {
        const leaving = what === 'forget' ? Math.min(n % 4, list.length) : Number(list.length === ring.capacity);
        ring.forgetOldest(list.splice(0, leaving).length);
        if (what === 'resize') ring = ring.resized(list.length < 8 ? 8 : 32);
        if (what === 'add') ring.add(keyOf(list[list.push(n) - 1]), 0);
        for (let k = 0; k <= 40; k++)
          if (ring.ageOf(keyOf(k), 0) !== list.toReversed().indexOf(k) + 1) expect.fail(`${k} after ${what}`);
      }
    }),
    seeded(100),
  );
});
