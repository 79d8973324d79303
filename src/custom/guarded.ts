/** Keeps a project's code from doing more harm than a retry that names its node. */
import * as z from 'zod';
import type { Call, Context } from '../component/context.ts';
import { formatDuration } from '../component/fields.ts';
import type { CallContext, NodeContext } from './define.ts';

export const NO_SPEC = z.strictObject({});

const TIMEOUT_MS = 5000;

/** Calls `create` at first use, so that an error in it fails its own node's events, and is tried again with the next. */
export function lazily<T>(create: (context: NodeContext) => T, { name, env }: Context): () => T {
  let created: T | undefined;
  return () => {
    created ??= create({ name, env });
    return created;
  };
}

/** Rejects when the time is up. The signal that `work` was given then fires, as it does when `work` fails. */
export async function inTime<T>(
  { clock }: Context,
  call: Call,
  timeoutMs: number | undefined,
  work: (context: CallContext) => Promise<T>,
): Promise<T> {
  const allowed = call.timeLeft(timeoutMs ?? TIMEOUT_MS);
  const controller = new AbortController();
  try {
    return await clock.within(allowed, work({ request: call.request, signal: controller.signal }), () => {
      throw new Error(`it did not finish within ${formatDuration(allowed)}`);
    });
  } catch (error) {
    controller.abort();
    throw error;
  }
}
