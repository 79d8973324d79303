/** The stored format: gzipped lines, each an OTLP/JSON export request, under `prefix/SIGNAL/YYYY/MM/DD/HH/`. */
import { encodeJson } from '../../otlp/json/encode.ts';
import type { Payload } from '../../otlp/payload.ts';
import { gzip } from '../http-request.ts';
import { pieces } from '../pieces.ts';

/** The version is kept beside the object, so that its lines stay plain OTLP/JSON. */
export const METADATA = { 'weir-format': 'otlp-json-lines', 'weir-format-version': '1' } as const;

/** Not `Content-Encoding: gzip`, which some clients undo on download while the name still ends in `.gz`. */
export const CONTENT_TYPE = 'application/gzip';

/** Of protobuf. They bound what is in memory, and keep a line well within what a source takes when it is replayed. */
const OBJECT_BYTES = 4 * 1024 * 1024;
const LINE_BYTES = 512 * 1024;

export interface ArchiveObject {
  readonly key: string;
  readonly count: number;
  readonly body: Uint8Array;
}

/** No part of a key comes from a client: the hour is that of writing, and the name is random. */
export function* archiveObjects(payload: Payload, prefix: string): Generator<ArchiveObject> {
  for (const piece of pieces(payload, OBJECT_BYTES)) {
    const now = new Date().toISOString();
    const hour = now.slice(0, 13).replace(/[-T]/g, '/');
    const key = `${prefix}${piece.signal}/${hour}/${now.replace(/[-:.]/g, '')}-${crypto.randomUUID()}.jsonl.gz`;
    const lines = Array.from(pieces(piece, LINE_BYTES), (line) => `${encodeJson(line)}\n`);
    yield { key, count: piece.count, body: gzip(lines.join('')) };
  }
}
