/**
 * What one isolate knows of tenants: those that have come to it, and after the first wrong key, enough of every key's hash
 * to refuse further ones by itself. It keeps results and never promises, as the isolate does. One request asks for all
 * that wait, and the others watch for the answer.
 */
import type { Tenant, Tenants } from '../../component/tenant.ts';
import { touch } from '../../util/touch.ts';
import { wait, within } from '../../util/wait.ts';
import { type Changes, type Found, hashOfKey, prefixOf, type Question, type StoredTenant } from './calls.ts';

/** That a key is nobody's is believed for this long after the control plane was last heard. */
const TRUST_MS = 5000;

const CALL_MS = 3000;
const PATIENCE_MS = 4000;
const POLL_MS = 5;

/** The first and the longest pause after failures in a row. */
const BACK_OFF_MS = [100, 2000];

const MAX_ASKED = 500;
const MAX_ABSENT = 10_000;

/** Of the tenants that are kept, as JSON. Those that came longest ago are asked for again. */
const MAX_CHARACTERS = 4_000_000;

interface Entry {
  readonly tenant: Tenant;
  readonly keys: readonly string[];
  readonly characters: number;
  /** It may have changed, and serves only while the control plane cannot be asked. */
  doubted: boolean;
}

/** Null when there is no such tenant, and nothing when that is not known. */
type Known = Tenant | null | undefined;

function includes(rising: Uint32Array, value: number): boolean {
  let [low, high] = [0, rising.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rising[middle] < value) low = middle + 1;
    else high = middle;
  }
  return rising[low] === value;
}

export class TenantDirectory implements Tenants {
  private revision = 0;
  private heardAt = Number.NEGATIVE_INFINITY;
  private readonly byName = new Map<string, Entry>();
  private readonly byHash = new Map<string, Entry>();
  private characters = 0;
  private prefixes: { readonly first: Uint32Array; readonly since: Set<number> } | undefined;
  /** The hashes and the names that are nobody's at this revision. */
  private readonly absent = { hashes: new Map<string, true>(), names: new Map<string, true>() };
  private readonly wanted = { hashes: new Set<string>(), names: new Set<string>() };
  private askingUntil = 0;
  private failures = 0;
  private retryAt = 0;

  constructor(private readonly find: (question: Question) => Promise<Found>) {}

  withKey(offered: readonly string[]): Tenant | undefined | Promise<Tenant | undefined> {
    const hashes = offered.map(hashOfKey);
    const entry = (): Entry | undefined => hashes.map((hash) => this.byHash.get(hash)).find(Boolean);
    const known = (): Known => this.sure(entry()) ?? (hashes.every((hash) => this.isWrong(hash)) ? null : undefined);
    const now = known();
    return now === undefined ? this.ask({ hashes, names: [] }, known, entry) : (now ?? undefined);
  }

  named(name: string, id: number): Tenant | undefined | Promise<Tenant | undefined> {
    // Ids are revisions. An earlier tenant of the name, or its absence at an earlier revision, says nothing of this one.
    const entry = (): Entry | undefined => {
      const found = this.byName.get(name);
      return found && found.tenant.id >= id ? found : undefined;
    };
    const known = (): Known =>
      this.sure(entry()) ?? (this.revision >= id && this.absent.names.has(name) ? null : undefined);
    const now = known();
    return now === undefined ? this.ask({ hashes: [], names: [name] }, known, entry) : (now ?? undefined);
  }

  /** Takes what the control plane said `age` ago. Nothing means that it could not be asked. */
  heard(changes: Changes | undefined, age = 0): void {
    this.heardAt = changes ? Math.max(this.heardAt, Date.now() - age) : Number.NEGATIVE_INFINITY;
    if (!changes || changes.revision <= this.revision) return;
    const news = changes.recent.filter(([revision]) => revision > this.revision);
    if (news.length < changes.revision - this.revision) {
      for (const entry of this.byName.values()) entry.doubted = true;
      this.prefixes = undefined;
    }
    for (const [, name, prefixes] of news) {
      this.forget(name);
      for (const prefix of prefixes) this.prefixes?.since.add(prefix);
    }
    this.absent.hashes.clear();
    this.absent.names.clear();
    this.revision = changes.revision;
  }

