import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Isolate } from '../runtime/isolate.ts';
import type { RunTrial } from '../runtime/trial.ts';
import type { Problem } from '../topology/problem.ts';

export type AdminEnv = { Bindings: { readonly isolate: Isolate; readonly runTrial: RunTrial } };
export type AdminContext = Context<AdminEnv>;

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
