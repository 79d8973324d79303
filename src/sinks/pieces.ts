import type { Payload } from '../otlp/payload.ts';

/**
 * Every record of a payload, in order, in pieces of about `bytes` of protobuf at most. A piece is larger where cutting
 * it would not pay: it is one record, or its weight lies in a resource that each half would repeat.
 */
export function* pieces(payload: Payload, bytes: number): Generator<Payload> {
  const { size, count } = payload;
  const halves = size > bytes && count > 1 ? [payload.slice(0, count >> 1), payload.slice(count >> 1)] : undefined;
  if (!halves || halves[0].size + halves[1].size > 1.5 * size) yield payload;
  else for (const half of halves) yield* pieces(half, bytes);
}
