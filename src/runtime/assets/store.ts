/**
 * The assets, in their one object. A row is a part, named by the hash of its bytes, or a set, which names its parts. An
 * upload adds parts first and its set last, so one that breaks off changes nothing.
 */
import { filesIn, type Piece } from '../../component/assets.ts';
import { MIB } from '../../component/budget.ts';
import type { Clock } from '../../component/clock.ts';
import { rowsOf, type Store } from '../../component/store.ts';
import { formatBytes } from '../../util/amounts.ts';
import { nodeCrypto } from '../../util/libraries.ts';
import type { ObjectStorage } from '../platform.ts';
import {
  type AssetSet,
  type Calls,
  keyOfSet,
  MAX_LISTING_BYTES,
  messageWith,
  readMessage,
  type SetName,
  type Upload,
} from './calls.ts';

/** Of a row. One of another format is left as it is. */
const FORMAT = 1;

export const LIMITS = { bytes: 2048 * MIB, sets: 2000, setBytes: 256 * MIB, looseBytes: 512 * MIB };

/** A part counts as at least this much, which bounds the number of rows. */
const LEAST_PART_BYTES = 64 * 1024;

/** How long a part waits for the set that names it. */
const LOOSE_MS = 3_600_000;

interface Part {
  readonly row: number;
  readonly bytes: number;
  /** When it was last uploaded. */
  at: number;
}

interface Kept {
  readonly row: number;
  readonly set: AssetSet;
  readonly parts: readonly string[];
}

type Label = { format: number } & ({ part: string; at: number } | Omit<Kept, 'row'>);

const hashOf = (content: Uint8Array | string): string =>
  nodeCrypto().createHash('sha256').update(content).digest('base64url').slice(0, 22);

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

export class AssetStore {
  private readonly store: Store;
  private readonly parts = new Map<string, Part>();
  /** The one that was uploaded longest ago comes first. */
  private readonly sets = new Map<string, Kept>();
  private digest: string | undefined;

  constructor(
    private readonly storage: ObjectStorage,
    private readonly clock: Clock,
    private readonly limits = LIMITS,
  ) {
    this.store = storage.store('assets');
    for (const { id: row, label, bytes } of rowsOf(this.store)) {
      const read = JSON.parse(label) as Label;
      if (read.format !== FORMAT) continue;
      if ('part' in read) this.parts.set(read.part, { row, bytes, at: read.at });
      else this.sets.set(keyOfSet(read.set), { row, set: read.set, parts: read.parts });
    }
  }

  async answer(message: Uint8Array): Promise<Uint8Array> {
    type Asked = { [Name in keyof Calls]: [Name, Calls[Name][0]] }[keyof Calls];
    const [[name, asked], body] = readMessage<Asked>(message);
    if (name === 'catalog') return messageWith(this.catalog(asked));
    if (name === 'read') {
      const found = this.read(asked);
      const bodies = found.filter((bytes) => bytes !== undefined);
      return messageWith(found.map(Boolean), bodies);
    }
    const answer = name === 'addPart' ? this.addPart(body) : name === 'put' ? this.put(asked) : this.remove(asked);
    this.sweep();
    await this.store.commit();
    return messageWith(answer);
  }

  /** Deletes what has expired, and sets the alarm for what expires next. */
  sweep(): void {
    const now = this.clock.now();
    for (const { set } of this.sets.values()) if (set.expiresAt <= now) this.remove(set);
    let next = Math.min(...Array.from(this.sets.values(), ({ set }) => set.expiresAt));
    for (const name of this.loose()) {
      const expiresAt = (this.parts.get(name) as Part).at + LOOSE_MS;
      if (expiresAt <= now) this.deletePart(name);
      else next = Math.min(next, expiresAt);
    }
    if (this.parts.size > 0) this.storage.setAlarm(next);
  }

  private catalog(known: string): Calls['catalog'][1] {
    const sets = (): AssetSet[] => Array.from(this.sets.values(), ({ set }) => set);
    this.digest ??= hashOf(JSON.stringify(sets()));
    return { digest: this.digest, sets: known === this.digest ? undefined : sets() };
  }

  private read(pieces: readonly Piece[]): (Uint8Array | undefined)[] {
    let last: { name: string; bytes: Uint8Array | undefined } | undefined;
    return pieces.map(([name, start, length]) => {
      const part = this.parts.get(name);
      if (!part || start + length > part.bytes) return undefined;
      if (last?.name !== name) last = { name, bytes: this.store.read(part.row) };
      return last.bytes?.slice(start, start + length);
    });
  }

