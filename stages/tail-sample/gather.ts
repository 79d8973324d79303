import type { ResidentContext } from '../../src/component/resident.ts';
import { wait } from '../../src/util/wait.ts';

/** Rows and requests are billed, so a busy object makes one this often at most, after a burst of some. */
const EVERY_MS = 50;
const BURST_MS = 40 * EVERY_MS;

/**
 * Calls `run` once for the items that come together: in one envelope or, while the object is busy, within a few
 * milliseconds. Each caller gets the result of the run that had its item.
 */
export function gathering<Item, Result>(
  { clock, draining }: Pick<ResidentContext, 'clock' | 'draining'>,
  run: (items: Item[]) => Promise<Result>,
): (item: Item) => Promise<Result> {
  let open: { readonly items: Item[]; readonly result: Promise<Result> } | undefined;
  /** When the allowance will be whole again. */
  let restedAt = 0;

  async function start(items: Item[]): Promise<Result> {
    const busy = !draining() && restedAt - clock.now() > BURST_MS;
    // By then the rest of the first item's envelope has come.
    await undefined;
    const first = items.length;
    if (busy) await wait(EVERY_MS, undefined, clock);
    open = undefined;
    // If nobody joined, the callers send again only once they are answered, and waiting would only slow them down.
    restedAt = (busy && items.length === first ? clock.now() : Math.max(restedAt, clock.now())) + EVERY_MS;
    return run(items);
  }

  return (item) => {
    if (!open) {
      const items: Item[] = [];
      open = { items, result: start(items) };
    }
    open.items.push(item);
    return open.result;
  };
}
