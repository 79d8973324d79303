/**
 * Decides which segments of one signal are sent when, and what a failure means.
 *
 * A rejection is the data's fault: the segments are halved until one record is left, which is set aside. Any other
 * failure is the destination's, until other data gets through and the same records fail again. Then they are halved too,
 * and a single record is set aside once it has failed several times more. While the destination is failing, it is sent
 * single records: the oldest, and after it another, in case the oldest is at fault.
 */
import type { Failure } from '../../component/outcome.ts';
import type { Courier } from './courier.ts';
import { Pace } from './pace.ts';
import { alike, type Segment } from './segments.ts';

/** Each success allows this many failures to be blamed on data. With none left, they are the destination's again. */
const CREDIT = 8;
const MOST_CREDIT = 256;

/** A record is set aside after this many failures of its own with no other among them, or `MOST_TRIES` in all. */
const STRIKES = 6;
const MOST_TRIES = 24;
const STRIKE_PAUSE_MS = 100;

/** With each such run of rejections, twice as many records are set aside at once, so that a backend that rejects all is not flooded. */
const REJECTIONS_IN_RUN = 512;

/** In order, what follows the head is sent only after this many failures, and seldom where they look like an outage. */
const OVERTAKE_FROM = 4;
const OVERTAKE_EVERY = 16;
const SLOW_MS = 1000;

export class Drain {
  readonly pace = new Pace();
  underWay = 0;
  private probing = false;
  private successes = 0;
  private credit = 0;
  /** Counts the failures that were the destination's. */
  private epoch = 0;
  private rejections = 0;
  private hurries = 0;
  /** The node below that failed last. Data that gets through by another way says nothing about it. */
  private culprit: string | undefined;

  constructor(
    private readonly waiting: readonly Segment[],
    private readonly courier: Courier,
  ) {}

  get failing(): boolean {
    return this.pace.failures > 0 && this.waiting.length > 0;
  }

  /** Whether it needs to know how new data fares. */
  get troubled(): boolean {
    return this.failing || this.waiting[0]?.suspicion.company !== undefined;
  }

  /** When `start` has something to do, unless a delivery ends first. */
  get dueAt(): number {
    if (this.underWay > 0 || this.waiting.length === 0) return Number.POSITIVE_INFINITY;
    let due = Number.POSITIVE_INFINITY;
    for (const { suspicion } of this.waiting) {
      due = Math.min(due, this.probing ? 0 : (suspicion.notBefore ?? 0));
      if (due === 0 || this.ordered) break;
    }
    return Math.max(due, this.pace.notBefore);
  }

  /** Starts whatever may be sent now. When one of these ends there may be more. None rejects. */
  start(): Promise<void>[] {
    const { pace, courier } = this;
    const now = courier.now();
    const atOnce = this.probing || this.ordered ? 1 : pace.atOnce;
    const started: Promise<void>[] = [];
    while (this.underWay < atOnce && now >= pace.notBefore && this.waiting.length > 0) {
      const parcel = this.probing ? undefined : this.gather(now);
      if (parcel?.length === 0) break;
      this.underWay++;
      const work = parcel ? this.send(parcel, (failure, left) => this.blame(failure, left)) : this.probe();
      const { hurries } = this;
      started.push(work.then(() => this.ended(hurries)));
    }
    return started;
  }

  /** Goes on with a pause from before a restart. */
  resume(failures: number, notBefore: number): void {
    Object.assign(this.pace, { failures, notBefore });
    this.probing = failures > 0;
  }

  /** Ends every pause, and those that the deliveries under way will bring. */
  hurry(): void {
    this.hurries++;
    this.endPauses();
  }

  private ended(hurriesAtStart: number): void {
    this.underWay--;
    if (this.hurries > hurriesAtStart) this.endPauses();
  }

  private endPauses(): void {
    this.pace.notBefore = 0;
    this.pace.failures = Math.min(this.pace.failures, 1);
    this.probing = false;
    for (const segment of this.waiting) segment.suspicion = { ...segment.suspicion, notBefore: 0 };
  }

  /** Data of this signal has got through. */
  succeeded(): void {
    this.pace.failures = 0;
    this.probing = false;
    this.successes++;
    this.credit = Math.min(this.credit + CREDIT, MOST_CREDIT);
    this.rejections = 0;
    this.culprit = undefined;
  }

  /** The destination has failed, and not for the data. */
  failed({ afterMs, untried, node }: Failure): void {
    this.pace.slowDown(this.courier.now(), afterMs);
    if (untried) return;
    this.credit = 0;
    this.epoch++;
    this.culprit = node;
    this.probing = true;
  }

  private get ordered(): boolean {
    return this.courier.owner.ordered;
  }

  /** The oldest segments that are due and belong together. Those that have failed do not travel with the others. */
  private gather(now: number): Segment[] {
    const parcel: Segment[] = [];
    let bytes = 0;
    let most = Number.POSITIVE_INFINITY;
    for (const segment of this.waiting) {
      const { notBefore = 0, company = most, failedAt } = segment.suspicion;
      const [first] = parcel;
      if (segment.sending || notBefore > now || (first && first.suspicion.failedAt !== failedAt)) {
        if (this.ordered) break;
        continue;
      }
      most = Math.min(most, company);
      bytes += segment.bytes;
      const fits = parcel.length < most && bytes <= this.pace.bytes;
      if (first && !(fits && alike(first, segment))) break;
      parcel.push(segment);
    }
    return parcel;
  }

