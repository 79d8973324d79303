/** The variable `is_error`. It reads a record's fields once, and decodes nothing. */
import { fieldNumber, LogRecord, Span, SpanEvent } from '../otlp/schema.ts';
import { namesFrom, SEVERITY_ERROR } from '../otlp/severity.ts';
import { SpanOutline } from '../otlp/span-outline.ts';
import { FieldReader, readVarint } from '../otlp/wire.ts';
import { findField, findStringValue, sameBytes, utf8 } from './direct/search.ts';
import type { Frame } from './frame.ts';

const EVENTS = fieldNumber(Span, 'events');
const NAME = fieldNumber(SpanEvent, 'name');
const SEVERITY_NUMBER = fieldNumber(LogRecord, 'severity_number');
const SEVERITY_TEXT = fieldNumber(LogRecord, 'severity_text');
const ATTRIBUTES = fieldNumber(LogRecord, 'attributes');
const EVENT_NAME = fieldNumber(LogRecord, 'event_name');
const KEY = 1;
const STATUS_ERROR = 2;

const EXCEPTION = [utf8('exception')];
const EXCEPTION_KEYS = ['exception.type', 'exception.message', 'exception.stacktrace'].map(utf8);
/** Where SDKs put an event's name before log records had a field for it. */
const EVENT_NAME_KEY = [utf8('event.name')];
const CRASHES = ['device.crash', 'app.crash'].map(utf8);
const LEVELS = namesFrom(SEVERITY_ERROR).map(utf8);

function isOneOf(bytes: Uint8Array, start: number, end: number, texts: readonly Uint8Array[]): boolean {
  for (let i = 0; i < texts.length; i++)
    if (texts[i].length === end - start && sameBytes(bytes, start, texts[i])) return true;
  return false;
}

function isErrorLevel(bytes: Uint8Array, from: number, to: number): boolean {
  const SPACE = 0x20;
  const LOWER_CASE = 0x20;
  let start = from;
  let end = to;
  while (start < end && bytes[start] <= SPACE) start++;
  while (start < end && bytes[end - 1] <= SPACE) end--;
  for (const level of LEVELS) {
    if (level.length !== end - start) continue;
    let same = 0;
    while (same < level.length && (bytes[start + same] | LOWER_CASE) === level[same]) same++;
    if (same === level.length) return true;
  }
  return false;
}

const outline = new SpanOutline();

function inSpan(frame: Frame): boolean {
  const { statusCode, eventsStart, eventsEnd } = outline.read(frame.cursor);
  if (statusCode === STATUS_ERROR) return true;
  const { bytes } = frame;
  for (const event = new FieldReader(bytes, eventsStart, eventsEnd); event.find(EVENTS); )
    if (isOneOf(bytes, findField(frame, event.start, event.end, NAME), frame.end, EXCEPTION)) return true;
  return false;
}

function inLog(frame: Frame, { number, start, end, bytes }: FieldReader): boolean {
  if (number === SEVERITY_NUMBER) return (readVarint(bytes, start) | 0) >= SEVERITY_ERROR;
  if (number === SEVERITY_TEXT) return isErrorLevel(bytes, start, end);
  if (number === EVENT_NAME) return isOneOf(bytes, start, end, CRASHES);
  if (number !== ATTRIBUTES) return false;
  const key = findField(frame, start, end, KEY);
  if (isOneOf(bytes, key, frame.end, EXCEPTION_KEYS)) return true;
  return (
    isOneOf(bytes, key, frame.end, EVENT_NAME_KEY) &&
    isOneOf(bytes, findStringValue(frame, start, end), frame.end, CRASHES)
  );
}

export function isError(frame: Frame): boolean {
  const { signal, bytes, start, end } = frame.cursor;
  if (signal !== 'logs') return signal === 'traces' && inSpan(frame);
  for (const field = new FieldReader(bytes, start, end); field.next(); ) if (inLog(frame, field)) return true;
  return false;
}
