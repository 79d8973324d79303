/** Regular expressions with the syntax and meaning of RE2, in time linear in the text. */
import type { RE2JS } from 're2js';
import { MAX_PAYLOAD_BYTES } from '../otlp/limits.ts';
import { re2js } from '../util/libraries.ts';
import { ExpressionError, fail } from './error.ts';
import { RegexInput } from './regex-input.ts';
import { nativeRegex } from './regex-native.ts';
import { TextBuilder } from './text-builder.ts';

export interface Regex {
  /** In the order written. */
  readonly groupNames: string[];
  /** The number of instructions in its program. */
  readonly size: number;
  /** Whether it matches anywhere in the text. */
  test(text: string): boolean;
  /**
   * Replaces every match. In a string, `$1`, `${1}` and `${name}` stand for groups, and `$$` for a dollar sign.
   * Throws `ExpressionError` rather than take more than linear time, or outgrow the largest payload.
   */
  replace(text: string, replacement: string | ((match: string, at: number) => string)): string;
  /** The named groups that took part in the first match, or nothing when there is no match. */
  groups(text: string): Map<string, string> | undefined;
  /** What the first group took of the first match. Empty where there is no match, or the group took no part. */
  extract(text: string): string;
  /** The first reference in a replacement to a group that the pattern lacks. `replace` writes nothing for one. */
  unknownGroupIn(replacement: string): string | undefined;
}

/**
 * One search is linear, but it may read far past the match that it settles on: `a*b|a` reads to the end of a run of
 * `a`s for each of them. Replacing gives up when all its searches together have read this much.
 */
const allowance = (text: string): number => 16 * text.length + 16_384;

const REFERENCE = /(\$(?:\$|\d+|\{\w+\}))/;
const UNANCHORED = 0;

/** The JavaScript engine keeps a stack entry for each character of a repeat, and its stack is bounded. */
const MAX_NATIVE_TEXT = 1 << 20;

/** Start and end offsets of the match and of each group, -1 for a group that took no part. */
type Offsets = number[];

class Re2 implements Regex {
  readonly groupNames: string[];
  readonly size: number;
  private readonly numbers: ReadonlyMap<string, number>;

  constructor(
    private readonly compiled: RE2JS,
    private readonly native: RegExp | undefined,
  ) {
    this.numbers = new Map(Object.entries(compiled.namedGroups()).sort(([, a], [, b]) => a - b));
    this.groupNames = [...this.numbers.keys()];
    this.size = compiled.programSize();
  }

  test(text: string): boolean {
    return this.nativeFor(text, 0)?.test(text) ?? this.compiled.test(text);
  }

  private nativeFor(text: string, from: number): RegExp | undefined {
    if (!this.native || text.length > MAX_NATIVE_TEXT) return undefined;
    this.native.lastIndex = from;
    return this.native;
  }

  groups(text: string): Map<string, string> | undefined {
    const found = this.find(new RegexInput(text), 0, this.compiled.groupCount());
    if (!found) return undefined;
    const groups = new Map<string, string>();
    for (const [name, group] of this.numbers) {
      if (found[2 * group] >= 0) groups.set(name, text.slice(found[2 * group], found[2 * group + 1]));
    }
    return groups;
  }

  extract(text: string): string {
    const found = this.compiled.groupCount() > 0 && this.test(text) && this.find(new RegexInput(text), 0, 1);
    return found && found[2] >= 0 ? text.slice(found[2], found[3]) : '';
  }

  replace(text: string, replacement: string | ((match: string, at: number) => string)): string {
    // Most texts hold no match, and telling that is several times faster than finding where one is.
    if (!this.test(text)) return text;
    if (typeof replacement !== 'string') {
      return this.replaceEach(text, 0, ([start, end]) => replacement(text.slice(start, end), start));
    }
    const parts = replacement.split(REFERENCE).map((part, i) => (i % 2 === 0 ? part : (this.resolve(part) ?? '')));
    const groups = parts.some((part) => typeof part === 'number') ? this.compiled.groupCount() : 0;
    return this.replaceEach(text, groups, (found) => {
      let made = '';
      for (const part of parts) {
        made += typeof part === 'string' ? part : text.slice(found[2 * part], found[2 * part + 1]);
        checkSize(made);
      }
      return made;
    });
  }

  unknownGroupIn(replacement: string): string | undefined {
    return replacement.split(REFERENCE).find((part, i) => i % 2 === 1 && this.resolve(part) === undefined);
  }

  /** A group's number, or the text that `$$` stands for. */
  private resolve(reference: string): number | string | undefined {
    if (reference === '$$') return '$';
    const name = reference.replace(/[${}]/g, '');
    if (!/^\d+$/.test(name)) return this.numbers.get(name);
    return Number(name) <= this.compiled.groupCount() ? Number(name) : undefined;
  }

  protected find(input: RegexInput, from: number, groups: number): Offsets | null {
    const native = groups === 0 ? this.nativeFor(input.text, from) : undefined;
    if (native) {
      const found = native.exec(input.text);
      return found && [found.index, native.lastIndex];
    }
    return this.compiled.re2().executeEngine(input, from, UNANCHORED, 2 * (groups + 1));
  }

  /** As in RE2, an empty match right after another match does not count. */
  private replaceEach(text: string, groups: number, make: (found: Offsets) => string): string {
    const input = new RegexInput(text);
    let left = allowance(text);
    const result = new TextBuilder();
    let done = 0;
    for (let from = 0; from <= text.length; ) {
      input.furthest = from;
      const found = this.find(input, from, groups);
      if (!found) break;
      left -= input.furthest - from;
      if (left < 0) fail('the pattern reads the same text again for every match');
      const [start, end] = found;
      if (end > done || from === 0) result.add(text.slice(done, start) + make(found));
      checkSize(result);
      done = end;
      from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    }
    result.add(text.slice(done));
    return result.toString();
  }
}

function checkSize({ length }: { length: number }): void {
  if (length > MAX_PAYLOAD_BYTES) fail(`the replaced text is longer than ${MAX_PAYLOAD_BYTES} characters`);
}

/** Throws `ExpressionError` for a pattern that RE2 does not accept. */
export function compileRegex(pattern: string): Regex {
  // To YAML, JSON and CEL alike, "\b" is a backspace, and a pattern that meant a word boundary would never match.
  if (pattern.includes('\b')) fail('in these quotes \\b is a backspace; for a word boundary, double the backslash');
  return new Re2(parse(pattern), nativeRegex(pattern));
}

/** Tests without the automaton that re2js builds as it goes, which a hostile pattern grows to megabytes. */
class UntrustedRe2 extends Re2 {
  override test(text: string): boolean {
    return this.find(new RegexInput(text), 0, 0) !== null;
  }
}

/** For a pattern that a client may have chosen: its time and memory are in proportion to `size`. */
export const compileUntrustedRegex = (pattern: string): Regex => new UntrustedRe2(parse(pattern), undefined);

function parse(pattern: string): RE2JS {
  const { RE2JS, RE2JSException } = re2js();
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    const why = error instanceof RE2JSException ? error.message.replace('error parsing regexp: ', '') : 'too complex';
    const advice = /\(\?<?[=!]|\\[1-9]/.test(pattern) ? ' (RE2 has no lookaround and no backreferences)' : '';
    throw new ExpressionError(`invalid regular expression: ${why}${advice}`);
  }
}
