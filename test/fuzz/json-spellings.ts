/** The ways in which clients write the same data as JSON. Data has the shape that the oracle encodes. */
import { AnyValue, type Field, type MessageType } from '../../src/otlp/schema.ts';
import type { Chance } from './chance.ts';

const UNKNOWN = ['1.5e3', 'null', 'true', '"a\\"}"', '[[],{}]', '{"resourceLogs":[{"key":"\\u00e9"}]}'];
const SHORT_ESCAPES = { '"': '"', '\\': '\\', '/': '/', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't' };

export function spellJson(root: MessageType, data: object, chance: Chance): Uint8Array {
  const { oneIn, pick, shuffle } = chance;
  // Each liberty is taken in only some bodies, so that the decoder's fast paths meet the others too.
  const [spaced, shuffled, renamed, escaped, padded] = Array.from({ length: 5 }, () => oneIn(2));
  const space = () => (spaced ? pick(['', ' ', '\t', '\r\n', '\n         ']) : '');
  const join = (open: string, parts: string[], close: string) =>
    `${open}${space()}${parts.map((part) => `${space()}${part}${space()}`).join(',')}${close}`;

  function string(text: string) {
    if (!escaped || oneIn(2)) return JSON.stringify(text);
    const unit = (half: string) => half.charCodeAt(0).toString(16).padStart(4, '0');
    const characters = [...text].map((character) => {
      if (character in SHORT_ESCAPES && oneIn(2)) return `\\${SHORT_ESCAPES[character]}`;
      if (!oneIn(4)) return JSON.stringify(character).slice(1, -1);
      return character.replace(/[\s\S]/g, (half) => `\\u${pick([unit(half), unit(half).toUpperCase()])}`);
    });
    return `"${characters.join('')}"`;
  }

  const bareOrQuoted = (text: string) => pick([text, string(text)]);

  function integer(value: bigint, long: boolean) {
    const half = (bits: bigint) => pick([BigInt.asIntN, BigInt.asUintN])(32, bits);
    if (long && oneIn(4)) {
      return join('{', shuffle([`"low":${half(value)}`, `"high":${half(value >> 32n)}`, '"unsigned":false']), '}');
    }
    const [, sign, first, rest] = /(-?)(\d)(\d*)/.exec(`${value}`);
    const others = [`${value}.0`, `${sign}${first}.${rest}0E+${rest.length}`, `${value === 0n ? '' : value}0e-1`];
    return bareOrQuoted(oneIn(4) ? pick(others) : `${value}`);
  }

  function scalar(field: Field, value) {
    if (field.kind === 'string') return string(value);
    if (field.kind === 'bool') return bareOrQuoted(`${value}`);
    if (field.kind === 'double') return bareOrQuoted(pick([`${value}`, value.toExponential()]));
    if (field.kind === 'enum' && oneIn(2)) return string(field.values[value]);
    if (field.kind !== 'bytes') return integer(BigInt(value), field.kind.endsWith('64'));
    const [hex, base64, url] = (['hex', 'base64', 'base64url'] as const).map((to) => Buffer.from(value).toString(to));
    if (field.idLength === 0) return string(pick([base64, url]));
    return string(pick([hex, hex.toUpperCase(), base64, /^[0-9a-f]*$/i.test(url) ? hex : url]));
  }

  function name(field: Field) {
    if (!renamed) return string(field.jsonName);
    const old = [
      field.name.replace(/^scope(?=_|$)/, 'instrumentation_library'),
      field.jsonName.replace(/^scope/, 'instrumentationLibrary'),
    ];
    return string(pick([field.jsonName, field.name, ...old]));
  }

  function unset(field: Field) {
    if (field.presence || oneIn(2)) return 'null';
    if (field.repeated) return '[]';
    return { string: '""', bytes: '""', bool: 'false' }[field.kind] ?? '0';
  }

  function value(field: Field, given) {
    const one = (element) => (field.message ? message(field.message, element) : scalar(field, element));
    if (!field.repeated) return one(given);
    const empty = (element) => field.message === AnyValue && Object.keys(element).length === 0 && oneIn(2);
    const elements = given.map((element) => (empty(element) ? 'null' : one(element)));
    return join('[', elements, ']');
  }

  function message(type: MessageType, object: object) {
    const members = type.fields.flatMap((field) => {
      const given = object[field.name];
      if (given === undefined && !(padded && oneIn(3))) return [];
      return `${name(field)}${space()}:${space()}${given === undefined ? unset(field) : value(field, given)}`;
    });
    if (padded && oneIn(3)) members.push(`${string(pick(['', 'keys', 'ke', '__proto__', 'naïve']))}:${pick(UNKNOWN)}`);
    return join('{', shuffled ? shuffle(members) : members, '}');
  }

  return new TextEncoder().encode(`${pick(['', '\ufeff'])}${space()}${message(root, data)}${space()}`);
}
