/**
 * JSON tokens, read from bytes. Broken syntax throws `Malformed`. Three things that JSON forbids and encoders write
 * all the same are read: a control character inside a string, a bare `NaN` or `Infinity`, and leading zeros.
 *
 * `at` is always between tokens, and every method skips the white space before its own.
 *
 * @example
 * for (let more = json.enter(OBJECT); more; more = json.next(OBJECT)) {
 *   if (json.key() === 'message') message = json.string();
 *   else json.skip();
 * }
 */
import { Malformed, TooLarge } from '../limits.ts';
import { readString } from '../wire.ts';
import { Writer } from '../writer.ts';
import { copyString } from './strings.ts';

/** What `peek` gives before each kind of value. Anything else is a `word`. */
export const OBJECT = 0x7b;
export const ARRAY = 0x5b;
export const STRING = 0x22;
export const END = -1;

export type Bracket = typeof OBJECT | typeof ARRAY;

/** In ASCII, both closing brackets come two places after their opening ones. */
const TO_CLOSING = 2;
const SPACE = 0x20;
const FOUR_SPACES = 0x20202020;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const NULL = 0x6c6c756e;

/** Room for the deepest values that OTLP allows, at four brackets each. */
const MAX_SKIPPED_DEPTH = 256;

const WORD = /^(?:true|false|null|NaN|-?Infinity|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w+.-]/.test(String.fromCharCode(byte))));

/** Up to this many bytes, building a string by hand beats calling the decoder. */
const SHORT = 32;

/** Converting holds a body three times over. */
const MAX_UTF16_BYTES = 4 * 1024 * 1024;

/** A body without its byte order mark, and in UTF-8 even if Windows saved it as UTF-16. */
export function utf8Text(body: Uint8Array): Uint8Array {
  if (body.length < 2 || body[0] < 0xef) return body;
  if (body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf) return body.subarray(3);
  const mark = (body[0] << 8) | body[1];
  if (mark !== 0xfffe && mark !== 0xfeff) return body;
  if (body.length > MAX_UTF16_BYTES) throw new TooLarge('a body of more than 4 MiB must be UTF-8, not UTF-16');
  return new TextEncoder().encode(new TextDecoder(mark === 0xfffe ? 'utf-16le' : 'utf-16be').decode(body));
}

export class JsonReader {
  readonly view: DataView;
  /** How many strings held broken UTF-8 or half a surrogate pair, which became U+FFFD. */
  repairedStrings = 0;

  /** `at` and `end` may be moved, to read one line of a body after another. */
  constructor(
    readonly bytes: Uint8Array,
    public at = 0,
    public end = bytes.length,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** The first byte of the next token, which stays unread, or `END`. */
  peek(): number {
    const byte = this.at < this.end ? this.bytes[this.at] : END;
    return byte > SPACE ? byte : this.peekPastSpace();
  }

  private peekPastSpace(): number {
    const { bytes, view, end } = this;
    for (let at = this.at; at < end; ) {
      const byte = bytes[at];
      if (byte !== SPACE && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) {
        this.at = at;
        return byte;
      }
      for (at++; at + 4 <= end && view.getInt32(at, true) === FOUR_SPACES; ) at += 4;
    }
    this.at = end;
    return END;
  }

  /** Opens an object or an array, and tells whether it has a member. If not, it is closed as well. */
  enter(bracket: Bracket): boolean {
    if (this.peek() !== bracket) throw this.expected(bracket === OBJECT ? 'an object' : 'an array');
    this.at++;
    if (this.peek() !== bracket + TO_CLOSING) return true;
    this.at++;
    return false;
  }

  /** After a member, tells whether another follows. If not, the object or array is closed. */
  next(bracket: Bracket): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== bracket + TO_CLOSING) {
      throw this.expected(bracket === OBJECT ? "',' or '}'" : "',' or ']'");
    }
    this.at++;
    return byte === COMMA;
  }

  /** A member's name, and the colon after it. */
  key(): string {
    const name = this.string();
    this.colon();
    return name;
  }

  colon(): void {
    if (this.peek() !== COLON) throw this.expected("':'");
    this.at++;
  }

  /** Appends the next string to `out` as valid UTF-8, without tag or length. */
  copyString(out: Writer): void {
    if (this.peek() !== STRING) throw this.expected('a string in double quotes');
    copyString(this, out);
  }

  string(): string {
    this.peek();
    const start = this.at;
    if (this.skipString()) return this.ascii(start + 1, this.at - 1);
    const out = new Writer(this.at - start);
    this.at = start;
    copyString(this, out);
    return readString(out.bytes, 0, out.length);
  }

  /** Steps over a string, and tells whether it was ASCII without escapes. */
  skipString(): boolean {
    if (this.peek() !== STRING) throw this.expected('a string in double quotes');
    const { bytes, end } = this;
    let bits = 0;
    for (let at = this.at + 1; at < end; at++) {
      const byte = bytes[at];
      if (byte === STRING) {
        this.at = at + 1;
        return bits < 0x80;
      }
      bits |= byte === BACKSLASH ? 0x80 : byte;
      if (byte === BACKSLASH) at++;
    }
    throw this.malformed('the string that begins here never ends');
  }

  /** A number, `true`, `false` or `null`, as it is written. */
  word(): string {
    this.peek();
    let { at } = this;
    while (at < this.end && IN_WORD[this.bytes[at]] === 1) at++;
    const word = this.ascii(this.at, at);
    if (!WORD.test(word)) throw this.expected('a value');
    this.at = at;
    return word;
  }

  /** Reads `null` if that is what comes next. */
  takeNull(): boolean {
    if (this.peek() !== (NULL & 0xff) || this.at + 4 > this.end || this.view.getInt32(this.at, true) !== NULL) {
      return false;
    }
    this.at += 4;
    return true;
  }

  /** Steps over one value of any kind. */
  skip(depth = 0): void {
    const first = this.peek();
    if (first === STRING) this.skipString();
    else if (first !== OBJECT && first !== ARRAY) this.word();
    else if (depth >= MAX_SKIPPED_DEPTH) throw this.malformed(`brackets are nested more than ${depth} deep`);
    else {
      for (let more = this.enter(first); more; more = this.next(first)) {
        if (first === OBJECT) {
          this.skipString();
          this.colon();
        }
        this.skip(depth + 1);
      }
    }
  }

  /** Checks that nothing but white space is left. */
  finish(): void {
    if (this.peek() !== END) throw this.expected('the end of the data');
  }

  expected(what: string): Malformed {
    const byte = this.peek();
    const printable = byte > SPACE && byte < 0x7f;
    const found = printable ? `'${String.fromCharCode(byte)}'` : `byte 0x${byte.toString(16).padStart(2, '0')}`;
    return this.malformed(`expected ${what}, ${byte === END ? 'but the data ends' : `found ${found}`}`);
  }

  malformed(why: string): Malformed {
    return new Malformed(`invalid JSON at byte ${this.at}: ${why}`);
  }

  private ascii(start: number, end: number): string {
    if (end - start > SHORT) return readString(this.bytes, start, end);
    let text = '';
    for (let at = start; at < end; at++) text += String.fromCharCode(this.bytes[at]);
    return text;
  }
}
