import { expect, it } from 'vitest';
import { concat, delimited } from '../../../test/fuzz/protobuf-spellings.ts';
import { encodeMessage } from '../../../test/support/oracle.ts';
import { HistogramDataPoint, LogRecord } from '../schema.ts';
import { messageToJson } from './encode.ts';

const print = (type, bytes) => messageToJson(type, bytes, 0, bytes.length);

it('writes ids in hex, other bytes in base64, 64-bit integers as strings and enums as numbers', () => {
  const record = {
    time_unix_nano: 2n ** 64n - 1n,
    severity_number: 17,
    body: { bytes_value: Uint8Array.of(255) },
    span_id: new Uint8Array(8).fill(0xab),
  };
  expect(print(LogRecord, encodeMessage(LogRecord, record))).toBe(
    '{"timeUnixNano":"18446744073709551615","severityNumber":17,"body":{"bytesValue":"/w=="},"spanId":"abababababababab"}',
  );
});

it('keeps the doubles that JSON.stringify loses', () => {
  const point = { explicit_bounds: [-Infinity, -0, Number.NaN, Infinity] };
  expect(print(HistogramDataPoint, encodeMessage(HistogramDataPoint, point))).toBe(
    '{"explicitBounds":["-Infinity",-0,"NaN","Infinity"]}',
  );
});

it('writes a list once when other fields stand between its elements, and leaves unknown fields out', () => {
  const attribute = (key) => delimited(6, delimited(1, key));
  const bytes = concat(attribute('a'), delimited(3, 'INFO'), delimited(99, 'later'), attribute('b'));
  expect(print(LogRecord, bytes)).toBe('{"severityText":"INFO","attributes":[{"key":"a"},{"key":"b"}]}');
});
