/** Dates and timestamps taken apart. A zoned timestamp is read in UTC. */
import type { Range, SqlType } from '../../../planner/index.ts';
import { type ExactValue, exact } from '../../values/index.ts';
import { type FunctionBuilder, i32 } from '../../wasm/index.ts';
import {
  type CivilDate,
  civilFromDays,
  daysFromCivil,
  emitCivilFromDays,
  emitDaysFromCivil,
  emitDaysInMonth,
  MICROS_A_DAY,
} from './calendar.ts';
import { Whole } from '../whole.ts';
import { floorDivide, rangeOf } from '../wide.ts';

export const TIMESTAMP_TYPES = ['TIMESTAMP', 'TIMESTAMPTZ'] as const;
export const MOMENT_TYPES = ['DATE', ...TIMESTAMP_TYPES] as const;

export const MONTH_RANGE = rangeOf(1n, 12n);
export const DAY_RANGE = rangeOf(1n, 31n);

export interface Moment {
  /** Since 1970. */
  readonly days: Whole;
  /** Microseconds since midnight. */
  readonly time: Whole;
  /** Microseconds since 1970, which for a date may pass 64 bits. */
  readonly micros: () => Whole;
}

export function momentOf(f: FunctionBuilder, value: ExactValue, type: SqlType): Moment {
  const whole = new Whole(f, value);
  if (type.kind === 'date')
    return { days: whole, time: Whole.constant(f, 0n), micros: () => whole.times(MICROS_A_DAY) };
  const { quotient, remainder } = floorDivide(f, value, MICROS_A_DAY);
  return { days: new Whole(f, quotient), time: new Whole(f, remainder), micros: () => whole };
}

export function civilOf({ f, value, range }: Whole): CivilDate<Whole> {
  const { year, month, day } = emitCivilFromDays(f, value.low);
  const years = [range.min, range.max].map((days) => BigInt(civilFromDays(Number(days)).year));
  return {
    year: Whole.ofI32(f, year, rangeOf(...years)),
    month: Whole.ofI32(f, month, MONTH_RANGE),
    day: Whole.ofI32(f, day, DAY_RANGE),
  };
}

/** The first day of a month, by default January. The year is in `YEAR_RANGE`. */
export function firstDayOf(year: Whole, month = Whole.constant(year.f, 1n)): Whole {
  const { f } = year;
  const bound = (end: keyof Range): bigint =>
    BigInt(daysFromCivil({ year: Number(year.range[end]), month: Number(month.range[end]), day: 1 }));
  const days = emitDaysFromCivil(f, { year: year.toI32(), month: month.toI32(), day: i32(1) });
  return new Whole(f, exact({ min: bound('min'), max: bound('max') }, days));
}

export function monthLength(year: Whole, month: Whole): Whole {
  return Whole.ofI32(year.f, emitDaysInMonth(year.f, year.toI32(), month.toI32()), rangeOf(28n, 31n));
}

/** Months since January of year 0. */
export function monthNumber({ year, month }: CivilDate<Whole>): Whole {
  return year.times(12n).plus(month).minus(1n);
}

export function daysSinceSunday(days: Whole): Whole {
  return days.plus(4n).modulo(7n);
}

export function daysSinceMonday(days: Whole): Whole {
  return days.plus(3n).modulo(7n);
}

export function dayOfYear(days: Whole): Whole {
  return days
    .minus(firstDayOf(civilOf(days).year))
    .plus(1n)
    .knownWithin(rangeOf(1n, 366n));
}

export function mondayOf(days: Whole): Whole {
  return days.minus(daysSinceMonday(days));
}

/** An ISO week belongs to the year that its Thursday is in. */
export function isoYear(days: Whole): Whole {
  return civilOf(mondayOf(days).plus(3n)).year;
}

export function isoWeek(days: Whole): Whole {
  return dayOfYear(mondayOf(days).plus(3n)).plus(6n).over(7n);
}