  private addPart(bytes: Uint8Array): Calls['addPart'][1] {
    if (this.weigh(this.loose()) + bytes.length <= this.limits.looseBytes) return { part: this.keepPart(bytes) };
    const waiting = formatBytes(this.limits.looseBytes);
    return { refused: 'busy', message: `unfinished uploads hold ${waiting}; they are deleted after an hour` };
  }

  private keepPart(bytes: Uint8Array): string {
    const [part, at] = [hashOf(bytes), this.clock.now()];
    const row = this.parts.get(part)?.row ?? this.store.add(JSON.stringify({ format: FORMAT, part, at }), bytes);
    this.parts.set(part, { row, bytes: bytes.length, at });
    return part;
  }

  private put({ group, version, files: given, maxAgeMs }: Upload): Calls['put'][1] {
    const key = keyOfSet({ group, version });
    const isMissing = ([name, start, length]: Piece): boolean => start + length > (this.parts.get(name)?.bytes ?? -1);
    const lacking = given.find(({ pieces }) => pieces.some(isMissing));
    if (lacking) return { refused: 'missing', message: `a part of ${lacking.path} is not stored; upload it again` };

    const before = this.sets.get(key);
    const [listed] = before ? this.read([before.set.listing]) : [];
    const files = [
      ...new Map([...(listed ? filesIn(listed) : []), ...given].map((file) => [file.path, file])).values(),
    ];
    const listing = new TextEncoder().encode(JSON.stringify(files));
    const named = [...new Set(files.flatMap(({ pieces }) => pieces.map(([name]) => name)))];
    if (listing.length > MAX_LISTING_BYTES)
      return { refused: 'too large', message: `${files.length} files are too many to list together` };
    if (this.weigh(named) > this.limits.setBytes)
      return { refused: 'too large', message: `the files take more than ${formatBytes(this.limits.setBytes)}` };

    const parts = [...named, this.keepPart(listing)];
    const uploadedAt = this.clock.now();
    const set: AssetSet = {
      group,
      version,
      listing: [parts[named.length], 0, listing.length, 0],
      files: files.length,
      bytes: sum(parts.map((name) => (this.parts.get(name) as Part).bytes)),
      uploadedAt,
      expiresAt: uploadedAt + maxAgeMs,
    };
    const row = this.store.add(JSON.stringify({ format: FORMAT, set, parts }), new Uint8Array(0));
    this.sets.delete(key);
    this.sets.set(key, { row, set, parts });
    this.digest = undefined;
    if (before) this.release(before);
    return { set, evicted: this.makeRoom(set) };
  }

  /** The group with the most sets gives up its oldest, so one that uploads often does not push out one that is quiet. */
  private makeRoom(newest: AssetSet): AssetSet[] {
    const evicted: AssetSet[] = [];
    for (;;) {
      const kept = [...this.sets.values()];
      const bytes = sum(kept.map(({ parts }) => this.weigh(parts)));
      if (kept.length === 1 || (kept.length <= this.limits.sets && bytes <= this.limits.bytes)) return evicted;
      const counts = new Map<string, number>();
      for (const { set } of kept) counts.set(set.group, (counts.get(set.group) ?? 0) + 1);
      const most = Math.max(...counts.values());
      const { set } = kept.find(({ set }) => set !== newest && counts.get(set.group) === most) as Kept;
      this.remove(set);
      evicted.push(set);
    }
  }

  private remove(name: SetName): AssetSet | null {
    const kept = this.sets.get(keyOfSet(name));
    if (!kept) return null;
    this.sets.delete(keyOfSet(name));
    this.digest = undefined;
    this.release(kept);
    return kept.set;
  }

  /** Deletes a set that is no longer listed, with the parts that no other names. */
  private release({ row, parts }: Kept): void {
    this.store.delete(row);
    const loose = new Set(this.loose());
    for (const name of parts) if (loose.has(name)) this.deletePart(name);
  }

  private deletePart(name: string): void {
    const part = this.parts.get(name);
    if (part) this.store.delete(part.row);
    this.parts.delete(name);
  }

  /** The parts that no set names. */
  private loose(): string[] {
    const named = new Set([...this.sets.values()].flatMap(({ parts }) => parts));
    return [...this.parts.keys()].filter((name) => !named.has(name));
  }

  private weigh(names: readonly string[]): number {
    return sum(names.map((name) => Math.max(this.parts.get(name)?.bytes ?? 0, LEAST_PART_BYTES)));
  }
}
