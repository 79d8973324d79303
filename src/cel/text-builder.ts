import { Buffer } from 'node:buffer';

/** Each piece that is added to a string costs some 64 bytes until the string is used. */
const MAX_PIECES = 16_384;

/** Makes a string of any number of pieces, in memory that follows its length and not their number. */
export class TextBuilder {
  length = 0;
  private recent = '';
  private pieces = 0;
  private earlier: Buffer[] | undefined;

  add(piece: string): void {
    this.recent += piece;
    this.length += piece.length;
    // Half of a surrogate pair waits for the other, because UTF-8 cannot hold it.
    if (++this.pieces < MAX_PIECES || (piece.charCodeAt(piece.length - 1) & 0xfc00) === 0xd800) return;
    this.earlier ??= [];
    this.earlier.push(Buffer.from(this.recent));
    this.recent = '';
    this.pieces = 0;
  }

  toString(): string {
    return this.earlier ? Buffer.concat([...this.earlier, Buffer.from(this.recent)]).toString() : this.recent;
  }
}

/**
 * As `text.replace` with a function, which would list every match before it replaces the first. `pattern` is global,
 * and never matches nothing.
 */
export function replaceAll(text: string, pattern: RegExp, make: (match: RegExpExecArray) => string): string {
  const result = new TextBuilder();
  let done = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    result.add(text.slice(done, match.index) + make(match));
    done = pattern.lastIndex;
  }
  if (done === 0) return text;
  result.add(text.slice(done));
  return result.toString();
}
