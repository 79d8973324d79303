/** What `weir serve` leaves in its state folder, so that the other commands find it with no address or token to copy. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Card {
  readonly url: string;
  readonly token: string;
  /** Missing from the first release. */
  readonly pid?: number;
  /** The first `otlp` source. */
  readonly otlp: { readonly url: string; readonly key?: string };
}

const fileIn = (state: string): string => join(state, 'serve.json');

export function writeCard(state: string, card: Card): void {
  mkdirSync(state, { recursive: true });
  // A mode applies only to a new file.
  rmSync(fileIn(state), { force: true });
  writeFileSync(fileIn(state), JSON.stringify(card), { mode: 0o600 });
}

export function readCard(state: string): Card | undefined {
  try {
    return JSON.parse(readFileSync(fileIn(state), 'utf8'));
  } catch {
    return undefined;
  }
}

/** Leaves alone one that a later `weir serve` has written. */
export function removeCard(state: string, url: string): void {
  if (readCard(state)?.url === url) rmSync(fileIn(state), { force: true });
}
