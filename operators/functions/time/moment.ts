/** Dates and timestamps taken apart. A zoned timestamp is read on the session's clocks. */
import type { Range, SqlType } from '../../../planner/index.ts';
import { type Emitter, type ExactValue, exact } from '../../values/index.ts';
import { i32 } from '../../wasm/index.ts';
import {
  type CivilDate,
  civilFromDays,
  daysFromCivil,
  emitCivilFromDays,
  emitDaysFromCivil,
  emitDaysInMonth,
  MICROS_A_DAY,
} from './calendar.ts';
import { Clock } from './clock.ts';
import { Whole } from '../whole.ts';
import { floorDivide, rangeOf } from '../wide.ts';

export const TIMESTAMP_TYPES = ['TIMESTAMP', 'TIMESTAMPTZ'] as const;
export const MOMENT_TYPES = ['DATE', ...TIMESTAMP_TYPES] as const;

export const MONTH_RANGE = rangeOf(1n, 12n);
export const DAY_RANGE = rangeOf(1n, 31n);

/** `days`, `time` and `micros` are what the wall clock shows. */
export interface Moment {
  readonly clock: Clock;
  /** Since 1970. */
  readonly days: Whole;
  /** Microseconds since midnight. */
  readonly time: Whole;
  /** Microseconds since 1970, which for a date may pass 64 bits. */
  readonly micros: () => Whole;
  /** The same, in UTC. */
  readonly instant: () => Whole;
}

/** A type that is not zoned behaves as if it were in UTC. */
export function clockOf(e: Emitter, type: SqlType): Clock {
  return Clock.of(e, type.kind === 'timestamp' && type.zoned ? e.timeZone : 'UTC');
}

/** A TIME is taken to be on the first day of 1970. */
export function momentOf(e: Emitter, value: ExactValue, type: SqlType): Moment {
  const whole = new Whole(e.f, value);
  const clock = clockOf(e, type);
  if (type.kind === 'timestamp') return momentAt(clock, whole);
  const zero = Whole.constant(e.f, 0n);
  if (type.kind === 'time')
    return { clock, days: zero, time: whole, micros: () => whole, instant: () => whole };
  const micros = (): Whole => whole.times(MICROS_A_DAY);
  return { clock, days: whole, time: zero, micros, instant: micros };
}

export function momentAt(clock: Clock, instant: Whole): Moment {
  const { f } = instant;
  const wallClock = clock.toWallClock(instant);
  const { quotient, remainder } = floorDivide(f, wallClock.value, MICROS_A_DAY);
  const [days, time] = [new Whole(f, quotient), new Whole(f, remainder)];
  return { clock, days, time, micros: () => wallClock, instant: () => instant };
}

/** Microseconds east of Greenwich. */
export function offsetOf({ clock, days, micros, instant }: Moment): Whole {
  if (clock.isUtc) return Whole.constant(days.f, 0n);
  return micros().minus(instant()).knownWithin(rangeOf(-MICROS_A_DAY, MICROS_A_DAY));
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

export function firstDayOfMonth(number: Whole): Whole {
  return firstDayOf(number.floorOver(12n), number.modulo(12n).plus(1n));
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
