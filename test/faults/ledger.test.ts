import { expect, it } from 'vitest';
import { value } from '../support/telemetry.ts';
import { asSent, Ledger } from './ledger.ts';
import { sinksOf } from './records.ts';

const [BATCHED, DURABLE, ORDERED, SAME_KEY] = [0, 1, 3, 19];

const meantFor = (sink, client, turn = undefined) =>
  asSent(client, 0, turn).filter((_, number) => sinksOf(client, number).includes(sink));

/** Acknowledges one request of each client, lets `deliver` fill the sinks, and names what the checker found. */
function check(clients, deliver) {
  const ledger = new Ledger();
  for (const client of clients) ledger.close(client, ledger.open(client), 'acknowledged');
  deliver(ledger);
  return { totals: ledger.balance(), received: ledger.received, found: [...ledger.violations.keys()] };
}

it('accounts for every record of a faithful delivery, and counts duplicates', () => {
  const records = meantFor('drained', DURABLE);
  expect(check([DURABLE], (ledger) => ledger.arrived('drained', [...records, records[0]]))).toEqual({
    totals: { sent: 50, delivered: 45, dropped: 5, rejected: 0, refused: 0 },
    received: { drained: { records: 45, duplicates: 1 } },
    found: [],
  });
});

it.each([
  ['lost', (records) => records.slice(1)],
  ['changed', ([first, ...rest]) => [{ ...first, record: { ...first.record, name: 'other' } }, ...rest]],
  ['changed', ([first, ...rest]) => [{ ...first, resource: { attributes: [{ key: 'a', value: value(1) }] } }, ...rest]],
  ['at the wrong sink', () => asSent(DURABLE, 0)],
  ['never sent', (records) => [...records, ...asSent(DURABLE, 1)]],
])('finds a record that is %s', (violation, spoil) => {
  const { found } = check([DURABLE], (ledger) => ledger.arrived('drained', spoil(meantFor('drained', DURABLE))));
  expect(found).toEqual([violation]);
});

it('finds a record that reached only one of its sinks', () => {
  expect(check([BATCHED], (ledger) => ledger.arrived('all', meantFor('all', BATCHED))).found).toEqual(['lost']);
});

it('finds disorder between requests and within one, and takes a repeat for none', () => {
  const [first, second] = [meantFor('ordered', ORDERED, '1'), meantFor('ordered', SAME_KEY, '2')];
  const found = (...records) =>
    check([ORDERED, SAME_KEY], (ledger) => {
      ledger.arrived('ordered', records.flat());
      ledger.arrived('ordered-nats', [...first, ...second]);
    }).found;
  expect(found(first, second, first, second)).toEqual([]);
  expect(found(second, first)).toEqual(['out of order']);
  expect(found(first.toReversed(), second)).toEqual(['out of order']);
});

it('finds a good request that was rejected, and one that never ended', () => {
  const { found } = check([], (ledger) => {
    ledger.close(DURABLE, ledger.open(DURABLE), 'rejected');
    ledger.open(DURABLE);
  });
  expect(found).toEqual(['wrongly answered', 'unaccounted for']);
});
