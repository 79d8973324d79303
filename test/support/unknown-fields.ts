/** Fields that no OTLP message has, as a newer client would send them. */

import { decodeProtobuf } from '../../src/otlp/protobuf.ts';
import { type MessageType, ROOT } from '../../src/otlp/schema.ts';
import { FieldReader } from '../../src/otlp/wire.ts';
import { Writer } from '../../src/otlp/writer.ts';

const UNKNOWN = 99;

function plant(out: Writer, type: MessageType, bytes: Uint8Array, start: number, end: number, text: string) {
  for (const at = new FieldReader(bytes, start, end); at.next(); ) {
    const inner = type.byNumber[at.number]?.message;
    if (inner) {
      const mark = out.begin(at.number);
      plant(out, inner, bytes, at.start, at.end, text).end(mark);
    } else out.raw(bytes, at.tagStart, at.end);
  }
  return out.stringField(UNKNOWN, text);
}

/** The payload with one more field, which holds `text`, in every message. */
export function withUnknownFields({ signal, bytes }, text = 'from the future') {
  return decodeProtobuf(signal, plant(new Writer(), ROOT[signal], bytes, 0, bytes.length, text).finish()).payload;
}

/** The names of the messages in which `withUnknownFields` would plant a field, and that have none. */
export function messagesWithoutUnknown({ signal, bytes }) {
  const found = new Set<string>();
  const visit = (type: MessageType, start: number, end: number) => {
    if (!new FieldReader(bytes, start, end).find(UNKNOWN)) found.add(type.name);
    for (const at = new FieldReader(bytes, start, end); at.next(); ) {
      const inner = type.byNumber[at.number]?.message;
      if (inner) visit(inner, at.start, at.end);
    }
  };
  visit(ROOT[signal], 0, bytes.length);
  return [...found];
}
