/** Email addresses, told from the code that is also written with an `@`. What could be either is an address. */
import { endOf, type Finder, standsAt } from './finder.ts';

const LOCAL_PART = String.raw`[\p{L}\p{N}_+-][\p{L}\p{M}\p{N}._+'-]{0,255}`;
const DOMAIN_PART = String.raw`[\p{L}\p{M}\p{N}_-]{1,63}`;
const TOP_LEVEL = String.raw`xn--[a-z\d-]{1,59}|\p{L}[\p{L}\p{M}]{1,62}`;

/** Not a literal, whose Unicode classes every isolate would look up at start-up. */
const ADDRESS = new RegExp(String.raw`@(?<=(${LOCAL_PART})@)(?:${DOMAIN_PART}\.){1,16}(${TOP_LEVEL})`, 'uy');

const words = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

/** Endings that no program's file or member has. */
const DOMAINS = words('com org net edu gov mil biz example invalid');

/** Endings of files and of systemd's units, under which nobody has a mailbox. */
const FILES = words(`js mjs cjs jsx ts mts cts tsx jsbundle bundle hbc wasm vue svelte astro html htm css map dart kt
  kts java jar swift php rb go cs cpp lua png jpg jpeg gif webp avif svg service socket timer got plt`);

/** Countries whose code is also the ending of a source file. */
const COUNTRY_FILES = words('py rs sh pl pm cc mm ml');

const POSITION = /(?:\?[^\s:@]{0,128})?:\d+:\d|(?: line \d+ >|:wasm-function)/y;
const LINE = /:\d/y;

/** What bundlers and designers put before a file's ending. No top-level domain is named like it. */
const BUILT =
  /^(?:min|chunk|bundle|esm|umd|prod|production|development|module|component|page|ios|android|[a-f]{6,}|.*[\d_-].*)$/;

/** Kotlin writes `this@Outer` and `return@forEach`. */
const KEYWORD = /^(?:this|super|return|break|continue)$/;
const LABEL = /^@(?:[A-Z]|[a-z]+[A-Z]|(?:apply|also|async|launch|let|run|use|with)\.)/;

/** A method of a class, or of an object that is named by its hash. */
const MEMBER = /^@(?:[A-Z]\w*|[\da-f]{6,8})\.(?!com|org|net)[a-z]+[A-Z][a-z]\w*$/;
const VERSION = /^@v?\d+\.\d+\.\d/;

function isFile(labels: readonly string[], text: string, end: number): boolean {
  // A file may be named after an address: `ann@example.com.html`.
  const before = labels[labels.length - 2].toLowerCase();
  if (labels.length === 2) return true;
  return !DOMAINS.has(before) && (BUILT.test(before) || standsAt(POSITION, text, end) || standsAt(LINE, text, end));
}

function isCode(match: RegExpExecArray): boolean {
  const { 0: rest, 1: name, input: text, index } = match;
  const end = endOf(match);
  const ending = match[2].toLowerCase();
  if (name === 'git') return text[end] === ':' || text[end] === '/';
  if (DOMAINS.has(ending)) return false;
  if (FILES.has(ending)) return isFile(rest.slice(1).split('.'), text, end);
  if (COUNTRY_FILES.has(ending)) return standsAt(POSITION, text, end);
  if (ending.length === 2) return name === 'this' && LABEL.test(rest);
  return (
    standsAt(POSITION, text, end) ||
    (KEYWORD.test(name) && LABEL.test(rest)) ||
    MEMBER.test(rest) ||
    VERSION.test(rest) ||
    // A decorator after an escaped line break.
    (name === 'n' && text[index - 2] === '\\')
  );
}

/** Where an address begins and ends. */
type Range = [start: number, end: number];

/** The address that has its `@` at this place. */
export function addressAt(text: string, at: number): Range | undefined {
  ADDRESS.lastIndex = at;
  const match = ADDRESS.exec(text);
  return match && !isCode(match) ? [at - match[1].length, endOf(match)] : undefined;
}

const ORDINARY_HOST = new RegExp(
  String.raw`@(?:[\w-]{1,63}\.){1,16}(?:${[...DOMAINS].join('|')})(?![\w.\x80-\uffff-])`,
  'y',
);

const IN_NAME = Uint8Array.from({ length: 0x80 }, (_, code) => Number(/[\w.+'-]/.test(String.fromCharCode(code))));
const MAX_NAME = 256;

/** The same sooner, but only for an address in ASCII under one of `DOMAINS`. It makes no strings. */
export function ordinaryAddressAt(text: string, at: number): Range | undefined {
  let start = at;
  for (; start > 0; start--) {
    const code = text.charCodeAt(start - 1);
    if (code >= IN_NAME.length) return undefined;
    if (IN_NAME[code] === 0) break;
  }
  const length = at - start;
  if (length === 0 || length > MAX_NAME || text[start] === '.' || text[start] === "'") return undefined;
  if (length === 'git'.length && text.startsWith('git', start)) return undefined;
  return standsAt(ORDINARY_HOST, text, at) ? [start, ORDINARY_HOST.lastIndex] : undefined;
}

/** `isTaken` says that the `@` at a place belongs to another pattern. */
export const email = (isTaken?: (text: string, at: number) => boolean): Finder => ({
  clues: [/@/],
  // `indexOf` gets to an `@` sooner than a regular expression does.
  find(text, report) {
    for (let at = text.indexOf('@'); at >= 0; at = text.indexOf('@', at + 1)) {
      const address = ordinaryAddressAt(text, at) ?? addressAt(text, at);
      if (address && !isTaken?.(text, at)) report(address[0], address[1]);
    }
  },
});
