import { type AssetFile, filesIn, type Opened } from '../../src/component/assets.ts';
import { percentDecode } from '../../src/util/url-parts.ts';

/** Parsed JSON takes this many times its text. */
const BYTES_PER_CHARACTER = 4;

/** Of an entry in a map, with its key. */
const ENTRY_BYTES = 96;

/** `/c`, `/b/c` and `/a/b/c`, for a path that begins with a slash. */
function* endsOf(path: string): Generator<string> {
  for (let at = path.length; at > 0; ) {
    at = path.lastIndexOf('/', at - 1);
    yield path.slice(at);
  }
}

/** Of a URL or a file. It begins with a slash. */
function pathOf(url: string): string {
  const end = url.search(/[?#]/);
  const path = `/${(end < 0 ? url : url.slice(0, end)).replace(/^[\w+.-]+:\/\/[^/]*\//, '')}`.replaceAll('\\', '/');
  return percentDecode(path);
}

/** The scripts of one version of a service that have a map, by their paths in the folder that was uploaded. */
export class Release implements Opened {
  readonly bytes: number;
  private readonly byPath = new Map<string, AssetFile>();
  /** By every end of every path. Nothing where several files end so. */
  private readonly byEnd = new Map<string, AssetFile | undefined>();

  constructor(listing: Uint8Array) {
    const { byPath, byEnd } = this;
    for (const file of filesIn(listing)) {
      byPath.set(`/${file.path}`, file);
      for (const end of endsOf(`/${file.path}`)) byEnd.set(end, byEnd.has(end) ? undefined : file);
    }
    this.bytes = BYTES_PER_CHARACTER * listing.length + ENTRY_BYTES * byEnd.size;
  }

  /**
   * The file with the longest path in which the URL's path ends. A server may also publish only a folder of what was
   * uploaded, so failing that, the one file whose path ends in the URL's.
   */
  find(url: string): AssetFile | undefined {
    const asked = pathOf(url);
    let file: AssetFile | undefined;
    for (const end of endsOf(asked)) {
      if (!this.byEnd.has(end)) return file;
      file = this.byPath.get(end) ?? file;
    }
    return file ?? this.byEnd.get(asked);
  }
}
