/** What tells one HTTP source from another. Keys, CORS, limits, decompression and status codes are common to all. */
import type { Decoded } from '../otlp/decoded.ts';

/** Ends a request early with a status and a message for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export interface Reply {
  readonly status: number;
  readonly contentType: string;
  readonly body: Uint8Array | string | null;
}

export const jsonReply = (status: number, body: object): Reply => ({
  status,
  contentType: 'application/json',
  body: JSON.stringify(body),
});

/** One request, from the dialect's side. */
export interface Exchange {
  /** Called before the body is read. Throws a `Refusal` for a content type that cannot be decoded. */
  expect?(): void;
  /** `body` is already decompressed. Throws `Malformed` (400), `TooLarge` (413) or a `Refusal`. */
  decode(body: Uint8Array): readonly Decoded[];
  accept(leftOut: number, warnings: readonly string[]): Reply;
  /** May answer with another status, for a client that retries other ones than OTLP's. */
  refuse(status: number, message: string): Reply;
}

export interface Route {
  /** `POST` when missing. */
  readonly methods?: readonly string[];
  /** The `signal` label of the request's metrics. */
  readonly signal: string;
}

export interface Dialect<R extends Route = Route> {
  readonly summary: string;
  readonly defaultPath: string;
  /** By their path below the source's own, such as `/v1/logs`; `''` for that path itself. */
  readonly routes: Readonly<Record<string, R>>;
  /** A header that carries the key, beside the usual ones. In lower case. */
  readonly keyHeader?: string;
  /** A query parameter that carries the key, beside `key`. */
  readonly keyParameter?: string;
  /** `route` is missing for an unknown path, and then only `refuse` is called. */
  open(route: R | undefined, request: Request): Exchange;
}
