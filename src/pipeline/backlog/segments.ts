/**
 * A backlog's rows, and their index in memory.
 *
 * A segment is records of one signal, as compressed OTLP protobuf. Its label is JSON, and says all that is needed without
 * reading it. One that is too large for a row has further rows, which its label lists. A row whose label names another
 * format is left as it is. Rows never change: a segment is replaced, in one step, by others.
 */
import * as z from 'zod';
import { MIB } from '../../component/budget.ts';
import { MAX_ROW_BYTES, type Row, rowsOf, type Store } from '../../component/store.ts';
import { Payload } from '../../otlp/payload.ts';
import { pieces } from '../../otlp/pieces.ts';
import { SIGNALS, type Signal } from '../../otlp/schema.ts';
import { concat } from '../../otlp/writer.ts';
import { checksumOf, compress, decompress } from '../../util/compress.ts';
import { lazy } from '../../util/lazy.ts';

const FORMAT = 1;

/** Of protobuf. Only a single record, or records under one huge resource, make a larger segment. */
export const SEGMENT_BYTES = MIB;

const tags = lazy(() =>
  z.object({
    /** When its oldest and its newest records came. */
    first: z.number(),
    last: z.number(),
    /** The `max_age` that it came under, for when its node no longer has one. */
    maxAge: z.number(),
    /** Orders the segments of a signal. It counts records, so there is always room for the halves of one. */
    place: z.number(),
    lineage: z.string().optional(),
    made: z.boolean().optional(),
    /** The nodes below that have these records already. */
    receipts: z.array(z.string()).optional(),
    /** Why it is set aside. */
    aside: z.string().optional(),
  }),
);

const contents = lazy(() =>
  z.object({
    signal: z.enum(SIGNALS),
    records: z.number(),
    bytes: z.number(),
    checksum: z.number(),
    /** The rows that hold the rest of its body, in order. */
    more: z.array(z.number()).optional(),
  }),
);

type Contents = z.output<ReturnType<typeof contents>>;
export type Tags = z.output<ReturnType<typeof tags>>;

/** What is known of a segment's failures. It is lost at a restart, and found out again. */
export interface Suspicion {
  /** How many deliveries had succeeded when these records first failed. */
  readonly failedAt?: number;
  /** It is sent with no more than this many segments in all. */
  readonly company?: number;
  /** How often it has failed by itself while other data got through: in all, and with no other failure in between. */
  readonly tries?: number;
  readonly strikes?: number;
  readonly epoch?: number;
  readonly notBefore?: number;
}

export interface Segment extends Contents {
  readonly row: number;
  tags: Tags;
  suspicion: Suspicion;
  sending?: boolean;
  /** It was given up, for this reason, while it was being sent. */
  doomed?: string;
  /** Its records, while they are still in memory. */
  payload?: Payload;
}

const rowsIn = ({ row, more = [] }: Segment): number[] => [row, ...more];

/** Whether the two may become one, or go in one request. */
export const alike = ({ tags: a }: Segment, { tags: b }: Segment): boolean =>
  a.lineage === b.lineage && a.made === b.made && String(a.receipts) === String(b.receipts);

/** For what is made of these segments. */
export const jointTags = (segments: readonly Segment[]): Tags => ({
  ...segments[0].tags,
  first: Math.min(...segments.map(({ tags }) => tags.first)),
  last: Math.max(...segments.map(({ tags }) => tags.last)),
});

function parse(label: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(label));
  } catch {
    return {};
  }
}

export class Segments {
  /** What waits, by place. */
  readonly waiting: Readonly<Record<Signal, Segment[]>> = { logs: [], metrics: [], traces: [] };
  readonly aside = new Set<Segment>();
  /** Of all segments. */
  bytes = 0;
  count = 0;
  /** How many rows a later release wrote. */
  foreign = 0;
  /** What `keep` was last given. */
  kept: { readonly row: number; readonly value: unknown } | undefined;
  private nextPlace = 0;

  /** A row whose label makes no sense is set aside with the tags of `unreadable`. */
  constructor(
    private readonly store: Store,
    unreadable: Tags,
  ) {
    const parts = new Map<number, Row>();
    for (const row of rowsOf(store)) {
      const label = parse(row.label);
      const [own, content] = [tags().safeParse(label).data, contents().safeParse(label).data];
      if (typeof label.format === 'number' && label.format !== FORMAT) this.foreign++;
      else if ('kept' in label) this.kept = { row: row.id, value: label.kept };
      else if (own && content) this.insert({ ...content, row: row.id, tags: own, suspicion: {} });
      else parts.set(row.id, row);
    }
    for (const { more = [] } of this.all()) for (const row of more) parts.delete(row);
    // The rest may belong to a segment that a later release has written anew.
    for (const { id, bytes, label } of parts.values()) {
      if (this.foreign > 0 && parse(label).part) continue;
      this.insert({ signal: 'logs', records: 0, bytes, checksum: 0, row: id, tags: unreadable, suspicion: {} });
    }
  }

