/** An index name is made from the user's pattern, the signal and the time of writing. No client has a say in it. */
import * as z from 'zod';
import type { Signal } from '../../otlp/schema.ts';

const PLACEHOLDER = /%\{(signal|(?:yyyy|MM|dd|HH|[._-])+)\}/g;

export function indexName(pattern: string, signal: Signal, now: Date): string {
  const [yyyy, MM, dd, HH] = now.toISOString().split(/[-T:]/);
  const values: Record<string, string> = { signal, yyyy, MM, dd, HH };
  return pattern.replace(PLACEHOLDER, (_, inside: string) =>
    inside.replace(/signal|yyyy|MM|dd|HH/g, (name) => values[name]),
  );
}

const MAX_NAME_BYTES = 255;

function flawOf(pattern: string): string | undefined {
  const name = indexName(pattern, 'metrics', new Date(0));
  if (/[{}]/.test(name))
    return 'has an unknown placeholder; use %{signal}, or a date of yyyy, MM, dd and HH such as %{yyyy.MM.dd}';
  if (name !== name.toLowerCase()) return 'must be in lower case';
  if (/^$|^[_+-]|^\.\.?$/.test(name)) return 'must not be empty, or start with _, - or +';
  if (/[\s\p{Cc}\\/*?"<>|,#:]/u.test(name)) return 'may hold no space and none of \\ / * ? " < > | , # :';
  return new TextEncoder().encode(name).length > MAX_NAME_BYTES ? `is over ${MAX_NAME_BYTES} bytes long` : undefined;
}

export const indexField = z
  .string()
  .superRefine((pattern, context) => {
    const flaw = flawOf(pattern);
    if (flaw) context.addIssue(flaw);
  })
  .default('ss4o_%{signal}-weir-%{yyyy.MM.dd}')
  .describe('The index, alias or data stream; `%{signal}` and a UTC date such as `%{yyyy.MM.dd}` are filled in.');
