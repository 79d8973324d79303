import { Buffer } from 'node:buffer';
import { scalarOf, type Value } from '../edit/draft.ts';
import { toPlain } from '../edit/plain.ts';

export const SESSION = 'session.id';

/** The number 7 and the string "7" are the same key, and so are an id's bytes and its hexadecimal digits. */
export function keyText(value: Value | undefined): string {
  const plain = value && toPlain(scalarOf(value));
  if (plain instanceof Uint8Array) return Buffer.from(plain).toString('hex');
  if (plain === undefined || plain === null) return '';
  if (typeof plain !== 'object') return String(plain);
  return JSON.stringify(plain, (_, inner: unknown) => (typeof inner === 'bigint' ? String(inner) : inner));
}
