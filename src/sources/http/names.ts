/** The members of a JSON object that fill a field of the log record. */

export type Role = 'body' | 'time' | 'level';

export interface Name {
  readonly text: string;
  readonly role: Role;
  /** Where an object has several names for one role, the lowest rank whose value can be read wins. */
  readonly rank: number;
}

const NAMES: Record<Role, string> = {
  body: 'message msg @message @m log body',
  time: 'timestamp @timestamp time ts @t datetime date asctime',
  level: 'level severity severity_text log.level log_level loglevel levelname lvl @l',
};

const byLength: Name[][] = [];
for (const [role, names] of Object.entries(NAMES) as [Role, string][]) {
  for (const [rank, text] of names.split(' ').entries()) {
    byLength[text.length] ??= [];
    byLength[text.length].push({ text, role, rank });
  }
}

const lowerCase = (byte: number): number => (byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte);

/** Looks a key up in any letter case, without decoding it. */
export function nameAt(bytes: Uint8Array, start: number, end: number): Name | undefined {
  const names = end - start < byLength.length ? byLength[end - start] : undefined;
  if (names === undefined) return undefined;
  for (const name of names) {
    let at = start;
    while (at < end && lowerCase(bytes[at]) === name.text.charCodeAt(at - start)) at++;
    if (at === end) return name;
  }
  return undefined;
}
