/** When an isolate calls the control plane, and whom it calls: as seldom as keeps a push in force within 5 s. */
import type { WaitUntil } from '../component/delivery.ts';
import { messageOf } from '../component/outcome.ts';
import type { Meters } from '../pipeline/meters.ts';
import { wait, within } from '../util/wait.ts';
import type { AssetReader } from './assets/reader.ts';
import { ControlUnreachable, type Latest, type Synced, type Tree, watchingOf } from './control-calls.ts';
import type { Control } from './control-plane.ts';
import { type Deploy, isNew, type OwnDeploy } from './deploys.ts';
import { MAX_WIDTH } from './relays.ts';
import { deployToRelease } from './released-control.ts';
import type { TenantDirectory } from './tenants/directory.ts';

/** A request waits for a check when what the isolate knows is older. */
const FRESH_MS = 4500;

/** How long after doing some work an isolate checks and reports, in the background. Sooner while somebody watches. */
const REPORT_MS = 2000;
const WATCHED_REPORT_MS = 500;

/** The longest wait for a check. An isolate with no topology has nothing better to do, and waits longer. */
const CHECK_MS = 1000;
const COLD_CHECK_MS = 5000;

/** A check that has not ended after this long may belong to a request that was killed, and another request makes one. */
const TAKE_OVER_MS = CHECK_MS + 250;
const POLL_MS = 5;

/** The first and the longest pause after failures in a row. */
const BACK_OFF_MS = { failed: [100, CHECK_MS], overloaded: [2000, 16_000] };

/** How an isolate reaches the control plane. */
export interface ControlAccess {
  readonly control: Control;
  readonly tree: Tree;
  readonly deploy: OwnDeploy;
  /** The fewest relays to use, from the first call on. */
  readonly width: number;
}

/** What the link keeps up to date. */
export interface Follower {
  readonly meters: Meters;
  readonly tenants: Pick<TenantDirectory, 'heard'>;
  readonly assets: Pick<AssetReader, 'heard'>;
  /** The number of the version in force, or 0. */
  known(): number;
  /**
   * Puts the version in force if it loads, unless a newer one is, and then gives its reading. `inCrowd`: very many
   * isolates are doing the same.
   */
  adopt(version: Latest, waitUntil: WaitUntil | undefined, inCrowd: boolean): Promise<string | undefined>;
  complain(line: string): void;
}

/**
 * Requests share times and counts here, and never a promise: that of a request which the platform has killed never
 * settles. So one request calls, and the others watch for its result, each with a timer of its own.
 */
export class ControlLink {
  /** Whether the latest deploy has this isolate's file, and what followed from it is in force here. */
  deployed = false;
  private checkedAt = 0;
  private checkingUntil = 0;
  private checksEnded = 0;
  private reportDueAt = 0;
  private failures = 0;
  private retryAt = 0;
  private width: number;
  /** What came of offering the file to a control plane of the first release, which is done once. */
  private releaseTookIt: boolean | undefined;

  constructor(
    private readonly access: ControlAccess,
    private readonly follower: Follower,
  ) {
    this.width = access.width;
  }

  get fresh(): boolean {
    return Date.now() - this.checkedAt < FRESH_MS;
  }

  /** An idle isolate runs no timers, so the request that calls this keeps it awake until it has reported. */
  reportSoon(waitUntil?: WaitUntil): void {
    const now = Date.now();
    // A time and not a flag, because the request that owns the timer can be cancelled.
    if (now < this.reportDueAt + CHECK_MS) return;
    const watched = this.follower.meters.watches.active.length > 0;
    const delay = Math.max(watched && this.width === 0 ? WATCHED_REPORT_MS : REPORT_MS, this.retryAt - now);
    this.reportDueAt = now + delay;
    const { failures } = this;
    const reported = wait(delay).then(() => {
      this.reportDueAt = 0;
      return this.failures > failures && Date.now() < this.retryAt ? undefined : this.check(waitUntil);
    });
    waitUntil?.(reported);
  }

  /** Resolves when the isolate knows as much as it can know now. However many requests wait, one of them calls. */
  async refresh(waitUntil?: WaitUntil): Promise<void> {
    const { checksEnded, follower } = this;
    // The stored version does not load here, and a moment later it is unlikely to have been mended.
    if (this.failures === 0 && Date.now() - this.checkedAt < CHECK_MS) return;
    for (let waited = 0; waited < COLD_CHECK_MS; waited += POLL_MS) {
      if (this.checksEnded !== checksEnded && (this.fresh || follower.known() === 0)) return;
      const now = Date.now();
      if (this.retryAt - now > (follower.known() > 0 ? 0 : CHECK_MS)) return;
      if (now >= this.checkingUntil && now >= this.retryAt) return this.check(waitUntil);
      await wait(POLL_MS);
    }
  }

