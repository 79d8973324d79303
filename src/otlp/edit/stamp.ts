import { Buffer } from 'node:buffer';
import { encode } from '../objects.ts';
import { Payload } from '../payload.ts';
import { AnyValue, KeyValue, type MessageType, Resource, ROOT } from '../schema.ts';
import { FieldReader } from '../wire.ts';
import { Writer } from '../writer.ts';
import { readKey } from './keys.ts';
import { Patches } from './patches.ts';
import { fromPlain } from './plain.ts';

type Attributes = ReadonlyMap<string, string | number | boolean>;

interface Prepared {
  readonly keys: readonly Buffer[];
  /** The attributes, as fields of a `Resource`. */
  readonly fields: Uint8Array;
}

const RESOURCES = 1;
const RESOURCE = 1;
const prepared = new WeakMap<Attributes, Prepared>();

function prepare(attributes: Attributes): Prepared {
  let found = prepared.get(attributes);
  if (!found) {
    const list = [...attributes].map(([key, value]) => ({ key, value: fromPlain(value) }));
    found = {
      keys: list.map(({ key }) => Buffer.from(key)),
      fields: encode(new Writer(), Resource, { attributes: list }).finish(),
    };
    prepared.set(attributes, found);
  }
  return found;
}

/**
 * Sets the attributes on every resource, and removes those keys from every other attribute list. Only the messages
 * whose bytes spell one of the keys are read. What is worked out from `attributes` is kept, so it must not change.
 */
export function stamp(payload: Payload, attributes: Attributes): Payload {
  if (attributes.size === 0 || payload.count === 0) return payload;
  const { keys, fields } = prepare(attributes);
  const { bytes } = payload;
  const mentions = mentionsOf(keys, bytes);
  const patches = new Patches();
  const out = new Writer(bytes.length + 8 * (fields.length + 8));

  function strip(type: MessageType, start: number, end: number): void {
    for (const reader = new FieldReader(bytes, start, end); mentions(reader.end, end) && reader.next(); ) {
      const inner = type.byNumber[reader.number]?.message;
      if (!inner || inner === AnyValue || inner === Resource || !mentions(reader.start, reader.end)) continue;
      if (inner !== KeyValue) strip(inner, reader.start, reader.end);
      else if (attributes.has(readKey(bytes, reader.start, reader.end))) patches.remove(reader.tagStart);
    }
  }

  function writeResource(start: number, end: number): void {
    const mark = out.begin(RESOURCE, end - start + fields.length);
    for (const reader = new FieldReader(bytes, start, end); reader.find(1); ) {
      if (attributes.has(readKey(bytes, reader.start, reader.end))) patches.remove(reader.tagStart);
    }
    patches.apply(out, bytes, start, end).raw(fields).end(mark);
  }

  for (const entry = new FieldReader(bytes); entry.next(); ) {
    if (entry.number !== RESOURCES) {
      out.raw(bytes, entry.tagStart, entry.end);
      continue;
    }
    const mark = out.begin(RESOURCES, entry.end - entry.start + fields.length);
    const resource = new FieldReader(bytes, entry.start, entry.end);
    if (resource.find(RESOURCE)) {
      writeResource(resource.start, resource.end);
      patches.remove(resource.tagStart);
    } else writeResource(0, 0);
    strip(ROOT[payload.signal].fields[0].message as MessageType, entry.start, entry.end);
    patches.apply(out, bytes, entry.start, entry.end).end(mark);
  }
  return Payload.trusted(payload.signal, out.finish(), payload.count);
}

/** Whether one of the keys may occur in a range. Ranges must be asked for in the order of their starts. */
function mentionsOf(keys: readonly Buffer[], bytes: Uint8Array): (start: number, end: number) => boolean {
  const haystack = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const next = keys.map(() => -1);
  return (start, end) => {
    for (let i = 0; i < keys.length; i++) {
      if (next[i] < start) {
        const found = haystack.indexOf(keys[i], start);
        next[i] = found < 0 ? bytes.length + 1 : found;
      }
      if (next[i] <= end) return true;
    }
    return false;
  };
}
