import { expect, it } from 'vitest';
import { nearMiss } from './near-miss.ts';

const NAMES = ['name', 'batch', 'delay', 'severity_number', 'severity_text', 'cel_filter', 'ip'];

it.each([
  ['nmae', 'name'],
  ['bach', 'batch'],
  ['Delay', 'delay'],
  ['severityText', 'severity_text'],
  ['cel-filter', 'cel_filter'],
  ['severity', 'severity_number'],
  ['IP', 'ip'],
])('takes %s for %s', (word, meant) => expect(nearMiss(word, NAMES)).toBe(meant));

it.each(['', 'id', 'route', 'name', 'x'.repeat(100_000)])(
  'suggests nothing for a word that is far off, or right (%#)',
  (word) => {
    expect(nearMiss(word, NAMES)).toBeUndefined();
  },
);
