import type { SqlType } from '../../plan/index.ts';
import { given, givenAll, strictly } from '../text.ts';
import { INTERVAL_ROW, microsOf, rowOf, timeOfDay, timestampAt } from '../types.ts';
import { constantAt, type Family, type Site, type Translation, textAt } from './translation.ts';

const DAY = '86400000000';

const CALENDAR_PARTS: Readonly<Record<string, (at: string) => string>> = {
  year: (at) => `year(${at})`,
  quarter: (at) => `quarter(${at})`,
  month: (at) => `month(${at})`,
  week: (at) => `week(${at})`,
  day: (at) => `day(${at})`,
  dayofweek: (at) => `(day_of_week(${at}) % 7)`,
  isodow: (at) => `day_of_week(${at})`,
  dayofyear: (at) => `day_of_year(${at})`,
  isoyear: (at) => `year_of_week(${at})`,
};
/** Of microseconds. */
const CLOCK_PARTS: Readonly<Record<string, string>> = {
  hour: '/ 3600000000',
  minute: '/ 60000000 % 60',
  second: '/ 1000000 % 60',
  millisecond: '/ 1000 % 60000',
  microsecond: '% 60000000',
};
const INTERVAL_UNITS: Readonly<Record<string, readonly [field: number, size: number]>> = {
  to_years: [0, 12],
  to_months: [0, 1],
  to_weeks: [1, 7],
  to_days: [1, 1],
  to_hours: [2, 3_600_000_000],
  to_minutes: [2, 60_000_000],
  to_microseconds: [2, 1],
};
const TRUNCATIONS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];

function isMoment({ kind }: SqlType): boolean {
  return kind === 'date' || kind === 'timestamp';
}

function asTimestamp(value: string): string {
  return `CAST(${value} AS timestamp(6))`;
}

function part(name: string, value: string, type: SqlType): string | undefined {
  if (Object.hasOwn(CALENDAR_PARTS, name)) return isMoment(type) ? CALENDAR_PARTS[name](value) : undefined;
  if (!Object.hasOwn(CLOCK_PARTS, name)) return undefined;
  const micros = isMoment(type)
    ? timeOfDay(asTimestamp(value))
    : type.kind === 'time'
      ? value
      : `(${value})[3]`;
  return `(${micros} ${CLOCK_PARTS[name]})`;
}

function shifted(moment: string, interval: string, sign: string, site: Site, position: number): string {
  const known = constantAt(site, position);
  const isWholeDays = typeof known === 'object' && known !== null && 'micros' in known && known.micros === 0n;
  return given(interval, (row) => {
    const byDays = `date_add('day', ${sign}${row}[2], date_add('month', ${sign}${row}[1], ${asTimestamp(moment)}))`;
    return isWholeDays ? byDays : timestampAt(`(${microsOf(byDays)} ${sign} ${row}[3])`);
  });
}

function additive(sign: '+' | '-'): Translation {
  return (args, site) => {
    const isSwapped =
      sign === '+' && args.length === 2 && !isMoment(site.types[0]) && isMoment(site.types[1]);
    const [a, b] = isSwapped ? args.toReversed() : args;
    const [first, second] = isSwapped ? site.types.toReversed() : site.types;
    if (second === undefined) return undefined;
    if (isMoment(first) && second.kind === 'interval') return shifted(a, b, sign, site, isSwapped ? 0 : 1);
    switch (`${first.kind} ${sign} ${second.kind}`) {
      case `date ${sign} integer`:
        return `date_add('day', ${sign}CAST(${b} AS bigint), ${a})`;
      case 'date - date':
        return `date_diff('day', ${b}, ${a})`;
      case 'date + time':
        return timestampAt(`(${microsOf(asTimestamp(a))} + ${b})`);
      case 'timestamp - timestamp':
        return strictly([`(${microsOf(a)} - ${microsOf(b)})`], (micros) =>
          rowOf(['0', `${micros} / ${DAY}`, `${micros} % ${DAY}`]),
        );
      case `time ${sign} interval`:
        return `(((${a} ${sign} (${b})[3] % ${DAY}) % ${DAY} + ${DAY}) % ${DAY})`;
      case `interval ${sign} interval`:
        return strictly([a, b], (x, y) =>
          rowOf([1, 2, 3].map((field) => `${x}[${field}] ${sign} ${y}[${field}]`)),
        );
      default:
        return undefined;
    }
  };
}

function unitAt(site: Site): string | undefined {
  return TRUNCATIONS.find((unit) => unit === textAt(site, 0)?.toLowerCase());
}

export const TIMES: Family = {
  '+': additive('+'),
  '-': additive('-'),
  ...Object.fromEntries(
    [...Object.keys(CALENDAR_PARTS), ...Object.keys(CLOCK_PARTS)].map((name): [string, Translation] => [
      name,
      ([value], { types }) => part(name, value, types[0]),
    ]),
  ),
  date_part: ([, value], site) => part(textAt(site, 0)?.toLowerCase() ?? '', value, site.types[1]),
  date_trunc: ([, value], site) =>
    unitAt(site) &&
    (isMoment(site.types[1]) ? `date_trunc('${unitAt(site)}', ${asTimestamp(value)})` : undefined),
  // It counts the boundaries between the two.
  date_diff: ([, ...ends], site) => {
    const unit = unitAt(site);
    if (unit === undefined || unit === 'week' || !site.types.slice(1).every(isMoment)) return undefined;
    return `date_diff('${unit}', ${ends.map((end) => `date_trunc('${unit}', ${asTimestamp(end)})`).join(', ')})`;
  },
  ...Object.fromEntries(
    Object.entries(INTERVAL_UNITS).map(([name, [field, size]]): [string, Translation] => [
      name,
      ([count]) =>
        strictly([count], (known) => {
          const amount = `CAST(CAST(${known} AS bigint) * ${size} AS ${field === 2 ? 'bigint' : 'integer'})`;
          return `CAST(${rowOf(['0', '0', '0'].with(field, amount))} AS ${INTERVAL_ROW})`;
        }),
    ]),
  ),
  last_day: ([value]) => `last_day_of_month(${value})`,
  dayname: ([value]) => `format_datetime(${asTimestamp(`CAST(${value} AS date)`)}, 'EEEE')`,
  monthname: ([value]) => `format_datetime(${asTimestamp(`CAST(${value} AS date)`)}, 'MMMM')`,
  make_date: (args) =>
    args.length === 3
      ? strictly(args, (...parts) => `CAST(format('%04d-%02d-%02d', ${parts.join(', ')}) AS date)`)
      : undefined,
  epoch_us: ([value], { types }) => (isMoment(types[0]) ? microsOf(asTimestamp(value)) : undefined),
  epoch: ([value], { types }) => (isMoment(types[0]) ? `(${microsOf(asTimestamp(value))} / 1e6)` : undefined),
  to_timestamp: (args) => givenAll(args, (seconds) => timestampAt(`CAST(${seconds} * 1e6 AS bigint)`)),
};
