/** Times and levels, as logging libraries and log shippers spell them. */

const DATE_TIME =
  /^(\d{4})[-/](\d\d)[-/](\d\d)[Tt ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:[Zz]|UTC|GMT|([+-])(\d\d):?(\d\d)?(?: [A-Z]{3,5})?)?$/;
const EPOCH = /^(\d{1,20})(?:\.(\d+))?(?:[eE]\+?(\d\d?))?$/;
const MAX_TIME_LENGTH = 64;

/** OTLP's times are unsigned, and most stores read them as signed. */
const LATEST = 2n ** 63n - 1n;

/**
 * Nanoseconds since the epoch, or undefined for text that is no time. It reads RFC 3339 and its near relatives, taking
 * a time without a zone for UTC, and a count of seconds, milliseconds, microseconds or nanoseconds, told apart by size.
 */
export function parseTime(text: string): bigint | undefined {
  if (text.length > MAX_TIME_LENGTH) return undefined;
  const nanos = fromDateTime(text) ?? fromEpoch(text);
  return nanos !== undefined && nanos >= 0n && nanos <= LATEST ? nanos : undefined;
}

function fromDateTime(text: string): bigint | undefined {
  const match = DATE_TIME.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second = '0', fraction = '', sign, zoneHours = '0', zoneMinutes = '0'] =
    match;
  const midnight = Date.UTC(+year, +month - 1, +day);
  const isDate = +year >= 1969 && +month >= 1 && +month <= 12 && +day >= 1 && midnight < Date.UTC(+year, +month);
  if (!isDate || +hour > 23 || +minute > 59 || +second > 60 || +zoneHours > 23 || +zoneMinutes > 59) return undefined;
  const offset = (sign === '-' ? -60 : 60) * (+zoneHours * 60 + +zoneMinutes);
  const seconds = midnight / 1000 + +hour * 3600 + +minute * 60 + +second - offset;
  return BigInt(seconds) * 1_000_000_000n + BigInt(+fraction.slice(0, 9).padEnd(9, '0'));
}

/** Fewer digits would be seconds before 1973: such a `time` is a duration. */
const FEWEST_DIGITS = 9;

function fromEpoch(text: string): bigint | undefined {
  const match = EPOCH.exec(text);
  if (!match || text[0] === '0') return undefined;
  const [, whole, fraction = '', exponent = '0'] = match;
  const digits = whole.length + +exponent;
  if (digits < FEWEST_DIGITS) return undefined;
  const length = digits + (digits <= 11 ? 9 : digits <= 14 ? 6 : digits <= 17 ? 3 : 0);
  return BigInt((whole + fraction).slice(0, length).padEnd(length, '0'));
}

const SEVERITIES = new Map(
  Object.entries({
    1: 'trace trc finest silly',
    2: 'finer',
    5: 'debug dbg fine verbose d',
    9: 'info inf information informational i',
    10: 'notice',
    13: 'warn wrn warning w',
    17: 'error err severe e',
    18: 'critical crit crt dpanic',
    19: 'alert',
    21: 'fatal ftl emerg emergency panic f',
  }).flatMap(([number, names]) => names.split(' ').map((name) => [name, Number(number)] as const)),
);
for (const name of ['trace', 'debug', 'info', 'warn', 'error', 'fatal']) {
  for (const step of [2, 3, 4]) SEVERITIES.set(name + step, (SEVERITIES.get(name) as number) + step - 1);
}

/** The OTLP severity number of a level's name in any letter case, or 0 for an unknown one. */
export const severityOf = (level: string): number => SEVERITIES.get(level.trim().toLowerCase()) ?? 0;

const SYSLOG = ['emerg', 'alert', 'crit', 'error', 'warning', 'notice', 'info', 'debug'];
const PINO = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

/** The name of a level that is given as a number: syslog's 0 to 7, or the 10 to 60 of pino and Bunyan. */
export const levelNamed = (number: number): string | undefined => SYSLOG[number] ?? PINO[number / 10 - 1];
