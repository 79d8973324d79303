import type { Context } from '../component/context.ts';
import type { Client } from './client.ts';
import { Refusal } from './dialect.ts';
import { findKey, type KeyPlaces, offeredKeys } from './keys.ts';
import { allOf, type Limiter, limiter } from './rate-limit.ts';
import type { EndpointSpec } from './spec.ts';

export interface Key {
  readonly name: string;
  readonly key: string;
  readonly attributes: ReadonlyMap<string, string | number | boolean>;
  /** Every limit on a request with this key, those per address included. */
  readonly limit: Limiter;
}

export type Guard = (request: Request, client: Client) => Promise<Key | undefined>;

/** Checks keys and rate limits, and throws a `Refusal`. A source with neither has no guard. */
export function guard(spec: EndpointSpec, context: Context, places: KeyPlaces): Guard | undefined {
  if (!spec.keys && spec.rate_limit.length === 0) return undefined;
  const limitsPer = (per: string): Limiter[] =>
    spec.rate_limit.filter((limit) => limit.per === per).map((limit) => limiter(limit, context, context.name));
  const perAddress = limitsPer('ip');
  const perKey = limitsPer('key');

  // Keys that share a name are one tenant in rotation, and share an allowance where their limits are the same.
  const shared = new Map<string, Limiter[]>();
  const keys = spec.keys?.map(({ name, key, attributes, rate_limit }): Key => {
    const id = JSON.stringify([name, rate_limit]);
    const own = shared.get(id) ?? rate_limit.map((limit) => limiter(limit, context, `${context.name} ${name}`));
    shared.set(id, own);
    return {
      name,
      key,
      attributes: new Map(Object.entries(attributes)),
      limit: allOf([...perAddress, ...own, ...perKey]),
    };
  });

  const keyless = allOf(perAddress);

  return async (request, client) => {
    const offered = keys ? offeredKeys(request, places) : [];
    const key = keys && findKey(keys, offered);
    if (key) client.key = key.name;
    // A wrong key is charged to its address and refused only afterwards, so that guessing keys is limited too.
    const waitMs = await (key?.limit ?? keyless).take(client);
    if (waitMs > 0) throw new Refusal(429, 'too many requests; send less often, or in larger batches', waitMs);
    if (key || !keys) return key;
    throw new Refusal(
      401,
      offered.length > 0 ? 'the key is wrong' : 'a key is needed; send it as Authorization: Bearer, X-Api-Key or ?key=',
    );
  };
}
