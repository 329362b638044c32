/**
 * The proleptic Gregorian calendar, in generated code and in JavaScript. Days count from 1970-01-01, and
 * year 0 is 1 BC. Inside, a year starts on 1 March, so that the leap day comes last and months fall in
 * runs of five that are 153 days long.
 */
import { MICROS_A_DAY, type Range } from '../../../planner/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, select } from '../../wasm/index.ts';

export const MICROS_A_SECOND = 1_000_000n;
export const MICROS_A_MINUTE = 60n * MICROS_A_SECOND;
export const MICROS_AN_HOUR = 60n * MICROS_A_MINUTE;
export { MICROS_A_DAY };

/** What arithmetic may produce. Other engines keep the outermost values to mean infinity. */
export const DATE_RANGE: Range = { min: 2n - 2n ** 31n, max: 2n ** 31n - 2n };
export const TIMESTAMP_RANGE: Range = { min: -106_751_991n * MICROS_A_DAY, max: 2n ** 63n - 2n };
/** The years that generated code can work with: more than any date has. */
export const YEAR_RANGE: Range = { min: -6_000_000n, max: 6_000_000n };

const DAYS_IN_400_YEARS = 146_097;
const DAYS_IN_4_YEARS = 1461;
/** Counting from long ago keeps every number positive. */
const YEAR_BIAS = 6_400_000;
const DAY_BIAS = (YEAR_BIAS / 400) * DAYS_IN_400_YEARS + 719_468;

export interface CivilDate<T> {
  readonly year: T;
  /** From 1. */
  readonly month: T;
  /** From 1. */
  readonly day: T;
}

export function civilFromDays(days: number): CivilDate<number> {
  const quarterDays = 4 * (days + DAY_BIAS) + 3;
  const inCentury = (quarterDays % DAYS_IN_400_YEARS) | 3;
  const years = 100 * Math.floor(quarterDays / DAYS_IN_400_YEARS) + Math.floor(inCentury / DAYS_IN_4_YEARS);
  const fifths = 5 * ((inCentury % DAYS_IN_4_YEARS) >> 2) + 2;
  const sinceMarch = Math.floor(fifths / 153);
  return {
    year: years - YEAR_BIAS + (sinceMarch >= 10 ? 1 : 0),
    month: ((sinceMarch + 2) % 12) + 1,
    day: Math.floor((fifths % 153) / 5) + 1,
  };
}

export function daysFromCivil({ year, month, day }: CivilDate<number>): number {
  const years = year + YEAR_BIAS - (month <= 2 ? 1 : 0);
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  return 365 * years + leapDays + Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 1 - DAY_BIAS;
}

export function daysInMonth(year: number, month: number): number {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

/** `days` is within `YEAR_RANGE`. */
export function emitCivilFromDays(f: FunctionBuilder, days: I64): CivilDate<I32> {
  const quarterDays = f.let(days.add(DAY_BIAS).shl(2).or(3));
  const century = f.let(quarterDays.divU(DAYS_IN_400_YEARS));
  const inCentury = f.let(quarterDays.sub(century.mul(DAYS_IN_400_YEARS)).toI32().or(3));
  const years = f.let(inCentury.divU(DAYS_IN_4_YEARS));
  const fifths = f.let(inCentury.sub(years.mul(DAYS_IN_4_YEARS)).shrU(2).mul(5).add(2));
  const sinceMarch = f.let(fifths.divU(153));
  const isNextYear = f.let(sinceMarch.geU(10));
  return {
    year: f.let(century.toI32().mul(100).add(years).add(isNextYear).sub(YEAR_BIAS)),
    month: f.let(sinceMarch.add(3).sub(isNextYear.mul(12))),
    day: f.let(fifths.sub(sinceMarch.mul(153)).divU(5).add(1)),
  };
}

/** The year is in `YEAR_RANGE` and the month is valid. The result may be outside `DATE_RANGE`. */
export function emitDaysFromCivil(f: FunctionBuilder, { year, month, day }: CivilDate<I32>): I64 {
  const isEarly = f.let(month.leU(2));
  const years = f.let(year.add(YEAR_BIAS).sub(isEarly));
  const centuries = f.let(years.divU(100));
  const leapDays = years.shrU(2).sub(centuries).add(centuries.shrU(2));
  const inYear = month.add(isEarly.mul(12)).sub(3).mul(153).add(2).divU(5).add(day).sub(1);
  return f.let(years.toI64U().mul(365).add(leapDays.add(inYear).toI64()).sub(DAY_BIAS));
}

export function emitDaysInMonth(f: FunctionBuilder, year: I32, month: I32): I32 {
  const isLeap = year.and(select(year.rem(100).isZero(), i32(15), i32(3))).isZero();
  return f.let(select(month.eq(2), isLeap.add(28), month.add(month.shrU(3)).and(1).add(30)));
}
