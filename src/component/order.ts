/** Order within one partition. */

/** An event's place in the queue. A batch has one that stands for all of its callers'. */
export interface Turn {
  /** An event ahead of this one failed, so this one must not be sent. */
  readonly cancelled: boolean;
  /** This event will come again, so every event behind it must too. */
  fail(): void;
}

export class Partition {
  /** In order of arrival. */
  private readonly waiting = new Set<{ cancelled: boolean }>();

  /** `leave` ends the turn. */
  join(): Turn & { leave(): void } {
    const turn = {
      cancelled: false,
      fail: (): void => {
        if (turn.cancelled) return;
        let behind = false;
        for (const other of this.waiting) {
          behind ||= other === turn;
          if (behind) other.cancelled = true;
        }
      },
      leave: (): void => void this.waiting.delete(turn),
    };
    this.waiting.add(turn);
    return turn;
  }
}

/** `turns` is in order of arrival. */
export const jointTurn = (turns: readonly Turn[]): Turn => ({
  get cancelled(): boolean {
    return turns.some((turn) => turn.cancelled);
  },
  fail(): void {
    for (const turn of turns) turn.fail();
  },
});

/** Runs tasks one at a time, in the order given. A task must not reject. */
export class Lane {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result;
    return result;
  }
}
