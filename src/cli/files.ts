import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import dotenv from 'dotenv';
import { messageOf } from '../component/outcome.ts';
import { CommandError } from './terminal.ts';

const REASONS: Record<string, string> = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' };

export function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''];
    throw new CommandError(`cannot read ${file}: ${reason ?? messageOf(error)}`);
  }
}

export function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** As editors and PowerShell save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function readText(file: string): string {
  const bytes = readBytes(file);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** `NAME=value` lines, by the library that wrangler reads them with. */
export const parseVariables = (text: string): Record<string, unknown> => dotenv.parse(text);

/** `npm start` and `npm run` change to the package's folder, so a name is also tried where npm was run. */
export function asTyped(path: string): string {
  const whereTyped = resolve(process.env.INIT_CWD ?? '.', path);
  return !existsSync(path) && existsSync(whereTyped) ? whereTyped : path;
}
