import { expect, test } from 'vitest';
import { noCounts } from '../pipeline/counts.ts';
import { formatRate, MEASURES, rateOf } from './rates.ts';

test.each([
  ['is unknown after one reading', { 0: 5 }, '–'],
  ['covers the last ten seconds only', { 0: 0, 20: 9000, 25: 9100, 30: 9200 }, '20/s'],
  ['spans a gap, as when the tab was hidden', { 0: 0, 60: 90_000 }, '1.5K/s'],
  ['is never below zero', { 0: 100, 2: 40 }, '0/s'],
  ['does not round a trickle to nothing', { 0: 0, 50: 1 }, '<0.1/s'],
])('a rate %s', (_, totals, expected) => {
  const readings = Object.entries(totals).map(([second, out]) => ({
    time: second * 1000,
    nodes: new Map([['a', { ...noCounts(), out }]]),
  }));
  expect(formatRate(rateOf(readings, ['a', 'silent'], MEASURES.out))).toBe(expected);
});
