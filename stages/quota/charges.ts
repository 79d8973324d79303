/** What each record of an event costs, and to which key. */
import type { RecordExpression } from '../../src/cel/index.ts';
import type { Condition } from '../../src/component/condition.ts';
import type { Call } from '../../src/component/context.ts';
import type { Event } from '../../src/component/event.ts';
import type { Cursor } from '../../src/otlp/cursor.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { textOf } from '../../src/otlp/value-text.ts';
import { nodeCrypto } from '../../src/util/libraries.ts';
import type { Amounts } from './allowances.ts';
import { OTHER_KEYS, type Terms } from './messages.ts';

/** Clients choose keys. Past this many in one event, the rest count as one. */
const MAX_KEYS = 1000;

/** A longer key is known by its hash. */
const KEY_LENGTH = 64;

export interface Charges {
  readonly needs: Amounts;
  /** The records that fit what is `left`, in their order. It takes their cost from there. */
  fits(payload: Payload, left: Amounts): Payload;
}

interface Priced {
  readonly needs: Amounts;
  /** By position. Missing where all have the caller's key. A record without one is not limited. */
  readonly keys: readonly (string | undefined)[] | undefined;
  costOf(cursor: Cursor): number;
}

const add = (amounts: Amounts, key: string, amount: number): unknown =>
  amounts.set(key, (amounts.get(key) ?? 0) + amount);

/** A record's own bytes, and an equal part of the resources and scopes. */
function byteCost(payload: Payload): Priced['costOf'] {
  let own = 0;
  for (const cursor = payload.cursor(); cursor.next(); ) own += cursor.end - cursor.tagStart;
  const shared = Math.floor((payload.size - own) / payload.count);
  const rest = payload.size - own - shared * payload.count;
  return ({ end, tagStart, position }) => end - tagStart + shared + Number(position < rest);
}

/** Throws `ExpressionError`. */
export function charges(
  event: Event,
  unit: Terms['unit'],
  expressions: Partial<Record<Signal, RecordExpression<'value'>>> | undefined,
  when: Condition | undefined,
  { request, tenant }: Call,
): Charges {
  const needs: Amounts = new Map();
  // A tenant has an instance of its own.
  const caller = tenant === undefined ? (request?.key ?? '') : '';

  function price(payload: Payload): Priced {
    let bytesOf: Priced['costOf'] | undefined;
    const costOf = (cursor: Cursor): number => {
      if (unit === 'records') return 1;
      bytesOf ??= byteCost(payload);
      return bytesOf(cursor);
    };
    const evaluate = expressions?.[payload.signal]?.bind(payload, request);
    if (!evaluate && !when) {
      const need = unit === 'records' ? payload.count : payload.size;
      add(needs, caller, need);
      return { needs: new Map([[caller, need]]), keys: undefined, costOf };
    }
    const matches = when ? when.bind(payload, request) : () => true;
    const own: Amounts = new Map();
    const keys: (string | undefined)[] = [];
    let [text, known] = [caller, caller];
    for (const cursor = payload.cursor(); matches && cursor.next(); ) {
      if (!matches(cursor)) continue;
      const next = evaluate ? textOf(evaluate(cursor)) : caller;
      if (next !== text)
        known = next.length > KEY_LENGTH ? nodeCrypto().createHash('sha256').update(next).digest('base64') : next;
      text = next;
      const key = needs.size < MAX_KEYS || needs.has(known) ? known : OTHER_KEYS;
      keys[cursor.position] = key;
      for (const amounts of [needs, own]) add(amounts, key, costOf(cursor));
    }
    return { needs: own, keys, costOf };
  }

  const priced = new Map(event.map((payload) => [payload, price(payload)]));
  return {
    needs,
    fits(payload, left) {
      const { needs: own, keys, costOf } = priced.get(payload) as Priced;
      if ([...own].every(([key, need]) => need <= (left.get(key) ?? 0))) {
        for (const [key, need] of own) add(left, key, -need);
        return payload;
      }
      return payload.filter((cursor) => {
        const key = keys ? keys[cursor.position] : caller;
        if (key === undefined) return true;
        const cost = costOf(cursor);
        return cost <= (left.get(key) ?? 0) && Boolean(add(left, key, -cost));
      });
    },
  };
}
