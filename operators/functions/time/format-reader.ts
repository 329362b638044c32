/** Reads text by a `strptime` format, with every specifier. `format-scanner.ts` reads the usual ones faster. */
import { validDays } from '../casts/parse-time.ts';
import { daysFromCivil, MICROS_A_DAY, MICROS_A_SECOND } from './calendar.ts';
import { abbreviated, DAY_NAMES, MONTH_NAMES, type Token } from './format-tokens.ts';
import { findZone, parseOffset, type Zone } from './zones.ts';

export type NumberField =
  | 'year'
  | 'month'
  | 'day'
  | 'hour'
  | 'minute'
  | 'second'
  | 'dayOfYear'
  | 'weekday'
  | 'week'
  | 'isoYear'
  | 'isoWeek';

/** The field that each numeric specifier gives, its most digits and its bounds. */
export const NUMBERS: Partial<
  Record<string, readonly [NumberField, digits: number, min: number, max: number]>
> = {
  Y: ['year', 4, 0, 9999],
  y: ['year', 2, 0, 99],
  m: ['month', 2, 1, 12],
  d: ['day', 2, 1, 31],
  H: ['hour', 2, 0, 23],
  I: ['hour', 2, 1, 12],
  M: ['minute', 2, 0, 59],
  S: ['second', 2, 0, 59],
  j: ['dayOfYear', 3, 1, 366],
  w: ['weekday', 1, 0, 6],
  u: ['weekday', 1, 1, 7],
  U: ['week', 2, 0, 53],
  W: ['week', 2, 0, 53],
  G: ['isoYear', 4, 0, 9999],
  V: ['isoWeek', 2, 1, 53],
};

export const FRACTION_DIGITS: Partial<Record<string, number>> = { g: 3, f: 6, n: 9 };
/** `%y` reads this and above as the 1900s. */
export const PIVOT_YEAR = 69;
export const DEFAULT_YEAR = 1900;

interface Fields extends Partial<Record<NumberField, number>> {
  micros?: number;
  isAfternoon?: boolean;
  weeksStartOn?: number;
  zone?: number | Zone;
}

/** A sticky pattern, and what to make of its match. That gives false to refuse it. */
type Step = readonly [pattern: RegExp, take?: (text: string, fields: Fields) => unknown];

export interface Reading {
  readonly wallClock: bigint;
  /** Seconds east of Greenwich, or a zone, if the text has one. */
  readonly zone?: number | Zone;
}

function nameStep(names: readonly string[], take: (index: number, fields: Fields) => void): Step {
  const lowered = names.map((name) => name.toLowerCase());
  return [
    new RegExp(lowered.join('|'), 'iy'),
    (text, fields) => take(lowered.indexOf(text.toLowerCase()), fields),
  ];
}

const takeMonth = (index: number, fields: Fields): number => (fields.month = index + 1);

const WORDS: Record<string, Step> = {
  B: nameStep(MONTH_NAMES, takeMonth),
  b: nameStep(abbreviated(MONTH_NAMES), takeMonth),
  A: nameStep(DAY_NAMES, () => {}),
  a: nameStep(abbreviated(DAY_NAMES), () => {}),
  p: nameStep(['AM', 'PM'], (index, fields) => (fields.isAfternoon = index === 1)),
  z: [/Z|[+-]\d\d(?::?\d\d){0,2}/y, (text, fields) => (fields.zone = parseOffset(text))],
  Z: [/\s*[\w/+:-]+/y, (text, fields) => (fields.zone = findZone(text.trim())) !== undefined],
};

function stepOf(token: Token): Step {
  if ('literal' in token) {
    return [new RegExp(token.literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s+'), 'y')];
  }
  const letter = token.specifier.slice(-1);
  const digitsUpTo = (count: number): RegExp => new RegExp(`\\d{1,${count}}`, 'y');
  const places = FRACTION_DIGITS[letter];
  if (places !== undefined) {
    return [digitsUpTo(places), (text, fields) => (fields.micros = Number(text.slice(0, 6).padEnd(6, '0')))];
  }
  const number = NUMBERS[letter];
  if (number === undefined) return WORDS[letter];
  const [field, digits, min, max] = number;
  const take = (text: string, fields: Fields): boolean => {
    const value = Number(text);
    fields[field] = letter === 'y' ? value + (value < PIVOT_YEAR ? 2000 : 1900) : value;
    if (field === 'week') fields.weeksStartOn = letter === 'W' ? 1 : 0;
    return min <= value && value <= max;
  };
  return [digitsUpTo(digits), take];
}

const modulo7 = (number: number): number => ((number % 7) + 7) % 7;

/** The first day from `days` on that is this weekday. Sunday is 0 or 7. */
function next(weekday: number, days: number): number {
  return days + modulo7(weekday - (days + 4));
}

/** A day of the month overrides a day of the year, and that a week. */
function daysOf(fields: Fields): number | undefined {
  const { year = DEFAULT_YEAR, month, day, dayOfYear, week, weeksStartOn = 0, isoYear, isoWeek } = fields;
  const newYear = (of: number): number => daysFromCivil({ year: of, month: 1, day: 1 });
  if (day !== undefined || month !== undefined)
    return validDays(fields.year ?? isoYear ?? year, month ?? 1, day ?? 1);
  if (dayOfYear !== undefined) {
    return dayOfYear <= newYear(year + 1) - newYear(year) ? newYear(year) + dayOfYear - 1 : undefined;
  }
  if (week !== undefined) {
    const start = next(weeksStartOn, newYear(year)) + 7 * (week - 1);
    return next(fields.weekday ?? weeksStartOn, start);
  }
  if (isoYear === undefined && isoWeek === undefined) return newYear(year);
  // Around New Year, a week's ISO year is not the calendar's.
  if (isoYear === undefined && fields.year !== undefined) return undefined;
  const firstMonday = next(1, newYear(isoYear ?? year) - 3);
  return next(fields.weekday ?? 1, firstMonday + 7 * ((isoWeek ?? 1) - 1));
}

function readingOf(fields: Fields): Reading | undefined {
  const { hour = 0, minute = 0, second = 0, micros = 0, isAfternoon, zone } = fields;
  const days = daysOf(fields);
  if (days === undefined || (isAfternoon !== undefined && hour > 12)) return undefined;
  const hours = isAfternoon === undefined ? hour : (hour % 12) + (isAfternoon ? 12 : 0);
  const time = BigInt((hours * 60 + minute) * 60 + second) * MICROS_A_SECOND + BigInt(micros);
  return { wallClock: BigInt(days) * MICROS_A_DAY + time, zone };
}

/** The reader gives undefined for text that does not fit. Space around the text does not count. */
export function formatReader(tokens: readonly Token[]): (text: string) => Reading | undefined {
  const steps = tokens.map(stepOf);
  const skipsSpace = !steps[0]?.[0].source.startsWith('\\s+');
  return (given) => {
    const text = skipsSpace ? given.trimStart() : given;
    const fields: Fields = {};
    let at = 0;
    for (const [pattern, take] of steps) {
      pattern.lastIndex = at;
      if (!pattern.test(text) || take?.(text.slice(at, pattern.lastIndex), fields) === false)
        return undefined;
      at = pattern.lastIndex;
    }
    return text.slice(at).trim() === '' ? readingOf(fields) : undefined;
  };
}
