/**
 * The patterns that the JavaScript engine may run, ten or more times faster than re2js.
 *
 * Invariant: a translated pattern means what it means in RE2, and backtracking over it is linear. It is built from
 * tokens that both dialects read alike, each character class is spelled out, and the ways through it are few. It
 * repeats without bound only one character at a time, and only where that cannot be retried from every position: at
 * the very end, where reaching the repeat is a match, or once in a pattern that is anchored at the start.
 */

/** The most steps of backtracking for each character of the text. */
const MAX_WORK = 2048;

const CLASSES: Readonly<Record<string, string>> = { d: '0-9', w: '0-9A-Za-z_', s: '\\t\\n\\f\\r ' };
const PUNCTUATION = /\\[!-/:-@[-`{-~]/.source;
const CLASS_ITEM = new RegExp(
  String.raw`[0-9A-Za-z]-[0-9A-Za-z]|\\[dws](?!-[^])|(?:${PUNCTUATION}|[ -,.-Z^-~])(?!-[^])|^-(?!-)|-$`,
  'y',
);
const ATOM = new RegExp(
  String.raw`\[(\^?)((?:\\.|[^\]\\])+)\]|\\[dws]|${PUNCTUATION}|[^\\^$|?*+()[\]{}\0-\x1f\x7f-\uffff]`,
  'iy',
);
const REPEAT = /[?*+]|\{(0|[1-9]\d{0,2})(,(0|[1-9]\d{0,2})?)?\}/y;

/** A translated piece of a pattern. */
interface Piece {
  readonly source: string;
  /** The ways through it, counting a repeat without bound as one. */
  readonly ways: number;
  /** The fewest and the most characters on one way, counting a repeat without bound at its least. */
  readonly least: number;
  readonly most: number;
}

class Unsupported {}

const literal = (token: string): string => `\\x${token.charCodeAt(token.length - 1).toString(16)}`;

function matchAt(form: RegExp, text: string, at: number): RegExpExecArray | null {
  form.lastIndex = at;
  return form.exec(text);
}

function classItems(text: string): string {
  let items = '';
  for (let at = 0; at < text.length; ) {
    const item = matchAt(CLASS_ITEM, text, at)?.[0];
    if (item === undefined) throw new Unsupported();
    items += item.length === 3 ? item : /^\\[dws]/.test(item) ? CLASSES[item[1]] : literal(item);
    at += item.length;
  }
  return items;
}

class Translation {
  private at = 0;
  /** Repeats without bound that something follows. */
  retried = 0;
  hasTopLevelChoice = false;

  constructor(
    private readonly pattern: string,
    private readonly ignoresCase: boolean,
  ) {}

  private take(token: string): boolean {
    const found = this.pattern.startsWith(token, this.at);
    if (found) this.at += token.length;
    return found;
  }

  choice(depth: number): Piece {
    const options = [this.sequence(depth)];
    while (this.take('|')) options.push(this.sequence(depth));
    if (depth === 0) this.hasTopLevelChoice = options.length > 1;
    return {
      source: options.map((option) => option.source).join('|'),
      ways: options.reduce((sum, option) => sum + option.ways, 0),
      least: Math.min(...options.map((option) => option.least)),
      most: Math.max(...options.map((option) => option.most)),
    };
  }

  private endsSequence(): boolean {
    return this.at === this.pattern.length || '|)'.includes(this.pattern[this.at]);
  }

  private sequence(depth: number): Piece {
    let whole: Piece = { source: '', ways: 1, least: 0, most: 0 };
    while (!this.endsSequence()) {
      const isGroup = this.pattern[this.at] === '(';
      const { source, ways, least, most } = this.repeated(isGroup ? this.group(depth) : this.atom(), isGroup, depth);
      whole = {
        source: whole.source + source,
        ways: whole.ways * ways,
        least: whole.least + least,
        most: whole.most + most,
      };
    }
    return whole;
  }

  private group(depth: number): Piece {
    const before = this.retried;
    if (!this.take('(?:')) this.take('(');
    const inner = this.choice(depth + 1);
    this.take(')');
    if (this.retried > before && matchAt(REPEAT, this.pattern, this.at)) throw new Unsupported();
    return { ...inner, source: `(?:${inner.source})` };
  }

  private atom(): Piece {
    // Ignoring case, JavaScript takes the Kelvin sign and the long s for word characters, and RE2 does not.
    for (const assertion of this.ignoresCase ? ['^', '$'] : ['^', '$', '\\b']) {
      if (this.take(assertion)) return { source: assertion, ways: 1, least: 0, most: 0 };
    }
    const [token, negated, items] = matchAt(ATOM, this.pattern, this.at) ?? [];
    if (token === undefined) throw new Unsupported();
    this.at += token.length;
    let source = token === '.' ? '[^\\n]' : literal(token);
    if (items !== undefined) source = `[${negated}${classItems(items)}]`;
    else if (/^\\[dws]/i.test(token)) source = `[${token[1] < 'a' ? '^' : ''}${CLASSES[token[1].toLowerCase()]}]`;
    return { source, ways: 1, least: 1, most: 1 };
  }

  private repeated(piece: Piece, isGroup: boolean, depth: number): Piece {
    const [token, from, comma, to] = matchAt(REPEAT, this.pattern, this.at) ?? [];
    if (token === undefined) return piece;
    this.at += token.length;
    const least = Number(from ?? (token === '+' ? 1 : 0));
    const most = Number(token === '?' ? 1 : from && !comma ? from : (to ?? Infinity));
    // The two dialects treat a repeat of nothing differently.
    if (piece.least === 0 || (isGroup && most === Infinity)) throw new Unsupported();
    const source = piece.source + token;
    if (most === Infinity) {
      if (depth > 0 || !this.endsSequence()) this.retried++;
      return { source, ways: 1, least, most: least };
    }
    return {
      source,
      ways: (most - least + 1) * piece.ways ** most,
      least: least * piece.least,
      most: most * piece.most,
    };
  }
}

/** `pattern` is valid RE2. The result has the flag `g` and no groups. */
export function nativeRegex(pattern: string): RegExp | undefined {
  const ignoresCase = pattern.startsWith('(?i)');
  const body = ignoresCase ? pattern.slice('(?i)'.length) : pattern;
  const translation = new Translation(body, ignoresCase);
  try {
    const { source, ways, most } = translation.choice(0);
    const anchored = body.startsWith('^') && !translation.hasTopLevelChoice;
    if (ways * (most + 1) > MAX_WORK || translation.retried > (anchored ? 1 : 0)) return undefined;
    return new RegExp(source, ignoresCase ? 'giu' : 'gu');
  } catch (error) {
    if (error instanceof Unsupported || error instanceof RangeError) return undefined;
    throw error;
  }
}
