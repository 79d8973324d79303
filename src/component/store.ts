/** The largest body that every platform stores in one row. */
export const MAX_ROW_BYTES = 1_900_000;

export interface Row {
  /** Higher than that of every row that the store held when this one was added. */
  readonly id: number;
  /** A short text that is listed without reading the body. It must say which format the row has. */
  readonly label: string;
  readonly bytes: number;
}

/**
 * A resident node's rows in one object. They belong to the node's name and type, so they outlive versions and
 * restarts. Platforms bill by the row, so keep many records in each, and keep indexes in memory.
 *
 * Changes are seen at once, and any of them may throw when the disk is full. Those made with no `await` between them
 * are stored together or not at all.
 */
export interface Store {
  /** At most `limit` rows with an id above `after`, oldest first. */
  list(after: number, limit: number): Row[];
  read(id: number): Uint8Array | undefined;
  /** Copies the body, and gives the new row's id. */
  add(label: string, body: Uint8Array): number;
  delete(id: number): void;
  /** About how many more bytes all stores of this object should take. */
  room(): number;
  /** Resolves once the changes made so far will survive a crash. */
  commit(): Promise<void>;
}

const PAGE_ROWS = 1000;

/** Every row, oldest first. Rows may be deleted along the way. */
export function* rowsOf(store: Store): Generator<Row> {
  for (let page = store.list(0, PAGE_ROWS); page.length > 0; page = store.list(page[page.length - 1].id, PAGE_ROWS))
    yield* page;
}
