/**
 * Where the records of a payload are. One walk serves all three signals: a record sits in a chain of containers,
 * which is resource and scope for logs and traces, and resource, scope, metric and its data for metrics.
 *
 * Invariant, kept by the scan: in every container but the root, the fields that lead to records are adjacent. A
 * container is therefore `[before][children][after]`, and a splice copies the first and the last unread.
 */
import { type Field, leadsToRecords, type MessageType, RECORD_TYPES, ROOT, type Signal } from './schema.ts';
import { FieldReader } from './wire.ts';
import { Writer } from './writer.ts';

/** A record is four integers: where its tag begins, its content, and its innermost container. */
export const RECORD = { size: 4, tagStart: 0, start: 1, end: 2, container: 3 } as const;

export interface Container {
  readonly parent: Container | undefined;
  /** The parent's field that holds this container. */
  readonly field: Field;
  /** 0 for a resource's entry, 1 for a scope's, 2 for a metric, 3 for its data. */
  readonly level: number;
  readonly start: number;
  readonly end: number;
  childrenStart: number;
  childrenEnd: number;
  /** The `Resource` or `InstrumentationScope` message, at levels 0 and 1. Empty when there is none. */
  headStart: number;
  headEnd: number;
}

export interface RecordIndex {
  readonly signal: Signal;
  readonly bytes: Uint8Array;
  /** A plain array, because a typed one costs more to allocate than a small request costs to index. */
  readonly records: readonly number[];
  /** Only the containers that hold records directly. */
  readonly containers: readonly Container[];
  /** The root's fields other than its list of resources, gathered once because every splice ends with them. */
  readonly rootUnknown: Uint8Array | undefined;
}

const HEAD = 1;
const children = new Map<MessageType, readonly (Field | undefined)[]>();

function childFields(type: MessageType): readonly (Field | undefined)[] {
  let found = children.get(type);
  if (!found) {
    found = Array.from(type.byNumber, (field) => (field && leadsToRecords(field) ? field : undefined));
    children.set(type, found);
  }
  return found;
}

interface Building {
  readonly bytes: Uint8Array;
  readonly records: number[];
  readonly containers: Container[];
  filled: number;
}

export function indexRecords(signal: Signal, bytes: Uint8Array, count: number): RecordIndex {
  const index: Building = { bytes, records: new Array<number>(count * RECORD.size), containers: [], filled: 0 };
  const [resources] = ROOT[signal].fields;
  let unknown: Writer | undefined;
  for (const reader = new FieldReader(bytes); reader.next(); ) {
    if (reader.number === resources.number) addContainer(index, resources, reader.start, reader.end, undefined);
    else {
      unknown ??= new Writer();
      unknown.raw(bytes, reader.tagStart, reader.end);
    }
  }
  return { signal, bytes, records: index.records, containers: index.containers, rootUnknown: unknown?.finish() };
}

function addContainer(index: Building, field: Field, start: number, end: number, parent: Container | undefined): void {
  const level = parent ? parent.level + 1 : 0;
  const self: Container = {
    parent,
    field,
    level,
    start,
    end,
    childrenStart: -1,
    childrenEnd: 0,
    headStart: 0,
    headEnd: 0,
  };
  const leads = childFields(field.message as MessageType);
  let holdsRecords = false;
  for (const reader = new FieldReader(index.bytes, start, end); reader.next(); ) {
    const child = reader.number < leads.length ? leads[reader.number] : undefined;
    if (child === undefined) {
      if (reader.number !== HEAD || level > 1) continue;
      self.headStart = reader.start;
      self.headEnd = reader.end;
      continue;
    }
    if (self.childrenStart < 0) {
      self.childrenStart = reader.tagStart;
      holdsRecords = RECORD_TYPES.has(child.message as MessageType);
      if (holdsRecords) index.containers.push(self);
    }
    self.childrenEnd = reader.end;
    if (holdsRecords) addRecord(index, reader);
    else if (reader.end > reader.start) addContainer(index, child, reader.start, reader.end, self);
  }
}

function addRecord(index: Building, { tagStart, start, end }: FieldReader): void {
  const { records, filled } = index;
  records[filled + RECORD.tagStart] = tagStart;
  records[filled + RECORD.start] = start;
  records[filled + RECORD.end] = end;
  records[filled + RECORD.container] = index.containers.length - 1;
  index.filled = filled + RECORD.size;
}
