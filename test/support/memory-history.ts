/** The history in plain arrays, because Node 20 has no SQLite. The real one is tested in workerd. */
import type { History, Version } from '../../src/runtime/history.ts';

export function memoryHistory(): History {
  const settings = new Map<string, string>();
  const versions: Version[] = [];
  return {
    setting: (name) => settings.get(name),
    set: (name, value) => void settings.set(name, value),
    atomically: (work) => work(),
    latest: () => versions.at(-1),
    since: (version) => versions.slice(version),
    add({ text, file }, digest, origin) {
      versions.push({ version: versions.length + 1, created_at: Date.now(), origin, file, digest, text });
      return versions.at(-1);
    },
  };
}
