/** From JSON values to OTLP values in one pass, with no objects in between. */

import { KeySet } from '../key-set.ts';
import { MAX_DEPTH, TOO_DEEP, TooLarge } from '../limits.ts';
import { FIXED64, readString, readVarint, skipVarint, VARINT } from '../wire.ts';
import type { Writer } from '../writer.ts';
import { NumberReader } from './numbers.ts';
import { ARRAY, type JsonReader, OBJECT, STRING } from './reader.ts';

const ANY = { string: 1, bool: 2, int: 3, double: 4, array: 5, kvlist: 6 } as const;
const KEY = 1;
const VALUE = 2;
const ELEMENT = 1;

const ZERO = 0x30;
const POINT = 0x2e;
const LOWER_CASE = 0x20;
const LETTER_E = 0x65;
const TRUE = 0x74727565;
const FALS = 0x66616c73;

/** So many digits always fit in 32 bits, and no more than `LONG_DIGITS` in 64. */
const SHORT_DIGITS = 9;
const LONG_DIGITS = 20;

export class ValueWriter {
  /** False once an object has had a key twice. */
  clean = true;
  readonly keys = new KeySet();
  private readonly numbers: NumberReader;
  private count = 0;

  constructor(
    private readonly json: JsonReader,
    private readonly out: Writer,
    private readonly maxValues = Number.POSITIVE_INFINITY,
  ) {
    this.numbers = new NumberReader(json);
  }

  /** Starts afresh on another document, also after a failure. */
  reset(): void {
    this.clean = true;
    this.count = 0;
    this.keys.reset();
  }

  /** Opens a `KeyValue` and writes the next member's name into it. `endMember` takes the mark that it returns. */
  beginMember(field: number): number {
    const mark = this.out.begin(field);
    this.string(KEY);
    this.json.colon();
    return mark;
  }

  endMember(mark: number, depth: number): void {
    const { out } = this;
    this.value(VALUE, depth);
    out.end(mark);
    const keyLength = skipVarint(out.bytes, mark) + 1;
    const key = skipVarint(out.bytes, keyLength);
    this.keys.add(out.bytes, key, key + readVarint(out.bytes, keyLength));
  }

  /** Ends the list of members that began when `keys.size` was `mark`. */
  closeMembers(mark: number): void {
    if (this.keys.close(this.out.bytes, mark)) this.clean = false;
  }

  /** Writes the next value as an `AnyValue`. `depth` counts from 1. */
  value(field: number, depth: number): void {
    const { json, out } = this;
    if (depth > MAX_DEPTH) throw json.malformed(TOO_DEEP);
    if (this.count++ > this.maxValues) throw new TooLarge(`more than ${this.maxValues} values in one JSON body`);
    const mark = out.begin(field);
    const first = json.peek();
    if (first === STRING) this.string(ANY.string);
    else if (first === OBJECT) this.object(depth);
    else if (first === ARRAY) this.array(depth);
    else if (!this.plainNumber() && !this.boolean()) this.word(json.word());
    out.end(mark);
  }

  private string(field: number): void {
    const mark = this.out.begin(field);
    this.json.copyString(this.out);
    this.out.end(mark);
  }

  private object(depth: number): void {
    const { json, out } = this;
    const mark = out.begin(ANY.kvlist);
    const keys = this.keys.size;
    for (let more = json.enter(OBJECT); more; more = json.next(OBJECT))
      this.endMember(this.beginMember(ELEMENT), depth + 1);
    this.closeMembers(keys);
    out.end(mark);
  }

  private array(depth: number): void {
    const { json, out } = this;
    const mark = out.begin(ANY.array);
    for (let more = json.enter(ARRAY); more; more = json.next(ARRAY)) this.value(ELEMENT, depth + 1);
    out.end(mark);
  }

  /** The usual numbers, without making a string of them. Reads nothing otherwise. */
  private plainNumber(): boolean {
    const { json, out } = this;
    const { bytes, end } = json;
    let { at } = json;
    let value = 0;
    for (; at < end && bytes[at] >= ZERO && bytes[at] <= ZERO + 9; at++) value = value * 10 + bytes[at] - ZERO;
    if (at === json.at || at === end || at - json.at > SHORT_DIGITS) return false;
    if (bytes[at] === POINT || (bytes[at] | LOWER_CASE) === LETTER_E) {
      const start = json.at;
      const read = this.numbers.double();
      out.tag(ANY.double, FIXED64).double(read ? this.numbers.value : Number(readString(bytes, start, json.at)));
    } else {
      json.at = at;
      out.tag(ANY.int, VARINT).varint(value);
    }
    return true;
  }

  private boolean(): boolean {
    const { json } = this;
    const { at, end, view } = json;
    const isTrue = at + 4 <= end && view.getInt32(at) === TRUE;
    if (!isTrue && !(at + 5 <= end && view.getInt32(at) === FALS && json.bytes[at + 4] === LETTER_E)) return false;
    json.at += isTrue ? 4 : 5;
    this.out.tag(ANY.bool, VARINT).varint(Number(isTrue));
    return true;
  }

  /** An integer past 64 bits, such as an unsigned id, becomes a string: a double would change its digits. */
  private word(word: string): void {
    const { out } = this;
    if (word === 'null') return;
    if (!/^-?\d+$/.test(word)) out.tag(ANY.double, FIXED64).double(Number(word));
    else {
      const integer = word.length <= LONG_DIGITS ? BigInt(word) : undefined;
      if (integer !== undefined && BigInt.asIntN(64, integer) === integer) out.tag(ANY.int, VARINT).varint64(integer);
      else out.stringField(ANY.string, word);
    }
  }
}