  /** `failed` is told of a failure that may pass, and of what is left. */
  private send(
    parcel: readonly Segment[],
    failed: (failure: Failure, left: readonly Segment[]) => void,
  ): Promise<void> {
    const startedAt = this.courier.now();
    return this.courier.attempt(parcel, ({ failure, left, reached }) => {
      if (failure?.kind === 'retry') return failed(failure, left);
      this.probing = false;
      if (failure) return this.rejected(left, failure);
      if (this.culprit === undefined || reached(this.culprit)) this.succeeded();
      this.pace.adapt(this.courier.now() - startedAt);
    });
  }

  private blame(failure: Failure, left: readonly Segment[]): void {
    const accused = (left[0]?.suspicion.failedAt ?? this.successes) < this.successes;
    if (accused && this.credit > 0 && !failure.afterMs && !failure.untried) {
      this.credit--;
      if (!this.halve(left, 1)) this.strike(left[0], failure);
    } else {
      this.suspect(left, failure);
      this.failed(failure);
    }
  }

  private suspect(segments: readonly Segment[], { afterMs, untried }: Failure): void {
    if (afterMs || untried) return;
    for (const segment of segments) segment.suspicion = { failedAt: this.successes, ...segment.suspicion };
  }

  /** A destination that rejects is up. */
  private rejected(left: readonly Segment[], failure: Failure): void {
    this.pace.failures = 0;
    const least = 2 ** Math.floor(++this.rejections / REJECTIONS_IN_RUN);
    if (!this.halve(left, least)) for (const segment of left) this.courier.setAside(segment, failure);
  }

  /** Has each half go by itself from now on. False when there are no more than `least` records. */
  private halve(segments: readonly Segment[], least: number): boolean {
    const records = segments.reduce((sum, segment) => sum + segment.records, 0);
    if (records <= least) return records === 0;
    const company = Math.ceil(segments.length / 2);
    for (const segment of segments) segment.suspicion = { ...segment.suspicion, company };
    // Where nothing can be written, it is tried again later.
    if (segments.length === 1 && !this.courier.split(segments[0], records >> 1)) this.pace.slowDown(this.courier.now());
    return true;
  }

  private strike(segment: Segment, failure: Failure): void {
    const { suspicion } = segment;
    const tries = (suspicion.tries ?? 0) + 1;
    const strikes = (suspicion.epoch === this.epoch ? (suspicion.strikes ?? 0) : 0) + (failure.unavailable ? 0 : 1);
    const notBefore = this.courier.now() + STRIKE_PAUSE_MS * 2 ** Math.min(tries - 1, STRIKES);
    segment.suspicion = { ...suspicion, company: 1, tries, strikes, epoch: this.epoch, notBefore };
    if (strikes >= STRIKES || tries >= MOST_TRIES) this.courier.setAside(segment, failure);
  }

  private async probe(): Promise<void> {
    const { courier, waiting } = this;
    const startedAt = courier.now();
    const failure = await this.sendFirstOf(waiting[0]);
    if (!failure) return;
    const others = this.othersToTry(failure, courier.now() - startedAt);
    for (let place = 1; place <= others && place < waiting.length; place++) {
      if (await this.sendFirstOf(this.ordered ? waiting[place] : this.another())) continue;
      // Every record before this one has only just failed.
      if (this.credit > 0) this.credit = Math.max(this.credit, place * CREDIT);
      return;
    }
    this.failed(failure);
  }

  /** The newest segment that has not failed, or else any but the head. */
  private another(): Segment {
    const { waiting } = this;
    const untried = waiting.findLast(({ suspicion }, place) => place > 0 && suspicion.failedAt === undefined);
    return untried ?? waiting[1 + Math.floor(Math.random() * (waiting.length - 1))];
  }

  /** In order, a record that gets through has overtaken the head, also if the destination has only just come back. */
  private othersToTry({ afterMs, untried, unavailable }: Failure, tookMs: number): number {
    const { failures } = this.pace;
    if (afterMs || untried) return 0;
    if (!this.ordered) return 1;
    if (unavailable || tookMs > SLOW_MS ? failures % OVERTAKE_EVERY > 0 : failures < OVERTAKE_FROM) return 0;
    // Twice as far each time that the failures double, in case several records at the head are bad.
    return Math.ceil((failures & -failures) / OVERTAKE_FROM);
  }

  /** Gives a failure that may pass. */
  private async sendFirstOf(segment: Segment): Promise<Failure | undefined> {
    const parts = segment.records > 1 ? this.courier.split(segment, 1) : undefined;
    // One that cannot be split goes whole, unless it has been set aside.
    const first = parts?.[0] ?? this.waiting.find((each) => each === segment);
    if (!first) return undefined;
    let result: Failure | undefined;
    await this.send([first], (failure, left) => {
      this.suspect(left, failure);
      result = failure;
    });
    return result;
  }
}
