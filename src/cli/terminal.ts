import { printable } from '../pipeline/text.ts';
import { formatProblem, type Problem } from '../topology/problem.ts';

/** Ends a command with its message and exit code 1, and no stack. */
export class CommandError extends Error {}

export const say = (line = ''): void => void process.stdout.write(`${printable(line)}\n`);

export const warn = (line: string): void => void process.stderr.write(`${printable(line)}\n`);

export function showProblems(problems: readonly Problem[]): void {
  for (const problem of problems) warn(formatProblem(problem));
}
