/** The functions that expressions can call. */

import { lazy } from '../util/lazy.ts';
import { ATTRIBUTE_FUNCTIONS } from './attributes.ts';
import { CONVERSIONS } from './conversions.ts';
import type { Library } from './overloads.ts';
import { STRING_FUNCTIONS } from './strings.ts';
import { TIME_FUNCTIONS } from './time.ts';

/** These replace every overload that cel-js has under the same name. */
export const OWN_FUNCTIONS: Library = {
  ...ATTRIBUTE_FUNCTIONS,
  ...CONVERSIONS,
  ...STRING_FUNCTIONS,
  ...TIME_FUNCTIONS,
};

/** Taken from cel-js as they are. Whatever else it has is either replaced or not standard CEL. */
export const STOCK_FUNCTIONS: ReadonlySet<string> = new Set(
  `has all exists exists_one map filter bind dyn type size bytes contains startsWith endsWith hex base64
   of none hasValue value or orValue`.split(/\s+/),
);

export function nameIn(signature: string): string {
  const open = signature.indexOf('(');
  return signature.slice(signature.lastIndexOf('.', open) + 1, open);
}

export const functionNames = lazy(
  (): ReadonlySet<string> => new Set([...Object.keys(OWN_FUNCTIONS).map(nameIn), ...STOCK_FUNCTIONS]),
);
