/** Conversions between types. Text must be wholly a number: `''`, `' 1'` and `'0x1'` are not. */
import { fail } from './error.ts';
import type { Library } from './overloads.ts';
import { DURATION, floorDivide, formatTime, nanosOf, SECOND, TIMESTAMP } from './time.ts';
import { type UnsignedInt, uintOf } from './values.ts';

export const checkedInt = (value: bigint): bigint =>
  BigInt.asIntN(64, value) === value ? value : fail('integer overflow');

const checkedUint = (value: bigint): UnsignedInt =>
  BigInt.asUintN(64, value) === value ? uintOf(value) : fail('integer overflow');

function parseInteger(text: string, form: RegExp): bigint {
  const [, sign, digits] = form.exec(text) ?? fail('the string is not an integer');
  return BigInt(sign + digits);
}

/** A finite number in decimal notation, or else NaN. */
export function parseDecimal(text: string): number {
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : Number.NaN;
}

function parseDouble(text: string): number {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return Number.NaN;
  const value = parseDecimal(text);
  return Number.isNaN(value) ? fail('the string is not a double') : value;
}

export function formatDouble(value: number): string {
  if (Math.abs(value) === Infinity) return value > 0 ? '+Inf' : '-Inf';
  return Object.is(value, -0) ? '-0' : String(value);
}

function parseBool(text: string): boolean {
  if (/^(1|t|T|true|TRUE|True)$/.test(text)) return true;
  return /^(0|f|F|false|FALSE|False)$/.test(text) ? false : fail('the string is not a bool');
}

const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function decodeUtf8(bytes: Uint8Array): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return fail('the bytes are not UTF-8');
  }
}

const same = (value: unknown): unknown => value;

export const CONVERSIONS: Library = {
  'int(int): int': same,
  'int(uint): int': ({ value }: UnsignedInt) => checkedInt(value),
  'int(double): int': (value: number) =>
    Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail('integer overflow'),
  'int(string): int': (text: string) => checkedInt(parseInteger(text, /^([+-]?)0*(\d{1,20})$/)),
  [`int(${TIMESTAMP}): int`]: (instant: Date) => floorDivide(nanosOf(instant), SECOND),
  'uint(uint): uint': same,
  'uint(int): uint': checkedUint,
  'uint(double): uint': (value: number) =>
    value >= 0 && value < 2 ** 64 ? uintOf(BigInt(Math.trunc(value))) : fail('integer overflow'),
  'uint(string): uint': (text: string) => checkedUint(parseInteger(text, /^()0*(\d{1,20})$/)),
  'double(double): double': same,
  'double(int): double': (value: bigint) => Number(value),
  'double(uint): double': ({ value }: UnsignedInt) => Number(value),
  'double(string): double': parseDouble,
  'bool(bool): bool': same,
  'bool(string): bool': parseBool,
  'string(string): string': same,
  'string(bool): string': (value: boolean) => String(value),
  'string(int): string': (value: bigint) => String(value),
  'string(uint): string': ({ value }: UnsignedInt) => String(value),
  'string(double): string': formatDouble,
  'string(bytes): string': decodeUtf8,
  [`string(${TIMESTAMP}): string`]: formatTime,
  [`string(${DURATION}): string`]: formatTime,
};
