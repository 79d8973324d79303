import { expect, test } from 'vitest';
import { hasReceipt } from './receipts.ts';

test.each([
  ['web/out logs', true],
  ['tail web/keep 3\nweb/out traces', true],
  ['old-web/out logs', false],
  ['web/outbox logs', false],
  ['order web/out 3\nweb/other logs', false],
])('the receipt %j is of the node web/out: %s', (key, expected) => {
  expect(hasReceipt(new Map([[key, []]]), 'web/out')).toBe(expected);
});
