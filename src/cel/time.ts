/**
 * Timestamps and durations, exact to the nanosecond. cel-js takes a `Date` for a timestamp, so Weir's are dates that
 * also carry their nanoseconds.
 */
import { celJs } from '../util/libraries.ts';
import { fail } from './error.ts';
import { running } from './frame.ts';
import type { Library } from './overloads.ts';
import { compileLayout, readTime } from './time-layout.ts';
import { type Duration, isDuration } from './values.ts';

export const TIMESTAMP = 'google.protobuf.Timestamp';
export const DURATION = 'google.protobuf.Duration';

export type Time = Date | Duration;

const MILLISECOND = 1_000_000n;
export const SECOND = 1_000_000_000n;
const FIRST_INSTANT = -62_135_596_800n * SECOND;
const LAST_INSTANT = 253_402_300_800n * SECOND - 1n;

export const floorDivide = (value: bigint, unit: bigint): bigint => value / unit - (value % unit < 0n ? 1n : 0n);

export const isTime = (value: unknown): value is Time => value instanceof Date || isDuration(value);

export const nanosOf = (time: Time): bigint =>
  time instanceof Date ? (time as Date & { nanos: bigint }).nanos : time.seconds * SECOND + BigInt(time.nanos);

function timestampOf(nanos: bigint): Date {
  if (nanos < FIRST_INSTANT || nanos > LAST_INSTANT) fail('timestamp out of range');
  return Object.assign(new Date(Number(floorDivide(nanos, MILLISECOND))), { nanos });
}

export const timestampOfMillis = (millis: number): Date => timestampOf(BigInt(Math.round(millis * 1000)) * 1000n);

function durationOf(nanos: bigint): Duration {
  if (BigInt.asIntN(64, nanos) !== nanos) fail('duration out of range');
  return new (celJs().Duration)(nanos / SECOND, Number(nanos % SECOND));
}

export function addTimes(left: Time, right: Time, sign: 1n | -1n): Time {
  const nanos = nanosOf(left) + sign * nanosOf(right);
  const leftIsInstant = left instanceof Date;
  if (right instanceof Date && leftIsInstant === sign > 0n) fail('no such overload for these timestamps and durations');
  return leftIsInstant === right instanceof Date ? durationOf(nanos) : timestampOf(nanos);
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.(\d{1,30}))?(Z|[+-]\d\d:\d\d)$/;

export function parseTimestamp(text: string): Date {
  const [, day, time, fraction = '', zone] = RFC_3339.exec(text) ?? [];
  const millis = Date.parse(`${day}T${time}${zone}`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(millis) || !new Date(`${day}T${time}Z`).toISOString().startsWith(day)) {
    fail('a timestamp is written like 2030-01-31T12:00:00Z');
  }
  return timestampOf(BigInt(millis) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')));
}

const UNITS: Readonly<Record<string, bigint>> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: 60n * SECOND,
  h: 3600n * SECOND,
};

export function parseDuration(text: string): Duration {
  const terms = text.replace(/^[+-]/, '');
  const term = /(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(ns|[uµ\u03bc]s|ms|s|m|h)/y;
  let nanos = 0n;
  while (terms !== '0' && (term.lastIndex === 0 || term.lastIndex < terms.length)) {
    const [, whole, fraction = '', unit] = term.exec(terms) ?? fail('a duration is written like 1m30s');
    nanos += (BigInt(whole + fraction) * UNITS[unit]) / 10n ** BigInt(fraction.length);
  }
  return durationOf(text.startsWith('-') ? -nanos : nanos);
}

const fractionOf = (nanos: bigint): string => `.${String(nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');

export function formatTime(time: Time): string {
  const nanos = nanosOf(time);
  if (time instanceof Date) {
    return `${time.toISOString().slice(0, 19)}${fractionOf(nanos - floorDivide(nanos, SECOND) * SECOND)}Z`;
  }
  const length = nanos < 0n ? -nanos : nanos;
  return `${nanos < 0n ? '-' : ''}${length / SECOND}${fractionOf(length % SECOND)}s`;
}

const DAY = 86_400_000;
const ZONE_STEPS = 300;

/** In seconds east of UTC, of `+01:00` or `Europe/Paris`. */
function offsetOf(zone: string, instant: Date): number {
  const fixed = /^([+-]?)(\d\d?):(\d\d)(?::(\d\d))?$/.exec(zone);
  if (fixed) return (fixed[1] === '-' ? -1 : 1) * (+fixed[2] * 3600 + +fixed[3] * 60 + +(fixed[4] ?? 0));
  const format = running().prepared(`zone ${zone}`, zone, ZONE_STEPS, () => {
    try {
      return new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
    } catch {
      return fail('unknown time zone');
    }
  });
  return offsetOf(format.format(instant).split('GMT')[1] || '0:00', instant);
}

/** `part` reads the wall clock of the zone from a date's UTC fields. `unit` makes it a method of durations too. */
function selector(name: string, part: (wall: Date) => number, unit?: bigint): Library {
  const inZone = (instant: Date, zone: string): bigint =>
    BigInt(part(new Date(instant.getTime() + offsetOf(zone, instant) * 1000)));
  return {
    [`${TIMESTAMP}.${name}(): int`]: (instant: Date) => BigInt(part(instant)),
    [`${TIMESTAMP}.${name}(string): int`]: inZone,
    ...(unit && { [`${DURATION}.${name}(): int`]: (duration: Duration) => nanosOf(duration) / unit }),
  };
}

const STEPS_PER_LAYOUT_CHARACTER = 4;

function parseByLayout(text: string, layout: string): Date {
  const steps = STEPS_PER_LAYOUT_CHARACTER * layout.length;
  const compiled = running().prepared(`layout ${layout}`, layout, steps, () => compileLayout(layout));
  return timestampOf(readTime(text, compiled, Date.now()));
}

export const TIME_FUNCTIONS: Library = {
  [`string.parse_time(string): ${TIMESTAMP}`]: parseByLayout,
  [`timestamp(string): ${TIMESTAMP}`]: parseTimestamp,
  [`timestamp(int): ${TIMESTAMP}`]: (seconds: bigint) => timestampOf(seconds * SECOND),
  [`timestamp(${TIMESTAMP}): ${TIMESTAMP}`]: (same: Date) => same,
  [`duration(string): ${DURATION}`]: parseDuration,
  [`duration(${DURATION}): ${DURATION}`]: (same: Duration) => same,
  ...selector('getFullYear', (wall) => wall.getUTCFullYear()),
  ...selector('getMonth', (wall) => wall.getUTCMonth()),
  ...selector('getDate', (wall) => wall.getUTCDate()),
  ...selector('getDayOfMonth', (wall) => wall.getUTCDate() - 1),
  ...selector('getDayOfWeek', (wall) => wall.getUTCDay()),
  ...selector('getDayOfYear', (wall) => (wall.getTime() - new Date(wall).setUTCMonth(0, 1)) / DAY),
  ...selector('getHours', (wall) => wall.getUTCHours(), UNITS.h),
  ...selector('getMinutes', (wall) => wall.getUTCMinutes(), UNITS.m),
  ...selector('getSeconds', (wall) => wall.getUTCSeconds(), UNITS.s),
  ...selector('getMilliseconds', (wall) => wall.getUTCMilliseconds(), UNITS.ms),
};
