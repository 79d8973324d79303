/** A JSON body, read one record at a time so that the whole of it is never held as objects. */
import { ARRAY, type Bracket, JsonReader, OBJECT, STRING, utf8Text } from '../../otlp/json/reader.ts';
import { MAX_DEPTH, MAX_RECORDS, TOO_DEEP, TooLarge } from '../../otlp/limits.ts';
import { readString } from '../../otlp/wire.ts';
import { Writer } from '../../otlp/writer.ts';
import { type Output, Unreadable } from './output.ts';

/** An integer is a bigint. One past 64 signed bits, as half of all `dd.trace_id`s are, is a string, to keep its digits. */
export type Json = string | bigint | number | boolean | null | Json[] | JsonObject;
export type JsonObject = Map<string, Json>;

const INTEGER = /^-?\d+$/;
const MAX_INTEGER_LENGTH = 20;

/** Time goes with the number of values, and a body of tiny ones holds ten million. */
const MAX_BODY_VALUES = 8 * MAX_RECORDS;

export class JsonRecords extends JsonReader {
  private readonly scratch = new Writer();
  private values = 0;

  constructor(
    body: Uint8Array,
    private readonly output: Output,
  ) {
    super(utf8Text(body));
  }

  /** Reads an object and visits it. If it is unreadable it is left out, as `count(object)` records. */
  record(visit: (record: JsonObject) => void, count?: (record: JsonObject) => number): void {
    const start = this.at;
    let record: JsonObject | undefined;
    this.output.attempt(
      () => {
        if (this.peek() !== OBJECT) throw new Unreadable(`the value at byte ${this.at} is not an object`);
        record = this.object(0);
        visit(record);
      },
      () => (record && count ? count(record) : 1),
    );
    if (record) return;
    this.at = start;
    this.skip();
  }

  /** Most log messages hold an escape, and one buffer serves them all. */
  private text(): string {
    const { scratch } = this;
    scratch.length = 0;
    this.copyString(scratch);
    return readString(scratch.bytes, 0, scratch.length);
  }

  /** Every member and element ends here, also one that is skipped. */
  override next(bracket: Bracket): boolean {
    if (++this.values > MAX_BODY_VALUES) throw new TooLarge(`more than ${MAX_BODY_VALUES} JSON values in one request`);
    return super.next(bracket);
  }

  override finish(): void {
    super.finish();
    for (let i = 0; i < this.repairedStrings; i++) this.output.findings.repaired('utf8');
  }

  /** `depth` is the number of values that the members are inside of. */
  private object(depth: number): JsonObject {
    const object: JsonObject = new Map();
    for (let more = this.enter(OBJECT); more; more = this.next(OBJECT)) {
      const key = this.key();
      if (object.has(key)) this.output.findings.repaired('duplicate_key');
      object.set(key, this.value(depth));
    }
    return object;
  }

  private value(depth: number): Json {
    if (depth >= MAX_DEPTH) throw this.malformed(TOO_DEEP);
    this.output.countValue();
    const first = this.peek();
    if (first === STRING) return this.text();
    if (first === OBJECT) return this.object(depth + 1);
    if (first !== ARRAY) return this.scalar(this.word());
    const list: Json[] = [];
    for (let more = this.enter(ARRAY); more; more = this.next(ARRAY)) list.push(this.value(depth + 1));
    return list;
  }

  private scalar(word: string): Json {
    if (word === 'null') return null;
    if (word === 'true' || word === 'false') return word === 'true';
    if (!INTEGER.test(word)) return Number(word);
    const integer = word.length <= MAX_INTEGER_LENGTH ? BigInt(word) : undefined;
    return integer !== undefined && BigInt.asIntN(64, integer) === integer ? integer : word;
  }
}
