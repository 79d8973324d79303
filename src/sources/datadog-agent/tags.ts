import { CONVENTIONS, HOST, TAG_NAMES, TAG_PREFIX } from '../../datadog/names.ts';
import type { Attributes } from './output.ts';

/** A second value under the same key makes a list. */
export function append(attributes: Attributes, key: string, text: string): void {
  const value = { string_value: text };
  const earlier = attributes.get(key);
  if (earlier?.array_value) earlier.array_value.values.push(value);
  else attributes.set(key, earlier ? { array_value: { values: [earlier, value] } } : value);
}

const isReserved = (name: string): boolean => name === HOST || TAG_NAMES.has(name) || name.startsWith('datadog.');

/** A tag with a convention goes to `resource`, unless its place there is taken. Any other goes to `rest`. */
export function placeTags(tags: readonly string[], resource: Attributes, rest: Attributes): void {
  for (const tag of tags) {
    if (tag === '') continue;
    const colon = tag.indexOf(':', 1);
    const name = colon < 0 ? tag : tag.slice(0, colon);
    const text = colon < 0 ? '' : tag.slice(colon + 1);
    const convention = CONVENTIONS.get(name);
    if (convention && text !== '' && !resource.has(convention)) resource.set(convention, { string_value: text });
    else append(rest, isReserved(name) ? TAG_PREFIX + name : name, text);
  }
}
