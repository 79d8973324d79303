/** What partitions tell each other: the matches of sessions, as lines of JSON. */
import { keepShapes } from '../../src/otlp/shapes.ts';
import type { Match } from './facts.ts';

const MESSAGE_LENGTH = 256 * 1024;

/** Joins lines, or messages, into few messages of a bounded length. */
export function joined(texts: Iterable<string>): string[] {
  const messages: string[] = [];
  let open: string[] = [];
  let length = 0;
  for (const text of texts) {
    open.push(text);
    length += text.length;
    if (length < MESSAGE_LENGTH) continue;
    messages.push(open.join('\n'));
    [open, length] = [[], 0];
  }
  return open.length > 0 ? [...messages, open.join('\n')] : messages;
}

export const matchesIn = (message: string): Match[] => message.split('\n').map((line) => JSON.parse(line));

const MAX_OPEN_LINES = 4096;

/** Collects one event's matches. Repeats that are near each other are left out, and the rest takes little memory. */
export class News {
  private readonly closed: string[] = [];
  private readonly lines = new Set<string>();

  add(match: Match): void {
    if (this.lines.add(JSON.stringify(match)).size >= MAX_OPEN_LINES) this.messages();
  }

  messages(): string[] {
    this.closed.push(...joined(this.lines));
    this.lines.clear();
    return this.closed;
  }
}

keepShapes(new News());
