/**
 * Rebuilds a well-framed protobuf body that the scan did not find clean, with the meaning that protobuf gives it:
 * of a singular field that occurs twice the last value stays, and two messages merge. Records that are clean are
 * copied. The rest is written in order of field number, with unknown fields last.
 */
import type { Findings } from './decoded.ts';
import { flawCost } from './flaw-cost.ts';
import { MAX_RECORDS, Malformed, TooLarge, tooManyRecords } from './limits.ts';
import { Payload } from './payload.ts';
import { OLD_SCOPES, scan } from './scan.ts';
import { type Field, KeyValue, type MessageType, Metric, RECORD_TYPES, ROOT, type Signal } from './schema.ts';
import { isUtf8 } from './utf8.ts';
import { FieldReader, LENGTH, readString, wireTypeOf } from './wire.ts';
import { Writer } from './writer.ts';

/** The pieces of one message, as start and end offsets in turn. There are several when occurrences merge. */
type Ranges = number[];

/** The pieces are held in memory, and no encoder writes a message in more than a few. */
const MAX_PIECES = 10_000;

/** A known field came with another wire type than its own, so its value cannot be read. */
class Unreadable {
  constructor(readonly why: string) {}
}

const isReadable = (field: Field, at: FieldReader): boolean =>
  at.number === field.number && (at.wireType === wireTypeOf(field) || (field.repeated && at.wireType === LENGTH));

export function repair(signal: Signal, bytes: Uint8Array, findings: Findings): Payload {
  const rebuild = new Rebuild(bytes, findings);
  try {
    rebuild.message(ROOT[signal], [0, bytes.length]);
  } catch (error) {
    throw error instanceof Unreadable ? new Malformed(`invalid protobuf ${error.why}`) : error;
  }
  return Payload.trusted(signal, rebuild.out.finish(), rebuild.records);
}

