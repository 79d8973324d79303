/** Escapes whatever could move a terminal's cursor, start a new log line or reorder what is shown. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (found) =>
    found === '\n' ? '\\n' : found === '\t' ? '\\t' : `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const shorten = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The text as a pattern of `RegExp` that matches it and nothing else. */
export const literal = (text: string): string => text.replace(/[^\w]/g, '\\$&');
