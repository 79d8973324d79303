/** Export responses and `google.rpc.Status`, in either encoding. */
import protobuf from 'protobufjs/minimal.js';
import type { Reply } from '../../endpoint/dialect.ts';
import type { Signal } from '../../otlp/schema.ts';
import { LENGTH, tagOf, VARINT } from '../../otlp/wire.ts';

export type Format = 'protobuf' | 'json';

const CONTENT_TYPE = { protobuf: 'application/x-protobuf', json: 'application/json' } as const;
const REJECTED_FIELD = { logs: 'rejectedLogRecords', metrics: 'rejectedDataPoints', traces: 'rejectedSpans' } as const;

/** gRPC's code for each status. */
const CODES: Readonly<Record<number, number>> = {
  400: 3,
  401: 16,
  403: 7,
  404: 5,
  405: 12,
  413: 8,
  415: 3,
  422: 3,
  429: 8,
  503: 14,
};

const WHOLE: Readonly<Record<Format, Reply>> = {
  protobuf: { status: 200, contentType: CONTENT_TYPE.protobuf, body: null },
  json: { status: 200, contentType: CONTENT_TYPE.json, body: '{}' },
};

/** Both messages are a number and a text. The plain writer, because the one on `Buffer` fails in workerd. */
function numberAndText(number: number, text: string): Uint8Array {
  const writer = new protobuf.Writer();
  if (number !== 0) writer.uint32(tagOf(1, VARINT)).uint32(number);
  return writer.uint32(tagOf(2, LENGTH)).string(text.toWellFormed()).finish();
}

export function accepted(format: Format, signal: Signal, leftOut: number, warnings: readonly string[]): Reply {
  if (leftOut === 0 && warnings.length === 0) return WHOLE[format];
  const errorMessage = warnings.join('; ');
  const body =
    format === 'json'
      ? JSON.stringify({
          partialSuccess: { ...(leftOut > 0 && { [REJECTED_FIELD[signal]]: String(leftOut) }), errorMessage },
        })
      : new protobuf.Writer().uint32(tagOf(1, LENGTH)).bytes(numberAndText(leftOut, errorMessage)).finish();
  return { ...WHOLE[format], body };
}

export function refused(format: Format, status: number, message: string): Reply {
  const code = CODES[status];
  return {
    status,
    contentType: CONTENT_TYPE[format],
    body: format === 'json' ? JSON.stringify({ code, message }) : numberAndText(code, message),
  };
}
