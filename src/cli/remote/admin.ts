/** Calls to the admin API of a running Weir. */
import { messageOf } from '../../component/outcome.ts';
import type { Problem } from '../../topology/problem.ts';
import { readCard } from '../local/card.ts';
import { CommandError } from '../terminal.ts';

export interface RemoteOptions {
  readonly url?: string;
  readonly state: string;
}

const TIMEOUT_MS = 30_000;

/** `status` is 0 when there was no answer. */
export class Refused extends CommandError {
  constructor(
    readonly status: number,
    message: string,
    readonly problems: readonly Problem[] = [],
  ) {
    super(message);
  }
}

/** Without the path, which may be a secret. */
export const unreachable = (url: string, error: unknown): string =>
  `cannot reach ${new URL(url).origin}: ${messageOf((error as Error).cause ?? error) || 'the connection was refused'}`;

export const NOTHING_RUNS = 'no weir serve is running in this folder; start one, or name a Weir with --url';

/** Each call throws `Refused` for any answer but a success. */
export interface Admin {
  /** Names it in a question or a message. */
  readonly origin: string;
  call(path: string, init?: RequestInit & { headers?: Record<string, string> }): Promise<Response>;
  /** Parameters without a value are left out. */
  get<Answer>(path: string, query?: Record<string, unknown>): Promise<Answer>;
  /** Text and bytes are sent as they are, and any other body as JSON. */
  send<Answer>(method: string, path: string, body?: string | object, headers?: Record<string, string>): Promise<Answer>;
}

export function queryOf(parameters: Record<string, unknown>): string {
  const given = Object.entries(parameters).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** The token of a local Weir goes to that Weir alone. */
export function adminOf({ url: given, state }: RemoteOptions): Admin {
  const card = readCard(state);
  const url = given?.replace(/(\/admin)?\/*$/, '') ?? card?.url;
  if (!url) throw new CommandError(NOTHING_RUNS);
  // `fetch` would refuse it, in words that quote the password.
  const { username, password, origin } = new URL(url);
  if (username || password)
    throw new CommandError('the admin API takes a token; leave the user and password out of the URL');
  const isLocal = url.replace('//localhost:', '//127.0.0.1:') === card?.url || url === card?.url;
  const token = (isLocal ? card?.token : process.env.WEIR_ADMIN_TOKEN)?.trim();
  if (!token) throw new CommandError(`set WEIR_ADMIN_TOKEN to the admin token of ${origin}`);
  if (/[^ -~]/.test(token)) throw new CommandError('WEIR_ADMIN_TOKEN may hold only printable ASCII');
  const call: Admin['call'] = async (path, init = {}) => {
    const response = await fetch(`${url}/admin${path}`, {
      ...init,
      headers: { ...init.headers, authorization: `Bearer ${token}` },
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error) => {
      throw new Refused(0, unreachable(url, error));
    });
    const { ok, status, headers } = response;
    if (ok && /json|yaml/.test(headers.get('content-type') ?? '')) return response;
    if (status === 401) throw new Refused(status, `${origin} does not take this WEIR_ADMIN_TOKEN`);
    const body = (await response.json().catch(() => null)) as { message?: string; problems?: Problem[] } | null;
    const stranger = `${origin} answered with status ${status}, and not as Weir's admin API does; check --url`;
    throw new Refused(status, body?.message ?? stranger, body?.problems);
  };
  const send: Admin['send'] = async (method, path, given, headers) => {
    const isJson = typeof given === 'object' && !(given instanceof Uint8Array);
    const init = isJson
      ? { body: JSON.stringify(given), headers: { 'content-type': 'application/json', ...headers } }
      : { body: given, headers };
    return (await call(path, { method, ...init })).json() as never;
  };
  return { origin, call, send, get: (path, query = {}) => send('GET', path + queryOf(query)) };
}
