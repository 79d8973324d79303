/** One pass over a string's bytes says which patterns could match in it. Most strings go no further. */

export const EMAIL = 1;
export const CARD = 2;
export const IPV4 = 4;
export const IPV6 = 8;
export const JWT = 16;
export const PARAMETER = 32;
/** A percent sign or a backslash, behind which anything may hide. */
export const ESCAPE = 64;
/** Set for every string that is not empty. */
export const TEXT = 128;

const SHORTEST_CARD = 13;

const DIGIT = 1;
const DOT = 2;
const SEPARATOR = 3;
const COLON = 4;
const LETTER_J = 5;
const SIGN = 6;

const SIGNS = new Uint8Array(256);
const CLASSES = new Uint8Array(256);
for (const [sign, suspicion] of Object.entries({ '@': EMAIL, '=': PARAMETER, '%': ESCAPE, '\\': ESCAPE })) {
  SIGNS[sign.charCodeAt(0)] = suspicion;
  CLASSES[sign.charCodeAt(0)] = SIGN;
}
for (const [characters, kind] of Object.entries({
  '0123456789': DIGIT,
  '.': DOT,
  ' -+': SEPARATOR,
  ':': COLON,
  J: LETTER_J,
})) {
  for (const character of characters) CLASSES[character.charCodeAt(0)] = kind;
}

export function suspicionOf(bytes: Uint8Array, start: number, end: number): number {
  let found = end > start ? TEXT : 0;
  let digits = 0;
  let dots = 0;
  let colons = 0;
  for (let at = start; at < end; at++) {
    const kind = CLASSES[bytes[at]];
    if (kind === 0) {
      digits = 0;
      dots = 0;
    } else if (kind === DIGIT) {
      if (++digits === SHORTEST_CARD) found |= CARD;
    } else if (kind === SEPARATOR) dots = 0;
    else if (kind === DOT) {
      digits = 0;
      if (++dots === 3) found |= IPV4;
    } else if (kind === COLON) {
      digits = 0;
      if (++colons === 6 || (at > start && bytes[at - 1] === 0x3a)) found |= IPV6;
    } else if (kind === LETTER_J) {
      if (at - start >= 2 && bytes[at - 1] === 0x79 && bytes[at - 2] === 0x65) found |= JWT;
    } else found |= SIGNS[bytes[at]];
  }
  return found;
}
