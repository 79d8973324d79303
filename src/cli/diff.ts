import { structuredPatch } from 'diff';
import { type Colour, say } from './terminal.ts';

/** The hunks of a unified diff, line by line. Line endings make no difference. */
export function diffOf(before: string, after: string, context = 3): string[] {
  const [a, b] = [before, after].map((text) => `${text.replace(/\r\n?/g, '\n').replace(/\n$/, '')}\n`);
  return structuredPatch('', '', a, b, '', '', { context }).hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
}

const COLOURS: Record<string, Colour> = { '-': 'red', '+': 'green', '@': 'dim' };

export function showDiff(lines: readonly string[], indent = ''): void {
  for (const line of lines) say(indent + line, COLOURS[line[0]]);
}
