/** What Weir stores in JetStream: an uncompressed OTLP protobuf export request, under these headers. */

export type Headers = Readonly<Record<string, string>>;

export const SIGNAL_HEADER = 'Weir-Signal';
export const FORMAT_HEADER = 'Weir-Format';
/** JetStream discards a message whose id it has stored within the stream's duplicate window. */
export const ID_HEADER = 'Nats-Msg-Id';

/** Marks a dead letter, with the subject of the message that it is a copy of. */
export const SUBJECT_HEADER = 'Weir-Subject';

/** Changes when a reader of this version would misread the body. A message without the header is of this version. */
export const FORMAT = '1';

/** What headers take of `max_payload`. */
export function headerBytes(headers: Headers): number {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  return new TextEncoder().encode(`NATS/1.0\r\n${lines.join('')}\r\n`).length;
}
