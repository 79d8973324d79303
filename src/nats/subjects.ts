/** The rules for subjects and for patterns of them. */
import * as z from 'zod';
import { invalid } from '../component/fields.ts';

/** Even as three-byte characters this fits the server's control line. A longer line would end the connection. */
const MAX_LENGTH = 1024;

/** Says what keeps `subject` from being published to, as in "has an empty token". */
export function subjectFlaw(subject: string): string | undefined {
  if (subject.length > MAX_LENGTH) return `is longer than ${MAX_LENGTH} characters`;
  if (/^$|^\.|\.\.|\.$/.test(subject)) return 'has an empty token';
  if (/[\s\p{Cc}]/u.test(subject)) return 'has white space or a control character';
  if (/[*>]/.test(subject)) return 'has a wildcard';
  if (/^\$|^_INBOX\./.test(subject)) return 'is one that NATS reserves';
  return undefined;
}

const patternFlaw = (pattern: string): string | undefined =>
  subjectFlaw(pattern.replace(/(?<=^|\.)(\*(?=\.|$)|>$)/g, 'x'))?.replace(
    'has a wildcard',
    'has a misplaced wildcard: * is a whole token, and > the whole last one',
  );

/** Whether `pattern` matches every subject that `other`, a subject or a pattern, does. */
export function covers(pattern: string, other: string): boolean {
  const wanted = pattern.split('.');
  const tokens = other.split('.');
  for (const [at, want] of wanted.entries()) {
    if (at === tokens.length) return false;
    if (want === '>') return true;
    if (want === '*' ? tokens[at] === '>' : want !== tokens[at]) return false;
  }
  return wanted.length === tokens.length;
}

/** The same subjects in the fewest patterns. A server refuses a stream in which one pattern covers another. */
export function withoutCovered(patterns: readonly string[]): string[] {
  const distinct = [...new Set(patterns)];
  return distinct.filter((pattern) => !distinct.some((other) => other !== pattern && covers(other, pattern)));
}

const checked = (flawOf: (text: string) => string | undefined): z.ZodString =>
  z.string().superRefine((text, context) => {
    const flaw = flawOf(text);
    if (flaw) invalid(context, `this subject ${flaw}`);
  });

export const literalSubject = checked(subjectFlaw);

export const subjectPattern = checked(patternFlaw);

/** The name of a stream or a consumer. It becomes a token of a subject, and a folder on the server. */
export const jetStreamName = z
  .string()
  .regex(/^[^\s\p{Cc}.*>/\\]{1,255}$/u, 'must be a name without dots, white space, wildcards or slashes');
