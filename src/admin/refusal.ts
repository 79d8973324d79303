import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { WeirEnv } from '../adapters/cloudflare/workers.ts';
import type { Problem } from '../topology/problem.ts';

export type AdminEnv = { Bindings: WeirEnv };
export type Call = Context<AdminEnv>;

/** Ends an admin call with `{ message }`, and with `problems` where there are any. */
export class Refusal extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
    readonly problems?: readonly Problem[],
  ) {
    super(message);
  }
}
