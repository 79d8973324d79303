import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { PATTERNS, parameters } from './finders.ts';
import { replaceSecrets } from './secrets.ts';
import { suspicionOf } from './suspicion.ts';

const finders = [...Object.values(PATTERNS).flat(), parameters(() => true)];
const PIECES = [
  '4242',
  '4242 4242',
  '4222222222222',
  '10',
  '1.2',
  '.',
  '.3.4',
  ':',
  'a:1:2',
  'b:c:d:e:f',
  ' ',
  '-',
  '+',
  '@',
  'é',
  'x.io',
  'eyJ',
  '?',
  '=',
  '%40',
  '%3A',
  '\\n',
];

test('the cheap look never rules out what a pattern would find', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 9 }), (text) => {
      const bytes = Buffer.from(text);
      const cleaned = (suspicion) => replaceSecrets(text, finders, suspicion, () => '#', Number.POSITIVE_INFINITY);
      expect(cleaned(suspicionOf(bytes, 0, bytes.length))).toBe(cleaned(~0));
    }),
    seeded(3000),
  );
});
