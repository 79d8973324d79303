import { statSync } from 'node:fs';

const POLL_MS = 200;

/** When the file was last written or replaced, and a text that differs whenever it was. */
function stateOf(path: string): { at: number; stamp: string } {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return { at: ctimeMs, stamp: `${ino} ${size} ${ctimeMs}` };
  } catch {
    return { at: 0, stamp: 'missing' };
  }
}

/**
 * Polls, because editors replace a file rather than write to it, and a watch on the old one would go deaf. Gives a
 * function that adds files. `readAt` is when their reader began, so that a change since then is not missed.
 */
export function watcher(changed: () => void): (paths: readonly string[], readAt: number) => void {
  const stamps = new Map<string, string>();
  setInterval(() => {
    const before = [...stamps.values()].join();
    for (const path of stamps.keys()) stamps.set(path, stateOf(path).stamp);
    if ([...stamps.values()].join() !== before) changed();
  }, POLL_MS);
  return (paths, readAt) => {
    for (const path of paths.filter((each) => !stamps.has(each))) {
      const { at, stamp } = stateOf(path);
      stamps.set(path, at < readAt ? stamp : 'unread');
    }
  };
}
