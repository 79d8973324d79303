/**
 * `shards: auto`. Each sender spreads its envelopes at random over `width` objects and says so, which lets any one object
 * estimate the load on all of them: an envelope that it sees stands for `width` envelopes. It answers with the width that would
 * give each object its share, and senders adopt it. The estimate does not depend on the width, so it cannot oscillate.
 */

/** Envelopes a second. The platform's limit is about 1,000. */
const TARGET_RATE = 600;

/** An object stays in use until the others could take its load with this much to spare. */
const SHRINK_MARGIN = 1.25;

const WINDOW_MS = 1000;

/** Advice that is older than this is halved, and so on, so that a sender that has gone quiet returns to one object. */
const STALE_MS = 10_000;

const MAX_WIDTH = 4096;

/** The object's side. */
export class Load {
  private windowStart = 0;
  private envelopes = 0;
  private rate: number | undefined;

  /** Counts an envelope, and gives the width that its sender should use. */
  advise(width: number, now: number): number {
    if (now - this.windowStart >= WINDOW_MS) {
      this.rate = this.windowStart === 0 ? undefined : (this.envelopes * 1000) / (now - this.windowStart);
      this.windowStart = now;
      this.envelopes = 0;
    }
    this.envelopes += width;
    // An object that has only just come into use knows too little to narrow anything.
    const needed = Math.max(this.rate ?? width * TARGET_RATE, this.envelopes) / TARGET_RATE;
    const advice = needed > width ? Math.ceil(needed) : Math.min(width, Math.ceil(needed * SHRINK_MARGIN));
    return Math.min(advice, MAX_WIDTH);
  }
}

/** The sender's side. */
export class Spread {
  private advised = 1;
  private advisedAt = 0;

  width(now: number): number {
    return Math.ceil(this.advised / 2 ** Math.min(30, Math.floor((now - this.advisedAt) / STALE_MS)));
  }

  adopt(width: number, now: number): void {
    this.advised = Math.min(width, MAX_WIDTH);
    this.advisedAt = now;
  }
}
