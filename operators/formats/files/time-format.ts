/** Dates and timestamps that are not written the ISO way. */
import { SqlError } from '../../../planner/index.ts';
import type { Argument } from './arguments.ts';

const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);
const MONTH_NAME = '(?<monthName>[a-z]{3,9})';
const FRACTION = String.raw`(?<fraction>\d+)`;
const WEEKDAY = '(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}';
const SPECIFIERS: Partial<Record<string, string>> = {
  Y: String.raw`(?<year>\d{4})`,
  y: String.raw`(?<shortYear>\d\d)`,
  m: String.raw`(?<month>\d\d?)`,
  b: MONTH_NAME,
  B: MONTH_NAME,
  a: WEEKDAY,
  A: WEEKDAY,
  d: String.raw`(?<day>\d\d?)`,
  H: String.raw`(?<hour>\d\d?)`,
  I: String.raw`(?<hour>\d\d?)`,
  M: String.raw`(?<minute>\d\d)`,
  S: String.raw`(?<second>\d\d)`,
  f: FRACTION,
  g: FRACTION,
  n: FRACTION,
  p: '(?<half>[ap]m)',
  z: String.raw`(?<zone>Z|[+-]\d\d(?::?\d\d)?)`,
  '%': '%',
};
/** What may follow a format that has no time of its own. */
const ANY_TIME = String.raw`(?:,? (?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:\.(?<fraction>\d+))?)?(?: ?(?<half>[ap]m))?)?`;
/** Two-digit years from this one on are in the 1900s, as in POSIX. */
const CENTURY_PIVOT = 69;
const CACHED_PATTERNS = 64;

const patterns = new Map<string, RegExp>();

/** The value of `dateformat` or `timestampformat`. Undefined for the ISO way. */
export function timeFormatIn(argument: Argument): string | undefined {
  if (/^(iso|auto|)$/i.test(argument.text())) return undefined;
  patternOf(argument.text());
  return argument.text();
}

/** Throws if the format cannot be used. */
function patternOf(format: string): RegExp {
  const known = patterns.get(format);
  if (known !== undefined) return known;
  const source = format.replace(/%-?(.?)|[^\w\s]/g, (text, letter?: string) => {
    const part = letter === undefined ? `\\${text}` : SPECIFIERS[letter];
    if (part === undefined)
      throw new SqlError('NOT_SUPPORTED', `${text} in the date format of a file is not supported`);
    return part;
  });
  try {
    const pattern = new RegExp(`^${source}${/%-?[HIMSfp]/.test(format) ? '' : ANY_TIME}$`, 'i');
    if (patterns.size === CACHED_PATTERNS) patterns.clear();
    patterns.set(format, pattern);
    return pattern;
  } catch (cause) {
    throw new SqlError('QUERY_VALIDATION', `The date format '${format}' gives one part twice`, { cause });
  }
}

export function toIsoTime(text: string, format: string): string | undefined {
  const parts: Partial<Record<string, string>> | undefined = patternOf(format).exec(text)?.groups;
  if (parts === undefined) return undefined;
  const {
    shortYear,
    monthName,
    half,
    day = '1',
    minute = '00',
    second = '00',
    fraction = '0',
    zone = '',
  } = parts;
  const year =
    shortYear === undefined
      ? (parts.year ?? '1900')
      : (Number(shortYear) < CENTURY_PIVOT ? '20' : '19') + shortYear;
  const month =
    monthName === undefined
      ? (parts.month ?? 1)
      : MONTHS.findIndex((name) => name.startsWith(monthName.toLowerCase())) + 1;
  const date = `${year}-${month}-${day}`;
  if (parts.hour === undefined) return date;
  const written = Number(parts.hour);
  if (half !== undefined && (written < 1 || written > 12)) return undefined;
  const hour = half === undefined ? written : (written % 12) + (half.toLowerCase() === 'pm' ? 12 : 0);
  return `${date} ${hour}:${minute}:${second}.${fraction}${zone}`;
}
