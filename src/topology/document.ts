/** Reads YAML, JSON and JSON with comments, and remembers where each value stands. */
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { messageOf } from '../pipeline/outcome.ts';
import type { Path } from './problem.ts';

/** The control plane keeps each version in one row, and hands it to objects that do not know it yet. */
export const MAX_TOPOLOGY_BYTES = 512 * 1024;

export interface Place {
  readonly line: number;
  readonly column: number;
}

export interface Parsed {
  readonly value: unknown;
  readonly errors: readonly (Place & { readonly message: string })[];
  /** Where the value at `path` is, or the nearest enclosing one that exists. */
  locate(path: Path): Place;
}

const START: Place = { line: 1, column: 1 };
const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?<!:)\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\t/g;

export const looksLikeJson = (text: string): boolean => /^\s*[{/]/.test(text);

/** JSON is YAML but for comments and tabs. Blanking them keeps every line and column. */
export function asYaml(text: string): string {
  const plain = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  if (!looksLikeJson(plain)) return plain;
  return plain.replace(STRING_OR_COMMENT, (found) => (/^["']/.test(found) ? found : found.replace(/[^\n]/g, ' ')));
}

export function parse(text: string): Parsed {
  const refused = (message: string): Parsed => ({
    value: undefined,
    errors: [{ ...START, message }],
    locate: () => START,
  });
  if (new TextEncoder().encode(text).length > MAX_TOPOLOGY_BYTES) {
    return refused(`a topology may be at most ${MAX_TOPOLOGY_BYTES / 1024}KiB`);
  }
  const lineCounter = new LineCounter();
  const place = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  try {
    const source = asYaml(text);
    const document = parseDocument(source, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
    const unknownTags = document.warnings.filter((warning) => warning.code === 'TAG_RESOLVE_FAILED');
    const errors = [...document.errors, ...unknownTags].map(({ code, message, pos }) => ({
      ...place(pos[0]),
      message: explain(code, message, source.slice(pos[0], pos[0] + 8)),
    }));
    for (const at of loops(document)) errors.push({ ...place(at), message: 'this alias stands inside its own anchor' });
    return {
      value: errors.length > 0 ? undefined : document.toJS(),
      errors,
      locate: (path) => place(offsetOf(document, path)),
    };
  } catch (error) {
    return refused(messageOf(error));
  }
}

/** Where an alias would make the value endless. */
function loops(document: Document): number[] {
  const offsets: number[] = [];
  visit(document, {
    Alias(_key, alias, around) {
      const same = around.filter((node) => isNode(node) && node.anchor === alias.source);
      if (same.some((node) => node === alias.resolve(document))) offsets.push(alias.range?.[0] ?? 0);
    },
  });
  return offsets;
}

function explain(code: string, message: string, found: string): string {
  if (code === 'TAG_RESOLVE_FAILED') return 'YAML reads a leading ! as a tag; put the value in quotes';
  if (code === 'MULTIPLE_DOCS') return 'a topology is one YAML document; remove this ---';
  if (found.startsWith('{env:')) return 'inside { } or [ ], put a value that holds ${env:…} in quotes';
  return message;
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = isNode(node) ? (node.range?.[0] ?? 0) : 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const marker = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
