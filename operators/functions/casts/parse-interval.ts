import { type Interval, signedRange } from '../../../planner/index.ts';
import { MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from '../time/calendar.ts';
import { holds } from '../wide.ts';

type Field = 'months' | 'days' | 'micros';
type Sums = Record<Field, bigint>;

interface Unit {
  readonly field: Field;
  readonly size: bigint;
}

const UNIT_NAMES: readonly (readonly [string, Field, bigint])[] = [
  ['millennium millenniums millennia millenium mil mils', 'months', 12_000n],
  ['century centuries cent c', 'months', 1200n],
  ['decade decades dec decs', 'months', 120n],
  ['year years yr yrs y', 'months', 12n],
  ['quarter quarters', 'months', 3n],
  ['month months mon mons', 'months', 1n],
  ['week weeks w', 'days', 7n],
  ['day days d', 'days', 1n],
  ['hour hours hr hrs h', 'micros', MICROS_AN_HOUR],
  ['minute minutes min mins m', 'micros', MICROS_A_MINUTE],
  ['second seconds sec secs s', 'micros', MICROS_A_SECOND],
  ['millisecond milliseconds msecond mseconds msec msecs ms', 'micros', 1000n],
  ['microsecond microseconds usecond useconds usec usecs us', 'micros', 1n],
];
const UNITS = new Map<string, Unit>(
  UNIT_NAMES.flatMap(([names, field, size]) => names.split(' ').map((name) => [name, { field, size }])),
);

const PART =
  /(?:(?<=.),)?\s*([+-]?)(?=\.?\d)(\d{0,19})(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?(?![\d.:])|(?:\.(\d*))?\s*([a-z]+))/y;
const FRACTION_DIGITS = 18;
const ONE = 10n ** BigInt(FRACTION_DIGITS);

const AMOUNT = String.raw`(?:(-?\d+(?:\.\d+)?)`;
const ISO_DURATION = new RegExp(
  `^([+-]?)p${AMOUNT}y)?${AMOUNT}m)?${AMOUNT}w)?${AMOUNT}d)?(?:t(?=.)${AMOUNT}h)?${AMOUNT}m)?${AMOUNT}s)?)?$`,
);
const ISO_UNITS = ['years', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds'];

/** Spells out the units that ISO 8601 abbreviates, and that the SQL standard's `1-2 3 04:05:06` leaves out. */
function withUnits(text: string): string {
  const [, sign, ...amounts] = ISO_DURATION.exec(text) ?? [];
  if (sign !== undefined) {
    const parts = amounts.map((amount, index) => (amount ? `${amount} ${ISO_UNITS[index]} ` : ''));
    return parts.join('') + (sign === '-' ? 'ago' : '');
  }
  return text
    .replace(/^([+-]?)(\d+)-(\d|1[01]|0\d)(?=\s|$)/, '$1$2 years $1$3 months')
    .replace(/(?<=^|\s)[+-]?\d+(?=\s+[+-]?\d+:)/, '$& days')
    .replace(/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$/, '$& seconds');
}

/** Reads `1 year 2.5 days 04:05:06 ago`, `P1Y2DT4H` and `1-2 3 04:05`. A bare number counts seconds. */
export function parseInterval(given: string): Interval | undefined {
  const spelled = withUnits(given.trim().toLowerCase().replace(/^@\s*/, ''));
  const isAgo = /\sago$/.test(spelled);
  const text = spelled.slice(0, isAgo ? -3 : undefined).trim();
  const total: Sums = { months: 0n, days: 0n, micros: 0n };
  PART.lastIndex = 0;
  do {
    const match = PART.exec(text);
    const part = match === null ? undefined : readPart(match);
    if (match === null || part === undefined) return undefined;
    const sign = (match[1] === '-') === isAgo ? 1n : -1n;
    for (const field of ['months', 'days', 'micros'] as const) total[field] += sign * part[field];
  } while (PART.lastIndex < text.length);
  if (!fits(total.months, 32) || !fits(total.days, 32) || !fits(total.micros, 64)) return undefined;
  return { months: Number(total.months), days: Number(total.days), micros: total.micros };
}

function readPart(match: RegExpExecArray): Sums | undefined {
  const [, , whole, minutes, seconds = '0', subseconds = '', fraction = '', name] = match;
  if (name !== undefined) {
    const unit = UNITS.get(name);
    const amount = BigInt(whole + fraction.slice(0, FRACTION_DIGITS).padEnd(FRACTION_DIGITS, '0'));
    return unit === undefined ? undefined : spread(amount * unit.size, unit);
  }
  if (Number(minutes) >= 60 || Number(seconds) >= 60) return undefined;
  const wholeSeconds = (BigInt(whole) * 60n + BigInt(minutes)) * 60n + BigInt(seconds);
  return {
    months: 0n,
    days: 0n,
    micros: wholeSeconds * MICROS_A_SECOND + BigInt(subseconds.slice(0, 6).padEnd(6, '0')),
  };
}

/** A fraction spills into the smaller fields, except that years and longer units round to months. */
function spread(amount: bigint, { field, size }: Unit): Sums {
  const rounded = (value: bigint): bigint => (value + ONE / 2n) / ONE;
  if (field === 'micros')
    return { months: 0n, days: 0n, micros: size === 1n ? amount / ONE : rounded(amount) };
  if (field === 'days')
    return { months: 0n, days: amount / ONE, micros: rounded((amount % ONE) * MICROS_A_DAY) };
  if (size >= 12n) return { months: rounded(amount), days: 0n, micros: 0n };
  return { months: amount / ONE, days: rounded((amount % ONE) * 30n), micros: 0n };
}

function fits(value: bigint, bits: number): boolean {
  return holds(signedRange(bits), value);
}
