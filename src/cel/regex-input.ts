const END_OF_TEXT = -8;

const BEGIN_LINE = 1;
const END_LINE = 2;
const BEGIN_TEXT = 4;
const END_TEXT = 8;
const WORD_BOUNDARY = 16;
const NO_WORD_BOUNDARY = 32;
const NEWLINE = 10;

const isWord = (code: number): boolean =>
  (code >= 0x61 && code <= 0x7a) || (code >= 0x41 && code <= 0x5a) || (code >= 0x30 && code <= 0x39) || code === 0x5f;

/**
 * A text as the engines of re2js read it, which is why its version is pinned. Unlike its own, this one tells how far
 * a search has read, and does not look through the rest of the text for required literals before every search.
 */
export class RegexInput {
  furthest = 0;

  constructor(readonly text: string) {}

  /** The code point at `at`, shifted left by three bits, with its width in the low ones. */
  step(at: number): number {
    if (at >= this.text.length) return END_OF_TEXT;
    if (at > this.furthest) this.furthest = at;
    const point = this.text.codePointAt(at) as number;
    return (point << 3) | (point > 0xffff ? 2 : 1);
  }

  /** The empty-width assertions that hold at `at`. */
  context(at: number): number {
    const before = at > 0 ? this.text.charCodeAt(at - 1) : -1;
    const after = at < this.text.length ? this.text.charCodeAt(at) : -1;
    return (
      (before < 0 ? BEGIN_TEXT | BEGIN_LINE : before === NEWLINE ? BEGIN_LINE : 0) |
      (after < 0 ? END_TEXT | END_LINE : after === NEWLINE ? END_LINE : 0) |
      (isWord(before) === isWord(after) ? NO_WORD_BOUNDARY : WORD_BOUNDARY)
    );
  }

  /** The distance to the next place where a match can begin, or -1. */
  index({ prefix }: { prefix: string }, from: number): number {
    const at = this.text.indexOf(prefix, from);
    return at < 0 ? -1 : at - from;
  }

  prefixLength({ prefix }: { prefix: string }): number {
    return prefix.length;
  }

  endPos(): number {
    return this.text.length;
  }

  canCheckPrefix(): boolean {
    return true;
  }

  hasString(): boolean {
    return true;
  }

  hasAnyString(): boolean {
    return true;
  }
}
