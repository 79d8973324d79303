/**
 * `shards: auto`. Each sender spreads its envelopes at random over `width` objects and says so, which lets any one
 * object estimate the load on all of them: an envelope that it sees stands for `width` envelopes. It answers with the
 * width that would give each object its share, and senders adopt it. The estimate does not depend on the width, so it
 * cannot oscillate.
 */

/** Envelopes a second. The platform's limit is about 1,000, for an object that does nothing with them. */
const TARGET_RATE = 600;

/**
 * An object has one thread, and cannot measure its own CPU time. So what an envelope carries counts as further
 * envelopes: at these rates, the usual stages and a sink keep about half of that thread busy.
 */
const TARGET_BYTES = 16 * 1024 * 1024;
const TARGET_RECORDS = 50_000;

/** An object stays in use until the others could take its load with this much to spare. */
const SHRINK_MARGIN = 1.25;

const WINDOW_MS = 1000;

/** Advice that is older than this is halved, and so on, so that a sender that has gone quiet returns to one object. */
const STALE_MS = 10_000;

/** After an object has turned an envelope away, the width is not lowered for this long, whatever the advice. */
const STAY_WIDE_MS = 60_000;

/** Refusals that come sooner after the last are of the same overload. */
const WIDEN_EVERY_MS = 1000;

/** A stalled sink fills any number of objects, so refusals alone widen no further than this. */
const MAX_FORCED_WIDTH = 16;

const MAX_WIDTH = 4096;

/** The object's side. */
export class Load {
  private windowStart = 0;
  /** In envelopes. */
  private work = 0;
  private rate: number | undefined;

  /** Counts an envelope, and gives the width that its sender should use. */
  advise(width: number, now: number, bytes = 0, records = 0): number {
    if (now - this.windowStart >= WINDOW_MS) {
      this.rate = this.windowStart === 0 ? undefined : (this.work * 1000) / (now - this.windowStart);
      this.windowStart = now;
      this.work = 0;
    }
    // One large envelope is not a load that more objects could share.
    const contents = Math.min(Math.max(bytes / TARGET_BYTES, records / TARGET_RECORDS), 1 / 4);
    this.work += width * (1 + contents * TARGET_RATE);
    // An object that has only just come into use knows too little to narrow anything.
    const needed = Math.max(this.rate ?? width * TARGET_RATE, this.work) / TARGET_RATE;
    const advice = needed > width ? Math.ceil(needed) : Math.min(width, Math.ceil(needed * SHRINK_MARGIN));
    return Math.min(advice, MAX_WIDTH);
  }
}

/** The sender's side. */
export class Spread {
  private advised = 1;
  private advisedAt = 0;
  private forced = 1;
  private forcedAt = Number.NEGATIVE_INFINITY;

  width(now: number): number {
    const faded = (width: number, age: number): number =>
      Math.ceil(width / 2 ** Math.min(30, Math.max(0, Math.floor(age / STALE_MS))));
    return Math.max(
      faded(this.advised, now - this.advisedAt),
      faded(this.forced, now - this.forcedAt - STAY_WIDE_MS + STALE_MS),
    );
  }

  adopt(width: number, now: number): void {
    this.advised = Math.min(width, MAX_WIDTH);
    this.advisedAt = now;
  }

  /** An object was overloaded, or its memory was full. */
  widen(now: number): void {
    if (now - this.forcedAt < WIDEN_EVERY_MS) return;
    this.forced = Math.min(2 * this.width(now), Math.max(MAX_FORCED_WIDTH, 2 * this.advised), MAX_WIDTH);
    this.forcedAt = now;
  }
}