class Rebuild {
  readonly out: Writer;
  records = 0;
  private readonly view: DataView;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly findings: Findings,
  ) {
    this.out = new Writer(bytes.length + 1024);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Steps through the fields again on every call, so that nothing is held per occurrence. */
  private each(ranges: Ranges, visit: (at: FieldReader) => void): void {
    const reader = new FieldReader(this.bytes);
    for (let i = 0; i < ranges.length; i += 2) {
      for (reader.open(this.bytes, ranges[i], ranges[i + 1]); reader.next(); ) visit(reader);
    }
  }

  message(type: MessageType, ranges: Ranges): void {
    const isResource = type.byName.has('resource');
    const isOldScope = (at: FieldReader): boolean => isResource && at.number === OLD_SCOPES && at.wireType === LENGTH;
    let present = 0;
    let unknown = false;
    let chosen: Field | undefined;
    let chosenFrom = 0;
    this.each(ranges, (at) => {
      const field = type.byNumber[at.number];
      if (!field) {
        unknown = true;
        return;
      }
      if (!isReadable(field, at)) {
        const why = `at byte ${at.tagStart}: ${type.name}.${field.name} has wire type ${at.wireType}`;
        if (flawCost(type, field) !== 'itself') throw new Unreadable(why);
        this.findings.fieldLeftOut(() => why);
        return;
      }
      present |= 1 << field.number;
      if (!field.oneof || field === chosen) return;
      if (chosen) this.findings.repaired('duplicate_field');
      chosen = field;
      chosenFrom = at.tagStart;
    });
    for (const field of type.fields) {
      if ((present & (1 << field.number)) !== 0) {
        if (field.message === KeyValue) this.attributes(type, field, ranges);
        else if (field.repeated) this.each(ranges, (at) => isReadable(field, at) && this.element(field, at));
        else if (!field.oneof || field === chosen) this.singular(field, ranges, field.oneof ? chosenFrom : 0);
      } else if (unknown && isResource && field.repeated) {
        this.each(ranges, (at) => isOldScope(at) && this.oldScope(field, at));
      }
    }
    if (!unknown) return;
    this.each(
      ranges,
      (at) => type.byNumber[at.number] || isOldScope(at) || this.out.raw(this.bytes, at.tagStart, at.end),
    );
  }

  /** The scan took this for an unknown field, so its framing has yet to be checked. */
  private oldScope(field: Field, at: FieldReader): void {
    scan(field.message as MessageType, this.bytes, at.start, at.end);
    this.element(field, at);
  }

  private singular(field: Field, ranges: Ranges, from: number): void {
    const pieces: Ranges = [];
    let count = 0;
    let tagStart = 0;
    this.each(ranges, (at) => {
      if (!isReadable(field, at) || at.tagStart < from) return;
      count++;
      tagStart = at.tagStart;
      if (!field.message) pieces.length = 0;
      if (!field.message || at.end > at.start) pieces.push(at.start, at.end);
      if (pieces.length > 2 * MAX_PIECES) throw new TooLarge(`${field.name} occurs more than ${MAX_PIECES} times`);
    });
    if (count > 1) this.findings.repaired('duplicate_field');
    if (field.message) this.nested(field, pieces);
    else this.scalar(field, tagStart, pieces[0], pieces[1]);
  }

  private element(field: Field, at: FieldReader): void {
    if (!field.message) this.scalar(field, at.tagStart, at.start, at.end);
    else if (RECORD_TYPES.has(field.message)) this.record(field, at.start, at.end);
    else if (field.message === Metric) this.metric(field, at.start, at.end);
    else this.nested(field, [at.start, at.end]);
  }

  private nested(field: Field, ranges: Ranges): void {
    const mark = this.out.begin(field.number, ranges.length > 0 ? ranges[1] - ranges[0] : 0);
    this.message(field.message as MessageType, ranges);
    this.out.end(mark);
  }

  /** Writes a message, or nothing if it is unreadable. */
  private attempt(field: Field, start: number, end: number): Unreadable | undefined {
    const before = this.out.length;
    try {
      this.nested(field, [start, end]);
      return undefined;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.out.length = before;
      return error;
    }
  }

  private record(field: Field, start: number, end: number): void {
    const { clean } = scan(field.message as MessageType, this.bytes, start, end);
    if (clean) this.out.bytesField(field.number, this.bytes, start, end);
    const flaw = clean ? undefined : this.attempt(field, start, end);
    if (flaw) this.findings.leftOut(() => flaw.why);
    else this.records++;
    if (this.records + this.findings.unreadable > MAX_RECORDS) throw tooManyRecords();
  }

  /** Accounts for every point. A flaw that costs the metric is found before any of them is written. */
  private metric(field: Field, start: number, end: number): void {
    const { findings } = this;
    const due = this.records + findings.unreadable + scan(Metric, this.bytes, start, end).records;
    const flaw = this.attempt(field, start, end);
    const missing = due - this.records - findings.unreadable;
    if (flaw) findings.leftOut(() => flaw.why, Math.max(1, missing));
    else if (missing > 0) findings.leftOut(() => 'a metric holds two kinds of data, and the last was kept', missing);
  }

  private scalar(field: Field, tagStart: number, start: number, end: number): void {
    if (field.kind === 'string' && !isUtf8(this.bytes, this.view, start, end)) {
      this.findings.repaired('utf8');
      this.out.stringField(field.number, readString(this.bytes, start, end));
    } else if (field.idLength > 0 && end > start && end - start !== field.idLength) this.findings.repaired('id');
    else this.out.raw(this.bytes, tagStart, end);
  }

  /** Keys are compared after their own repair, because two broken keys can become the same one. */
  private attributes(type: MessageType, field: Field, ranges: Ranges): void {
    const last = new Map<string, number>();
    const key = new FieldReader(this.bytes);
    this.each(ranges, (at) => {
      if (!isReadable(field, at)) return;
      let name = '';
      for (key.open(this.bytes, at.start, at.end); key.find(1); ) name = readString(this.bytes, key.start, key.end);
      if (last.delete(name)) this.findings.repaired('duplicate_key');
      last.set(name, at.tagStart);
    });
    for (const tagStart of last.values()) {
      key.open(this.bytes, tagStart, this.bytes.length).next();
      const flaw = this.attempt(field, key.start, key.end);
      if (flaw && flawCost(type, field) !== 'itself') throw flaw;
      if (flaw) this.findings.fieldLeftOut(() => flaw.why);
    }
  }
}
