import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyMessage, seeded } from '../../test/support/arbitrary.ts';
import { payloadOf } from '../../test/support/oracle.ts';
import { traces } from '../../test/support/telemetry.ts';
import { fieldNumber, Span } from './schema.ts';
import { SpanOutline } from './span-outline.ts';
import { viewOf } from './view.ts';
import { FieldReader, readString } from './wire.ts';

test('gives what each span says, and nothing of the one before', () => {
  const outline = new SpanOutline();
  const property = fc.property(fc.array(anyMessage(Span), { minLength: 1, maxLength: 3 }), (spans) => {
    for (const cursor = payloadOf('traces', traces(spans)).cursor(); cursor.next(); ) {
      const { bytes, start, end, position } = cursor;
      const { name = '', trace_state = '', kind = 0, status, ...span } = spans[position];
      const nanoseconds = (span.end_time_unix_nano ?? 0n) - (span.start_time_unix_nano ?? 0n);
      const attribute = new FieldReader(bytes, start, end);
      outline.read(cursor);
      expect(readString(bytes, outline.nameStart, outline.nameEnd)).toBe(name);
      expect(readString(bytes, outline.traceStateStart, outline.traceStateEnd)).toBe(trace_state);
      expect(outline.durationMs(viewOf(bytes))).toBe(Math.max(0, Number(nanoseconds)) / 1e6);
      const events = new FieldReader(bytes, outline.eventsStart, outline.eventsEnd);
      for (const _ of span.events ?? []) expect(events.find(fieldNumber(Span, 'events'))).toBe(true);
      expect(events.next()).toBe(false);
      expect(outline).toMatchObject({
        kind: kind >>> 0,
        statusCode: (status?.code ?? 0) >>> 0,
        attributesStart: attribute.find(fieldNumber(Span, 'attributes')) ? attribute.tagStart : end,
      });
    }
  });
  fc.assert(property, seeded(100));
});