  /** Hands over what was counted, and learns what is in force. With `direct`, no relay's copy will do. */
  async check(waitUntil?: WaitUntil, direct = false): Promise<void> {
    const startedAt = Date.now();
    this.checkingUntil = startedAt + TAKE_OVER_MS;
    const synced = this.sync(direct, waitUntil).catch((error) => this.failed(error));
    waitUntil?.(synced);
    const age = await within(this.follower.known() > 0 ? CHECK_MS : COLD_CHECK_MS, synced, () => 0);
    // Also after a failure: ingest goes on with the last version known, without every request waiting again.
    this.checkedAt = Math.max(this.checkedAt, startedAt - age);
    if (this.checkingUntil === startedAt + TAKE_OVER_MS) this.checkingUntil = 0;
    this.checksEnded++;
  }

  /** Gives the age of what was learned. */
  private async sync(direct: boolean, waitUntil: WaitUntil | undefined): Promise<number> {
    const { follower } = this;
    const { deploy, control } = this.access;
    const brief = { digest: deploy.digest, time: deploy.time };
    let synced = await this.call(direct, brief);
    // Before any version is adopted, so that a new Worker never runs the file that it replaces.
    if (synced.tree && isNew(deploy, synced.tree.deployed)) synced = await this.call(direct, deploy);
    else if (!synced.tree && this.releaseTookIt === undefined) {
      this.releaseTookIt = await deployToRelease(control, deploy);
      synced = await this.call(direct, brief);
    }
    const { latest, tree } = synced;
    this.failures = 0;
    this.retryAt = 0;
    this.width = tree ? Math.max(tree.width, this.access.width) : 0;
    follower.tenants.heard(synced.tenants, tree?.age);
    follower.assets.heard(tree?.assets, tree?.age);
    if (latest) {
      const reading = await follower.adopt(latest, waitUntil, !direct && this.width > 0);
      if (tree && reading && reading !== latest.reading) this.offer(latest.digest, reading, waitUntil);
    }
    const isLatest = tree ? tree.deployed.digests.at(-1) === deploy.digest : this.releaseTookIt === true;
    this.deployed = isLatest && follower.known() >= (latest?.version ?? 0);
    return tree?.age ?? 0;
  }

  /** For the isolates that start later. The wider the tree, the fewer call, so that a crowd overloads nothing. */
  private offer(digest: string, reading: string, waitUntil: WaitUntil | undefined): void {
    if (Math.random() * this.width >= 1) return;
    // Without it they read the text, and the next check reports a control plane that cannot be reached.
    const offered = this.access.control('keepReading', digest, reading).catch(() => {});
    waitUntil?.(offered);
  }

  private async call(direct: boolean, deploy: Deploy): Promise<Synced> {
    const { meters } = this.follower;
    const report = meters.report();
    const askedAt = Date.now();
    const number = direct || this.width === 0 ? 0 : 1 + Math.floor(Math.random() * this.width);
    try {
      const synced = await this.access.tree(number)(this.follower.known(), report, {
        deploys: [deploy],
        calls: direct ? 0 : 1,
      });
      meters.learn(synced.elsewhere);
      meters.watches.learn(watchingOf(synced, askedAt));
      return synced;
    } catch (error) {
      meters.add(report.counters, report.holdings, report.usage);
      for (const health of report.health ?? []) meters.know(health);
      meters.watches.add(report.found);
      throw error;
    }
  }

  private failed(error: unknown): number {
    this.follower.tenants.heard(undefined);
    this.follower.assets.heard(undefined);
    const overloaded = error instanceof ControlUnreachable && error.overloaded;
    const [first, longest] = BACK_OFF_MS[overloaded ? 'overloaded' : 'failed'];
    this.retryAt = Date.now() + Math.min(first * 2 ** this.failures++, longest) * (0.5 + Math.random() / 2);
    // An overloaded control plane cannot say how wide the tree is. Relays that keep failing may run a release without any.
    if (overloaded) this.width = MAX_WIDTH;
    else if (this.failures > 1) this.width = 0;
    this.follower.complain(`the control plane cannot be reached: ${messageOf(error)}`);
    return 0;
  }
}
