/** An event's place in the queue of an ordered partition. Merged events have one that stands for all of theirs. */
export interface Position {
  /** An event ahead of this one failed, so this one must not be sent. */
  readonly cancelled: boolean;
  /** This event will come again, so every event behind it must too. */
  fail(): void;
}

/** `positions` is in order of arrival. */
export const jointPosition = (positions: readonly Position[]): Position => ({
  get cancelled(): boolean {
    return positions.some((position) => position.cancelled);
  },
  fail(): void {
    for (const position of positions) position.fail();
  },
});