  all(): Segment[] {
    return [...SIGNALS.flatMap((signal) => this.waiting[signal]), ...this.aside];
  }

  /** A place behind all others, for that many records. */
  placeFor(records: number): number {
    this.nextPlace += records;
    return this.nextPlace - records;
  }

  /** Throws when the rows are damaged. */
  read(segment: Segment): Payload {
    const { signal, records, bytes, checksum, payload } = segment;
    return payload ?? Payload.trusted(signal, decompress(this.body(segment), bytes, checksum), records);
  }

  /** Stores the payloads in place of `old`. When it throws, nothing has changed. */
  replace(old: readonly Segment[], added: readonly (readonly [Payload, Tags])[]): Segment[] {
    return this.swap(old, function* () {
      for (const [whole, own] of added) {
        let { place } = own;
        for (const payload of pieces(whole, SEGMENT_BYTES)) {
          const { signal, count: records, bytes } = payload;
          const body = compress(bytes);
          yield [{ signal, records, bytes: bytes.length, checksum: checksumOf(body) }, { ...own, place }, body];
          place += records;
        }
      }
    });
  }

  /** Stores the same body under other tags. */
  retag(segment: Segment, changes: Partial<Tags>): Segment {
    const { signal, records, bytes, checksum } = segment;
    const content = { signal, records, bytes, checksum };
    return this.swap([segment], () => [[content, { ...segment.tags, ...changes }, this.body(segment)]])[0];
  }

  /** Sets a segment aside, or lets it wait again behind all others, until the next restart. Its row stays as it is. */
  move(segment: Segment, aside: string | undefined): void {
    this.forget(segment);
    const tags = { ...segment.tags, aside, place: this.placeFor(segment.records) };
    this.insert({ ...segment, tags, suspicion: {} });
  }

  remove(segment: Segment): void {
    this.forget(segment);
    for (const row of rowsIn(segment)) this.store.delete(row);
  }

  /** Stores one small value beside the segments, or deletes it. */
  keep(value: unknown): void {
    const { kept, store } = this;
    const label = JSON.stringify({ format: FORMAT, kept: value });
    this.kept = value === undefined ? undefined : { row: store.add(label, new Uint8Array(0)), value };
    if (kept) store.delete(kept.row);
  }

  private body(segment: Segment): Uint8Array {
    const bodies = rowsIn(segment).map((row) => this.store.read(row) ?? new Uint8Array(0));
    return bodies.length === 1 ? bodies[0] : concat(bodies);
  }

  private swap(old: readonly Segment[], make: () => Iterable<readonly [Contents, Tags, Uint8Array]>): Segment[] {
    const written: number[] = [];
    const add = (label: object, body: Uint8Array, start: number): number => {
      const text = JSON.stringify({ format: FORMAT, ...label });
      written.push(this.store.add(text, body.subarray(start, start + MAX_ROW_BYTES)));
      return written[written.length - 1];
    };
    const made: Segment[] = [];
    try {
      for (const [content, own, body] of make()) {
        let more: number[] | undefined;
        for (let at = MAX_ROW_BYTES; at < body.length; at += MAX_ROW_BYTES)
          more = [...(more ?? []), add({ part: true }, body, at)];
        const row = add({ ...content, more, ...own }, body, 0);
        made.push({ ...content, more, row, tags: own, suspicion: old[0]?.suspicion ?? {} });
      }
    } catch (error) {
      for (const row of written) this.store.delete(row);
      throw error;
    }
    for (const segment of made) this.insert(segment);
    for (const segment of old) this.remove(segment);
    return made;
  }

  private insert(segment: Segment): void {
    const { signal, records, bytes, tags: own } = segment;
    const list = this.waiting[signal];
    if (own.aside !== undefined) this.aside.add(segment);
    else list.splice(list.findLastIndex(({ tags }) => tags.place <= own.place) + 1, 0, segment);
    this.nextPlace = Math.max(this.nextPlace, own.place + records);
    this.bytes += bytes;
    this.count++;
  }

  private forget(segment: Segment): void {
    const list = this.waiting[segment.signal];
    if (!this.aside.delete(segment)) list.splice(list.indexOf(segment), 1);
    this.bytes -= segment.bytes;
    this.count--;
  }
}
