/** A space before a value sends it down the general path, which makes that path the reference for the short one. */
import { expect, test } from 'vitest';
import { Malformed } from '../limits.ts';
import { decodeJson } from './decode.ts';

function outcome(member, value, space) {
  const record = `{"flags":1,"${member}":${space}${value},"eventName":"after"}`;
  const body = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[${record}]}]}]}`;
  try {
    const { payload, unreadable, warnings } = decodeJson('logs', Buffer.from(body, 'latin1'));
    return [Buffer.from(payload.bytes).toString('hex'), unreadable, warnings.length].join();
  } catch (error) {
    if (error instanceof Malformed) return 'malformed';
    throw error;
  }
}

const differing = (member, values) =>
  values.filter((value) => outcome(member, value, '') !== outcome(member, value, ' '));

const texts = Array.from({ length: 140 }, (_, length) => `"${'x'.repeat(length)}"`);
const times = Array.from({ length: 2000 }, (_, i) => (BigInt(i) * 5_000_000_123_456_789n + BigInt(i % 3) - 1n) >> 32n)
  .flatMap((high) => [(high << 32n) - 1n, high << 32n])
  .concat([0n, 1n, 10n ** 19n - 1n, 10n ** 19n])
  .map((time) => `"${String(time).padStart(19, '0')}"`);

test.each([
  ['timeUnixNano', times],
  ['severityNumber', Array.from({ length: 300 }, (_, number) => String(number))],
  ['droppedAttributesCount', ['0', '00', '07', '99', '100', '1.0', '1e1']],
  ['severityText', texts],
  ['body', texts.map((text) => `{"stringValue":${text}}`)],
])('%s is the same by either path, at every length and boundary', (member, values) => {
  expect(differing(member, values)).toEqual([]);
});

test.each([
  ['timeUnixNano', '"1766620800123456789"'],
  ['severityNumber', '17'],
  ['severityText', '"ERROR"'],
  ['body', '{"stringValue":"paid"}'],
  ['spanId', '"00f067aa0ba902b7"'],
])('%s is the same by either path, with any one byte changed', (member, value) => {
  const changed = [...value].flatMap((_, at) =>
    Array.from({ length: 256 }, (_, byte) => value.slice(0, at) + String.fromCharCode(byte) + value.slice(at + 1)),
  );
  expect(outcome(member, value, '')).toMatch(/^0a.*,0,0$/);
  expect(differing(member, changed)).toEqual([]);
});

test('a body that ends inside any of them is malformed', () => {
  const record = `{"timeUnixNano":"1766620800123456789","severityNumber":17,"severityText":"${'x'.repeat(40)}",
    "body":{"stringValue":"${'y'.repeat(40)}"},"traceId":"4bf92f3577b34da6a3ce929d0e0e4736"}`;
  const body = Buffer.from(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[${record}]}]}]}`);
  for (let end = 1; end < body.length; end++)
    expect(() => decodeJson('logs', body.subarray(0, end))).toThrow(Malformed);
});
