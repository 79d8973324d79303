/** The members of a map value, by a dotted path. A key may hold dots itself, and the longest that fits is taken. */
import { scan } from '../scan.ts';
import * as schema from '../schema.ts';
import { Writer } from '../writer.ts';
import { type Draft, mapDraft, mapValue, type Value } from './draft.ts';

/** The maps on the way to a member, from the outermost, each with the key that leads on. */
type Trail = readonly (readonly [map: Draft, key: string])[];

/** Nothing where something that is not a map is in the way. Maps that are missing are empty ones. */
function trailTo(value: Value | undefined, path: string): Trail | undefined {
  const map = mapDraft(value);
  if (!map) return undefined;
  const first = path.indexOf('.');
  if (first < 0 || map.hasAttribute(path)) return [[map, path]];
  let dot = path.lastIndexOf('.');
  while (dot > first && !map.hasAttribute(path.slice(0, dot))) dot = path.lastIndexOf('.', dot - 1);
  const key = path.slice(0, dot);
  const rest = trailTo(map.getAttribute(key), path.slice(dot + 1));
  return rest && [[map, key], ...rest];
}

export const canHoldMember = (value: Value | undefined, path: string): boolean => trailTo(value, path) !== undefined;

export function memberOf(value: Value | undefined, path: string): Value | undefined {
  const [map, key] = trailTo(value, path)?.at(-1) ?? [];
  return map?.getAttribute(key as string);
}

const BODY = schema.fieldNumber(schema.LogRecord, 'body');

/**
 * The value with that member set or, without one, removed. Nothing where that changes nothing. Throws `Malformed` when
 * the result nests too deep.
 */
export function withMember(value: Value | undefined, path: string, member: Value | undefined): Value | undefined {
  const trail = trailTo(value, path);
  const [innermost, last] = trail?.at(-1) ?? [];
  if (!trail || !(member || innermost?.hasAttribute(last as string))) return undefined;
  let result: ReturnType<typeof mapValue> | undefined;
  for (const [map, key] of trail.toReversed()) {
    const inner = result ?? member;
    if (inner) map.setAttribute(key, inner);
    else map.deleteAttribute(key);
    result = mapValue(map);
  }
  if (member && result)
    scan(schema.LogRecord, new Writer().bytesField(BODY, result.bytes, result.start, result.end).finish());
  return result;
}
