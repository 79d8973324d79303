/** What a watch has found, within bounds. Isolates, relays and the control plane all add up their findings here. */
import { Leads } from './leads.ts';
import type { Fate, FollowStep, Sample, TopRow, Volume } from './seen.ts';

export type Watch =
  | { readonly kind: 'tap'; readonly node: string }
  | { readonly kind: 'follow'; readonly where: string; readonly node?: string; readonly fate?: Fate }
  /** Without `node`, of every source. */
  | { readonly kind: 'top'; readonly node?: string; readonly by?: string };

export type Follow = Extract<Watch, { kind: 'follow' }>;

/** No node's id begins with this. A tap's key is the id itself, as in the first release. */
const PREFIX = '//';

export const keyOf = (watch: Watch): string => (watch.kind === 'tap' ? watch.node : PREFIX + JSON.stringify(watch));

const watchOf = (key: string): Watch =>
  key.startsWith(PREFIX) ? JSON.parse(key.slice(PREFIX.length)) : { kind: 'tap', node: key };

/** Findings on their way to the control plane. */
export interface Found {
  readonly key: string;
  readonly samples: readonly Sample[];
  /** Samples that there was no room for. */
  readonly missed: number;
  readonly rows: readonly TopRow[];
  readonly total: Volume;
  readonly approximate: boolean;
  readonly problem?: string;
  readonly cutOff: boolean;
}

/** For one watch, between two reports. */
export interface Bounds {
  readonly samples: number;
  /** Less than `samples`, so that the first node of a flood leaves room for the rest of the way. */
  readonly ofNode: number;
  readonly characters: number;
  /** A larger record is cut. */
  readonly recordBytes: number;
}

export const MAX_CHARACTERS = 2_000_000;

/** The characters that each of several watches may hold, so that together they fit in an isolate's heap. */
export const shareOf = (watches: number): number => Math.min(MAX_CHARACTERS, (2 * MAX_CHARACTERS) / watches);

const FOLLOW: Bounds = { samples: 2000, ofNode: 500, characters: MAX_CHARACTERS, recordBytes: 16 * 1024 };
const TAP: Bounds = { ...FOLLOW, ofNode: 20 };

const boundsOf = ({ kind }: Watch): Bounds => (kind === 'tap' ? TAP : FOLLOW);

/** At twice as many, the smaller half is forgotten. A value that makes much of the volume is never in that half. */
const MAX_ROWS = 1000;

/** About what a row, or a sample without its record, takes in a report. */
const OVERHEAD = 250;

export const weightOf = ({ json, before = '', reason = '', rule = '' }: Sample & Partial<FollowStep>): number =>
  json.length + before.length + reason.length + rule.length + OVERHEAD;

type Writable<T> = { -readonly [Field in keyof T]: T[Field] };

const nothingSpent = () => ({ failures: 0, tried: 0, storedBytes: 0, leads: 0 });

export class Findings {
  readonly watch: Watch;
  bounds: Bounds;
  missed = 0;
  total: Writable<Volume> = { records: 0, bytes: 0 };
  approximate = false;
  problem: string | undefined;
  cutOff = false;
  /** Since the last report: records that the expression failed on, records tried alone, stored bytes read, new leads. */
  spent = nothingSpent();
  readonly leads = new Leads();
  /** It is the playground's, which follows its leads alone, and also what metric stages make. */
  isTrial = false;
  private program: unknown;
  private samples: Sample[] = [];
  private characters = 0;
  private readonly byNode = new Map<string, number>();
  private rows = new Map<string, Writable<TopRow>>();

  constructor(readonly key: string) {
    this.watch = watchOf(key);
    this.bounds = boundsOf(this.watch);
  }

  /** What the watch's expression or key compiles to. It is made when the watch first meets a record. */
  compiled<T>(compile: () => T): T {
    this.program ??= compile();
    return this.program as T;
  }

  /** Has a report hold no more than this many characters, nor more than its share among that many watches. */
  limit(characters: number, watches: number): void {
    const usual = boundsOf(this.watch);
    const ofNode = Math.min(usual.ofNode, Math.ceil((FOLLOW.ofNode * characters) / MAX_CHARACTERS));
    this.bounds = { ...usual, characters: Math.min(characters, shareOf(watches)), ofNode };
  }

  hasRoom(node: string): boolean {
    const { samples, ofNode, characters } = this.bounds;
    return this.samples.length < samples && this.characters < characters && (this.byNode.get(node) ?? 0) < ofNode;
  }

  /** `make` is not called for a sample that there is no room for. */
  keep(node: string, make: () => Sample): void {
    if (!this.hasRoom(node)) return void this.missed++;
    const sample = make();
    this.samples.push(sample);
    this.characters += weightOf(sample);
    this.byNode.set(node, (this.byNode.get(node) ?? 0) + 1);
  }

  count(value: string, on: TopRow['on'], records: number, bytes: number): void {
    const row = this.rows.get(value);
    if (row) {
      row.records += records;
      row.bytes += bytes;
      if (row.on !== on) row.on = 'both';
      return;
    }
    if (this.rows.size >= 2 * MAX_ROWS) {
      this.rows = new Map(this.largest(MAX_ROWS).map((kept) => [kept.value, kept]));
      this.approximate = true;
    }
    this.rows.set(value, { value, records, bytes, on });
  }

  largest(most: number): TopRow[] {
    return [...this.rows.values()].sort((a, b) => b.bytes - a.bytes).slice(0, most);
  }

  /** Ends the watch, here and then everywhere. */
  cut(problem: string): void {
    this.problem = problem;
    this.cutOff = true;
  }

  add({ samples, missed, rows, total, approximate, problem, cutOff }: Found): void {
    for (const sample of samples) this.keep(sample.node, () => sample);
    for (const { value, on, records, bytes } of rows) this.count(value, on, records, bytes);
    this.missed += missed;
    this.total.records += total.records;
    this.total.bytes += total.bytes;
    this.approximate ||= approximate;
    if (!this.cutOff) this.problem = problem ?? this.problem;
    this.cutOff ||= cutOff;
  }

  /** Gives what is new since the last time, if anything is. */
  take(): Found | undefined {
    const { key, samples, missed, total, problem, cutOff } = this;
    this.spent = nothingSpent();
    if (samples.length + missed + total.records === 0 && problem === undefined) return undefined;
    const rows = this.largest(Math.min(MAX_ROWS, Math.ceil(this.bounds.characters / OVERHEAD)));
    const approximate = this.approximate || rows.length < this.rows.size;
    this.samples = [];
    this.missed = this.characters = 0;
    this.total = { records: 0, bytes: 0 };
    this.approximate = false;
    this.problem = undefined;
    this.byNode.clear();
    this.rows.clear();
    return { key, samples, missed, rows, total, approximate, problem, cutOff };
  }
}
