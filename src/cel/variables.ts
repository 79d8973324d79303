/** The variables of every kind of expression. A name has one type, wherever it is allowed. */
import type { Container } from '../otlp/record-index.ts';
import * as schema from '../otlp/schema.ts';
import { fail } from './error.ts';
import type { Frame } from './frame.ts';
import { isError } from './is-error.ts';
import type { RequestInfo } from './request.ts';
import { TIMESTAMP, timestampOfMillis } from './time.ts';
import { DataPoint, Message, viewOf } from './views.ts';

/** How often a value changes, from never to every record. Each enclosing loop adds a level above these. */
export const LEVEL = { constant: 0, event: 1, resource: 2, scope: 3, metric: 4, record: 5 } as const;

/** Finds a range of `frame.bytes`: returns its start and leaves its end in `frame.end`. */
export type Locate = (frame: Frame) => number;

export interface Variable {
  readonly type: string;
  readonly level: number;
  /** The message type that it is, or is a list of. */
  readonly message?: schema.MessageType;
  /** Set for a variable that is one message. */
  readonly locate?: Locate;
  readonly read: (frame: Frame) => unknown;
}

export const REQUEST_FIELDS: Readonly<Record<string, string>> = {
  source: 'string',
  key: 'string',
  ip: 'string',
  country: 'string',
  user_agent: 'string',
  origin: 'string',
  received_at: TIMESTAMP,
  headers: 'map<string, string>',
};

const NO_REQUEST: RequestInfo = {
  source: '',
  key: '',
  ip: '',
  country: '',
  user_agent: '',
  origin: '',
  received_at: 0,
  headers: new Map(),
  geo: {},
};

/** An event that came without a request reads as one with every field unset. */
export const requestOf = (frame: Frame): RequestInfo => frame.request ?? NO_REQUEST;

export class RequestView extends Message {
  readonly fieldNames = Object.keys(REQUEST_FIELDS);

  constructor(private readonly request: RequestInfo) {
    super();
  }

  get(name: string): unknown {
    if (!Object.hasOwn(REQUEST_FIELDS, name)) fail('no such field in Request');
    return name === 'received_at' ? timestampOfMillis(this.request.received_at) : this.request[name as 'key'];
  }

  has(name: string): boolean {
    return name === 'headers' ? this.request.headers.size > 0 : this.get(name) !== '';
  }
}

function range(frame: Frame, start: number, end: number): number {
  frame.end = end;
  return start;
}

const head = (frame: Frame, { headStart, headEnd }: Container): number => range(frame, headStart, headEnd);
const whole = (frame: Frame, { start, end }: Container): number => range(frame, start, end);
export const locateRecord: Locate = (frame) => range(frame, frame.cursor.start, frame.cursor.end);

function located(message: schema.MessageType, level: number, locate: Locate): Variable {
  const read = (frame: Frame): unknown =>
    viewOf(message, frame, locate(frame), frame.end, message === DataPoint ? frame.cursor.type : message);
  return { type: message.name, level, message, locate, read };
}

const root = (signal: schema.Signal): Variable =>
  located(schema.ROOT[signal], LEVEL.event, (frame) => range(frame, 0, frame.bytes.length));

export const VARIABLES: ReadonlyMap<string, Variable> = new Map(
  Object.entries<Variable>({
    resource: located(schema.Resource, LEVEL.resource, (frame) => head(frame, frame.cursor.resource)),
    scope: located(schema.InstrumentationScope, LEVEL.scope, (frame) => head(frame, frame.cursor.scope)),
    record: located(schema.LogRecord, LEVEL.record, locateRecord),
    span: located(schema.Span, LEVEL.record, locateRecord),
    metric: located(schema.Metric, LEVEL.metric, (frame) => whole(frame, frame.cursor.metric as Container)),
    datapoint: located(DataPoint, LEVEL.record, locateRecord),
    attributes: {
      type: 'list<KeyValue>',
      level: LEVEL.record,
      message: schema.KeyValue,
      read: (frame) => viewOf(frame.cursor.type, frame, frame.cursor.start, frame.cursor.end).get('attributes'),
    },
    is_error: { type: 'bool', level: LEVEL.record, read: isError },
    signal: { type: 'string', level: LEVEL.event, read: (frame) => frame.cursor.signal },
    request: {
      type: 'Request',
      level: LEVEL.event,
      read: (frame) => new RequestView(requestOf(frame)),
    },
    logs: root('logs'),
    metrics: root('metrics'),
    traces: root('traces'),
  }),
);

/** Every message that a variable leads to, by its name as a type. */
export const MESSAGES = new Map<string, schema.MessageType>();

function addMessage({ message }: { readonly message?: schema.MessageType }): void {
  if (!message || MESSAGES.has(message.name)) return;
  MESSAGES.set(message.name, message);
  message.fields.forEach(addMessage);
}
VARIABLES.forEach(addMessage);

/** Per record, whatever its signal. */
export const COMMON_VARIABLES = ['resource', 'scope', 'attributes', 'is_error', 'signal', 'request'];

export const OWN_VARIABLES: Readonly<Record<schema.Signal, readonly string[]>> = {
  logs: ['record'],
  metrics: ['metric', 'datapoint'],
  traces: ['span'],
};
