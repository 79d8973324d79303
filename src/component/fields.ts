/** Spec fields that many components share. Give one a default with `.prefault('5s')`, in the user's spelling. */
import * as z from 'zod';

/** Fails the field with a message, from inside a transform. */
export function invalid(context: z.RefinementCtx, message: string, path: PropertyKey[] = []): never {
  context.addIssue({ code: 'custom', message, path });
  return z.NEVER;
}

const MILLISECONDS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const DURATION_PART = /(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/g;

export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (text === '' || text.length > 64 || text.replace(DURATION_PART, '') !== '') return undefined;
  return [...text.matchAll(DURATION_PART)].reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * MILLISECONDS[unit],
    0,
  );
}

export const formatDuration = (ms: number): string =>
  ms < 1000 ? `${+ms.toFixed(3)}ms` : `${+(ms / 1000).toFixed(3)}s`;

const textOrNumber = z.union([z.string(), z.number()]);

/** In milliseconds. */
export const duration = textOrNumber
  .transform(
    (input, context) =>
      parseDuration(String(input).trim()) ??
      invalid(context, `"${input}" is not a duration; write one such as 200ms, 1.5s or 1m30s`),
  )
  .meta({ kind: 'duration' });

/** In milliseconds, and more than none. */
export const timeout = duration.refine((ms) => ms > 0, 'must be longer than 0').meta({ kind: 'duration' });

const BYTES: Record<string, number> = {
  '': 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  tb: 1e12,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  tib: 2 ** 40,
};

/** In bytes. */
export const size = textOrNumber
  .transform((input, context) => {
    const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]{0,3})$/.exec(String(input).trim().toLowerCase()) ?? [];
    const bytes = Math.floor(Number(amount) * BYTES[unit]);
    return bytes > 0
      ? bytes
      : invalid(context, `"${input}" is not a size; write a number of bytes, or one such as 512KiB or 1MB`);
  })
  .meta({ kind: 'size' });

/** Stands for a variable that is not set, in a topology that is only checked or tried. Most names can hold it. */
export const unresolved = (name: string): string => `weir-unset-${name}`;

export const isUnresolved = (text: string): boolean => text.includes(unresolved(''));

/** A URL with one of these schemes. The message never quotes it, because it may hold a password. */
export const urlOf = (...schemes: string[]): z.ZodString =>
  z
    .string()
    .refine(
      (text) =>
        isUnresolved(text) ||
        (URL.canParse(text) && new URL(text).hostname !== '' && schemes.includes(new URL(text).protocol.slice(0, -1))),
      {
        message: `must be a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}`,
      },
    )
    .meta({ kind: 'URL' });

export const httpUrl = urlOf('https', 'http');

export const headerValue = z
  .union([z.string(), z.number(), z.boolean()])
  .transform((value) => String(value).trim())
  .refine((value) => /^[\t\x20-\x7e]*$/.test(value), 'a header value may hold only printable ASCII, and no line break');

export const headers = z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid header name'), headerValue);

/** One value or a list of them, as a list. */
export const oneOrMany = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.union([z.array(item), item]).transform((input) => (Array.isArray(input) ? input : [input]));
