import type { Call } from '../../component/context.ts';
import { wideNumber } from '../../otlp/json/output.ts';
import type { Payload } from '../../otlp/payload.ts';
import { fieldNumber } from '../../otlp/schema.ts';
import { FieldReader, readFixed32 } from '../../otlp/wire.ts';

const MINUTE = 60_000;

/** The times that Datadog publishes for each intake, in milliseconds from now. */
const WINDOWS = {
  logs: { from: -18 * 60 * MINUTE, to: Infinity, warning: 'Datadog may discard logs that are more than 18 hours old' },
  metrics: {
    from: -60 * MINUTE,
    to: 10 * MINUTE,
    warning: 'Datadog may discard points that are more than 1 hour old or 10 minutes ahead',
  },
};

/**
 * Counts the records that Datadog may accept and then discard for their time. They are sent all the same: an account
 * can be set to take old points, and the intake alone knows.
 */
export function noteUntimely(signal: keyof typeof WINDOWS, payload: Payload, call: Call): void {
  const { from, to, warning } = WINDOWS[signal];
  const now = Date.now();
  const reader = new FieldReader(payload.index.bytes);
  const untimely = payload.positions(({ type, bytes, start, end }) => {
    if (!reader.open(bytes, start, end).find(fieldNumber(type, 'time_unix_nano'))) return false;
    const millis = wideNumber(readFixed32(bytes, reader.start + 4), readFixed32(bytes, reader.start)) / 1e6;
    return millis > 0 && (millis < now + from || millis > now + to);
  });
  if (untimely.length === 0) return;
  call.note('outside_time_window', untimely.length);
  call.warn(warning);
}
