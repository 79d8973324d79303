/**
 * The built-in patterns. They are native regular expressions, and each takes linear time: every repetition is either
 * bounded, or the last thing that a match needs, so that no attempt fails after reading far.
 */
import type { Regex } from '../../src/cel/regex.ts';
import { CARD, EMAIL, IPV4, IPV6, JWT, PARAMETER, TEXT } from './suspicion.ts';

export type Report = (start: number, end: number) => void;

export interface Finder {
  /** It can find nothing in a text without this suspicion. */
  readonly needs: number;
  find(text: string, report: Report): void;
}

/** `check` reports what it finds in a match. It returns where to go on, if not at the end of the match. */
function finder(
  needs: number,
  pattern: RegExp,
  check: (match: RegExpExecArray, report: Report) => number | undefined,
): Finder {
  return {
    needs,
    find(text, report) {
      pattern.lastIndex = 0;
      for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
        pattern.lastIndex = check(match, report) ?? pattern.lastIndex;
      }
    },
  };
}

const endOf = (match: RegExpExecArray): number => match.index + match[0].length;

/** Reports the matches that pass `test`. Another may begin inside one that does not. */
const whole =
  (test: (match: RegExpExecArray) => boolean) =>
  (match: RegExpExecArray, report: Report): number | undefined => {
    if (!test(match)) return match.index + 1;
    report(match.index, endOf(match));
    return undefined;
  };

/** `logo@2x.png` is an image for dense screens, and no top-level domain is named like one. */
const email = finder(
  EMAIL,
  /@(?!\dx\.(?:png|jpe?g|gif|webp|avif|svg)(?!\.?[\p{L}\p{N}_-]))(?<=([\p{L}\p{N}_+-][\p{L}\p{M}\p{N}._+'-]{0,255})@)(?:[\p{L}\p{M}\p{N}_-]{1,63}\.){1,16}(?:xn--[a-z\d-]{1,59}|\p{L}[\p{L}\p{M}]{1,62})/gu,
  (match, report) => void report(match.index - match[1].length, endOf(match)),
);

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let at = digits.length - 1, double = false; at >= 0; at--, double = !double) {
    const digit = Number(digits[at]) * (double ? 2 : 1);
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 === 0;
}

/** Issuers' numbers begin with 22 to 27 or with 3 to 6. Timestamps begin with 1, and dates with 20. */
const card = (digitsAfterFour: string): Finder =>
  finder(
    CARD,
    new RegExp(String.raw`(?<![a-z\d]|\d\.)(?:2[2-7]|[3-6]\d)\d\d${digitsAfterFour}(?![a-z\d])`, 'gi'),
    whole(([number]) => passesLuhn(number.replace(/\D/g, ''))),
  );

const cards = [
  card(String.raw`(?:\d{9,15}|[ +-]\d{6}[ +-]\d{4,5}|(?:[ +-]\d{4}){2}[ +-]\d{1,4})`),
  card(String.raw`(?:[ +-]\d{4}){3}[ +-]\d{1,3}`),
];

export function isCard(digits: string): boolean {
  let found = false;
  cards[0].find(digits, (start) => {
    found = start === 0;
  });
  return found;
}

const OCTET = String.raw`(?:25[0-5]|2[0-4]\d|[01]?\d?\d)`;
const QUAD = String.raw`(?:${OCTET}\.){3}${OCTET}`;

/**
 * As in `Chrome/126.0.6478.1`, `v1.2.3.4` and `rv:1.9.2.13`. A path segment or a host name is no product, and neither
 * is a word in capitals, such as Squid's `HIER_DIRECT/`.
 */
const BEFORE_VERSION = /(?:(?:^|[\s("])[A-Z](?=[\w-]{0,29}[a-z])[\w-]{1,30}\/|\b[vV]|\brv:)$/;

/** No version has a port after it. */
function isVersion(match: RegExpExecArray): boolean {
  const { index, input } = match;
  if (/^:\d/.test(input.slice(endOf(match), endOf(match) + 2))) return false;
  return BEFORE_VERSION.test(input.slice(Math.max(0, index - 34), index));
}

const ipv4 = finder(
  IPV4,
  new RegExp(String.raw`(?<!\d\.?)${QUAD}(?!\.?\d)`, 'g'),
  whole((match) => !match[0].endsWith('.0.0.0') && !isVersion(match)),
);

const GROUP = String.raw`[a-f\d]{1,4}`;
const GROUPS = `${GROUP}(?::${GROUP}){0,6}`;
const FULL = `(?:${GROUP}:){6}(?:${QUAD}|${GROUP}:${GROUP})`;
const SHORTENED = `(?:${GROUPS})?::(?:(?:${GROUP}:){0,5}${QUAD}|${GROUPS})?`;

/** Without a digit it is a name in a program, such as `Face::add`. */
const ipv6 = finder(
  IPV6,
  new RegExp(String.raw`(?<![a-z\d])(?:${FULL}|${SHORTENED})(?![a-z\d])`, 'gi'),
  whole(([address]) => /\d/.test(address)),
);

/** Three parts when signed and five when encrypted. The first is a JSON object in base64. */
const jwt = finder(JWT, /(?<![a-zA-Z\d])eyJ[\w-]*(\.[\w-]*\.[\w-]*(?:\.[\w-]+\.[\w-]+)?)?/g, (match, report) => {
  if (match[1]) report(match.index, endOf(match));
  return undefined;
});

export const PATTERNS = { email: [email], credit_card: cards, ip: [ipv4, ipv6], jwt: [jwt] } as const;

export const custom = (regex: Regex): Finder => ({
  needs: TEXT,
  find(text, report) {
    regex.replace(text, (match, at) => {
      report(at, at + match.length);
      return '';
    });
  },
});

const PARAMETER_VALUE = /[^&#\s"<>]*/y;

/** A query may also stand alone, as in `url.query`, or in a fragment. */
export const parameters = (isSecret: (name: string) => boolean): Finder =>
  finder(PARAMETER, /(?:^|[?&#;])([^=?&#;\s]{1,128})=/g, (match, report) => {
    if (!isSecret(match[1])) return undefined;
    PARAMETER_VALUE.lastIndex = endOf(match);
    PARAMETER_VALUE.test(match.input);
    report(endOf(match), PARAMETER_VALUE.lastIndex);
    return PARAMETER_VALUE.lastIndex;
  });