  private sure(entry: Entry | undefined): Tenant | undefined {
    if (!entry || entry.doubted) return undefined;
    touch(this.byName, entry.tenant.name, entry, Number.POSITIVE_INFINITY);
    return entry.tenant;
  }

  private isWrong(hash: string): boolean {
    if (Date.now() - this.heardAt >= TRUST_MS) return false;
    const [{ prefixes }, prefix] = [this, prefixOf(hash)];
    return (
      this.absent.hashes.has(hash) || (!!prefixes && !includes(prefixes.first, prefix) && !prefixes.since.has(prefix))
    );
  }

  private async ask(
    question: Question,
    known: () => Known,
    entry: () => Entry | undefined,
  ): Promise<Tenant | undefined> {
    const { wanted } = this;
    for (const endsAt = Date.now() + PATIENCE_MS; Date.now() < endsAt && Date.now() >= this.retryAt; ) {
      if (wanted.hashes.size < MAX_ASKED) for (const hash of question.hashes) wanted.hashes.add(hash);
      if (wanted.names.size < MAX_ASKED) for (const name of question.names) wanted.names.add(name);
      await (Date.now() < this.askingUntil ? wait(POLL_MS) : this.call());
      const answer = known();
      if (answer === undefined) continue;
      for (const hash of question.hashes) wanted.hashes.delete(hash);
      for (const name of question.names) wanted.names.delete(name);
      return answer ?? undefined;
    }
    const doubted = entry();
    if (doubted) return doubted.tenant;
    throw new Error('the control plane cannot be asked for tenants');
  }

  private async call(): Promise<void> {
    const { hashes, names } = this.wanted;
    const question = { hashes: [...hashes], names: [...names], prefixes: !this.prefixes };
    hashes.clear();
    names.clear();
    const askedAt = Date.now();
    // A time and not a flag, because the request that asks can be killed.
    this.askingUntil = askedAt + CALL_MS;
    // An answer that comes too late for this request still serves the next.
    const answered = this.find(question).then((found) => {
      this.heard(found, Date.now() - askedAt);
      // One that a later change has overtaken may be wrong.
      if (found.revision === this.revision) this.learn(question, found);
      [this.failures, this.retryAt] = [0, 0];
      return true;
    });
    if (!(await within(CALL_MS, answered, () => false).catch(() => false))) {
      this.heard(undefined);
      this.retryAt = Date.now() + Math.min(BACK_OFF_MS[0] * 2 ** this.failures++, BACK_OFF_MS[1]);
    }
    this.askingUntil = 0;
  }

  private learn({ hashes, names }: Question, { tenants, prefixes }: Found): void {
    if (prefixes) this.prefixes = { first: Uint32Array.from(prefixes), since: new Set() };
    for (const tenant of tenants) this.keep(tenant);
    const [foundHashes, foundNames] = [new Set(tenants.flatMap(({ keys }) => keys)), tenants.map(({ name }) => name)];
    for (const hash of hashes.filter((hash) => !foundHashes.has(hash))) {
      const former = this.byHash.get(hash);
      if (former) this.forget(former.tenant.name);
      touch(this.absent.hashes, hash, true, MAX_ABSENT);
    }
    for (const name of names.filter((name) => !foundNames.includes(name))) {
      this.forget(name);
      touch(this.absent.names, name, true, MAX_ABSENT);
    }
  }

  private keep(stored: StoredTenant): void {
    const { keys, updatedAt: _updatedAt, ...tenant } = stored;
    this.forget(tenant.name);
    const entry = { tenant, keys, characters: JSON.stringify(stored).length, doubted: false };
    this.byName.set(tenant.name, entry);
    for (const hash of keys) this.byHash.set(hash, entry);
    this.characters += entry.characters;
    for (const name of this.byName.keys()) {
      if (this.characters <= MAX_CHARACTERS) break;
      this.forget(name);
    }
  }

  private forget(name: string): void {
    const entry = this.byName.get(name);
    if (!entry) return;
    this.byName.delete(name);
    // A key may have gone to another tenant since.
    for (const hash of entry.keys) if (this.byHash.get(hash) === entry) this.byHash.delete(hash);
    this.characters -= entry.characters;
  }
}
