/**
 * The stored form of a source map, which `weir sourcemaps upload` makes. A map is cut into blocks that stand alone, and a
 * block into short runs that stay encoded. So a look-up loads one block and decodes one run, however large the map is.
 */
import { decode, encode, type SourceMapSegment } from '@jridgewell/sourcemap-codec';
import type { Opened } from '../../src/component/assets.ts';
import { zlib } from '../../src/util/libraries.ts';

export const FORMAT = 1;

export const BLOCK_MAPPINGS = 4096;
const RUN_MAPPINGS = 32;

/** The most lines that one run spans. An empty line takes a character, so a longer gap begins a new run. */
const RUN_LINES = 64;

const COLUMNS = 2 ** 28;

/** One number that orders the places in a file. Lines and columns count from 0. */
export const placeOf = (line: number, column: number): number => line * COLUMNS + Math.min(column, COLUMNS - 1);

const lineOf = (place: number): number => Math.floor(place / COLUMNS);

/** The last of `count` rising places that is not after `place`, or -1. */
export function lastAtOrBefore(place: number, count: number, placeAt: (index: number) => number): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (placeAt(middle) <= place) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Where generated code came from. */
export interface Origin {
  readonly source: string;
  readonly line: number;
  readonly column: number;
  /** The function that it is in: empty for one without a name and for the top level, and missing if that is not known. */
  readonly within?: string;
  /** Only where `within` is missing: the identifier here, which at a call is the name of what is called. */
  readonly identifier?: string;
}

/** It holds from its place up to the next mapping in its line. */
export interface Mapping {
  readonly place: number;
  readonly origin: Origin | undefined;
}

interface Stored {
  readonly format: number;
  readonly sources: readonly string[];
  /** Each begins with a mark that says which kind it is. */
  readonly names: readonly string[];
  /** By run: the place of its first mapping. */
  readonly places: readonly number[];
  /** As a source map's `mappings`, with lines counted from the run's first. */
  readonly runs: readonly string[];
}

const WITHIN = 'f';
const IDENTIFIER = 'i';

function numberIn(table: Map<string, number>, text: string): number {
  if (!table.has(text)) table.set(text, table.size);
  return table.get(text) as number;
}

/** The mappings are in the order of their places. */
export function writeBlock(mappings: readonly Mapping[]): Uint8Array {
  const [sources, names] = [new Map<string, number>(), new Map<string, number>()];
  const segmentOf = ({ place, origin }: Mapping): SourceMapSegment => {
    if (!origin) return [place % COLUMNS];
    const { source, line, column, within, identifier } = origin;
    const fields = [place % COLUMNS, numberIn(sources, source), line, column] as const;
    const name = within === undefined ? identifier && IDENTIFIER + identifier : WITHIN + within;
    return name ? [...fields, numberIn(names, name)] : [...fields];
  };
  const places: number[] = [];
  const runs: string[] = [];
  for (let at = 0; at < mappings.length; ) {
    const first = mappings[at].place;
    const lines: SourceMapSegment[][] = [];
    for (const end = Math.min(at + RUN_MAPPINGS, mappings.length); at < end; at++) {
      const line = lineOf(mappings[at].place) - lineOf(first);
      if (line >= RUN_LINES) break;
      while (lines.length <= line) lines.push([]);
      lines[line].push(segmentOf(mappings[at]));
    }
    places.push(first);
    runs.push(encode(lines));
  }
  const stored: Stored = { format: FORMAT, sources: [...sources.keys()], names: [...names.keys()], places, runs };
  return zlib().gzipSync(JSON.stringify(stored));
}

/** What a string takes in memory beside its characters, with its entry in a list. */
const STRING_BYTES = 32;

export class Block implements Opened {
  readonly bytes: number;
  private readonly stored: Stored;

  /** Throws for bytes that are damaged, or of another format. */
  constructor(packed: Uint8Array) {
    const text = new TextDecoder().decode(zlib().gunzipSync(packed));
    this.stored = JSON.parse(text);
    const { format, sources, names, runs } = this.stored;
    if (format !== FORMAT) throw new Error(`a block has the format ${format}`);
    this.bytes = text.length + STRING_BYTES * (sources.length + names.length + runs.length);
  }

  originOf(place: number): Origin | undefined {
    const { sources, names, places, runs } = this.stored;
    const run = lastAtOrBefore(place, places.length, (index) => places[index]);
    if (run < 0) return undefined;
    const line = decode(runs[run])[lineOf(place) - lineOf(places[run])];
    const segment = line?.findLast(([column]) => column <= place % COLUMNS);
    if (!segment || segment.length === 1) return undefined;
    const name = segment.length === 5 ? names[segment[4]] : '';
    return {
      source: sources[segment[1]],
      line: segment[2],
      column: segment[3],
      within: name.startsWith(WITHIN) ? name.slice(1) : undefined,
      identifier: name.startsWith(IDENTIFIER) ? name.slice(1) : undefined,
    };
  }
}
