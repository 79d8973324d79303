import type { RequestInfo } from '../cel/request.ts';
import type { Context } from '../component/context.ts';
import { messageOf } from '../component/outcome.ts';
import { ipaddr } from '../util/libraries.ts';
import type { LimitSpec } from './spec.ts';

export interface Limiter {
  /** Gives 0 and charges the request, or the milliseconds after which another would be let in. */
  take(client: RequestInfo): number | Promise<number>;
  /** Undoes a charge. Missing where that cannot be done. */
  giveBack?(client: RequestInfo): void;
}

interface PlatformLimiter {
  limit(options: { key: string }): Promise<{ success: boolean }>;
}

/** Per generation, of which there are two. Past that the clients that were seen longest ago are forgotten. */
const MAX_CLIENTS = 20_000;

/** The shortest period that the platform's limiter has. It does not say how long to wait. */
const PLATFORM_PERIOD_MS = 10_000;

/** One subscriber has a whole IPv6 /64, and could otherwise take a new address for every request. */
function network(ip: string): string {
  const address = ip.includes(':') && ipaddr().isValid(ip) ? ipaddr().process(ip) : undefined;
  return address && address instanceof ipaddr().IPv6
    ? address.parts.slice(0, 4).join(':')
    : (address?.toString() ?? ip);
}

export function limiter(
  { per, requests = 1, window = 0, binding }: LimitSpec,
  context: Context,
  scope: string,
): Limiter {
  const subject = (client: RequestInfo): string => (per === 'ip' ? network(client.ip) : client.key);
  if (binding) {
    const platform = context.env[binding] as PlatformLimiter;
    const take = async (client: RequestInfo): Promise<number> => {
      try {
        return (await platform.limit({ key: `${scope} ${per} ${subject(client)}` })).success ? 0 : PLATFORM_PERIOD_MS;
      } catch (error) {
        context.complain(`the rate-limit binding ${binding} failed, so the request was let in: ${messageOf(error)}`);
        return 0;
      }
    };
    return { take };
  }

  // A token bucket, kept as the one time at which it will be full again.
  const interval = window / requests;
  let recent = new Map<string, number>();
  let older = new Map<string, number>();
  const started = Date.now();
  const fullAtOf = (key: string): number => recent.get(key) ?? older.get(key) ?? 0;
  return {
    take(client) {
      const key = subject(client);
      const now = Date.now() - started;
      const fullAt = Math.max(now, fullAtOf(key));
      const wait = fullAt + interval - now - window;
      const allowed = wait < interval / 1000;
      if (recent.size >= MAX_CLIENTS) [older, recent] = [recent, new Map()];
      recent.set(key, allowed ? fullAt + interval : fullAt);
      return allowed ? 0 : wait;
    },
    giveBack(client) {
      const key = subject(client);
      recent.set(key, fullAtOf(key) - interval);
    },
  };
}

/**
 * Makes one limiter of several, so that a request which one of them refuses costs nothing at the others. Those that
 * cannot undo a charge are asked last.
 */
export function allOf(limiters: readonly Limiter[]): Limiter {
  const inOrder = [...limiters.filter((one) => one.giveBack), ...limiters.filter((one) => !one.giveBack)];
  return {
    async take(client) {
      for (let i = 0; i < inOrder.length; i++) {
        // Without a pause between the buckets, no other request sees a charge that is about to be undone.
        const answer = inOrder[i].take(client);
        const waitMs = typeof answer === 'number' ? answer : await answer;
        if (waitMs === 0) continue;
        for (const charged of inOrder.slice(0, i)) charged.giveBack?.(client);
        return waitMs;
      }
      return 0;
    },
  };
}
