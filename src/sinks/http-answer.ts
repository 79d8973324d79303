/** What a destination answered, and what that means for the data. */
import { Buffer } from 'node:buffer';
import type { HttpRequest } from '../component/network.ts';
import { type Failure, reject, retry } from '../component/outcome.ts';
import { shorten } from '../util/text.ts';

export interface Answer {
  readonly request: HttpRequest;
  readonly status: number;
  readonly headers: Headers;
  /** Cut off at the destination's `maxAnswerBytes`. */
  readonly body: Uint8Array;
}

const NO_BYTES = new Uint8Array(0);
const decoder = new TextDecoder();

/** Throws when the body breaks off or is aborted: the missing part might have reported a failure. */
export async function readAnswer(request: HttpRequest, response: Response, maxBytes: number): Promise<Answer> {
  const { status, headers } = response;
  const length = headers.get('content-length');
  if (length === '0') return { request, status, headers, body: NO_BYTES };
  if (length !== null && Number(length) <= maxBytes && !headers.has('content-encoding')) {
    return { request, status, headers, body: new Uint8Array(await response.arrayBuffer()) };
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= maxBytes) break;
  }
  return { request, status, headers, body: size === 0 ? NO_BYTES : Buffer.concat(chunks, Math.min(size, maxBytes)) };
}

/** The body as JSON, or undefined when it is none. */
export function jsonOf({ body }: Answer): unknown {
  try {
    return JSON.parse(decoder.decode(body));
  } catch {
    return undefined;
  }
}

const EXCERPT_LENGTH = 500;

/**
 * A destination's words, on one short line. Protobuf framing around a message turns into spaces. Whatever they echo
 * of the request's address and credentials is taken out before they are cut, since half a secret cannot be masked.
 */
export function excerpt(words: Uint8Array | string, request: HttpRequest): string {
  let text = typeof words === 'string' ? words : decoder.decode(words);
  for (const secret of secretsOf(request)) text = text.replaceAll(secret, '[hidden]');
  return shorten(text.replace(/[\p{Cc}\s\ufffd]+/gu, ' ').trim(), EXCERPT_LENGTH);
}

const PUBLIC_HEADERS = ['content-type', 'content-encoding', 'user-agent'];

/** Hiding anything shorter would garble ordinary words. */
const SHORTEST_SECRET = 7;

function secretsOf({ url, headers }: HttpRequest): string[] {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  return Object.entries(headers)
    .flatMap(([name, value]) => (PUBLIC_HEADERS.includes(name) ? [] : value.split(' ')))
    .concat(address ? [address.host, ...address.searchParams.values()] : [])
    .filter((secret) => secret.length >= SHORTEST_SECRET);
}

const REFUSES_DATA = [400, 422];

/** Wrong credentials or a wrong address are retries too: our misconfiguration must not make clients drop data. */
export function failureOf(
  { request, status, headers, body }: Answer,
  rejects: readonly number[] = REFUSES_DATA,
): Failure {
  const detail = [`HTTP ${status}${adviceFor(status)}`, excerpt(body, request)].filter(Boolean).join(': ');
  if (rejects.includes(status)) return reject(`the destination refused the data with status ${status}`, { detail });
  return retry(`the destination answered with status ${status}`, {
    detail,
    afterMs: retryAfterMs(headers.get('retry-after')),
  });
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) return ' (check the credentials)';
  if (status === 404 || status === 405) return ' (check the address)';
  return status >= 300 && status < 400 ? ' (redirects are not followed; configure the final address)' : '';
}

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterMs(header: string | null): number | undefined {
  if (header === null) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 && Number.isFinite(ms) ? ms : undefined;
}
