/**
 * Moving an instant by months and days, and counting such steps between two. A step keeps the time on the wall
 * clock, so where the clocks change a day is not 24 hours.
 */
import type { SqlType } from '../../../planner/index.ts';
import { exact } from '../../values/index.ts';
import { i64, select } from '../../wasm/index.ts';
import type { Checks } from '../checked.ts';
import { Whole } from '../whole.ts';
import { rangeOf } from '../wide.ts';
import { MICROS_A_DAY, TIMESTAMP_RANGE, YEAR_RANGE } from './calendar.ts';
import type { Clock } from './clock.ts';
import type { IntervalFields } from './intervals.ts';
import { civilOf, firstDayOf, momentAt, monthLength, monthNumber } from './moment.ts';

const isAlwaysZero = ({ range }: Whole): boolean => range.min === 0n && range.max === 0n;

/** How many days the months move this time. A day past the end of the new month becomes its last. */
function daysInMonths(wallClock: Whole, months: Whole, checks: Checks): Whole {
  if (isAlwaysZero(months)) return months;
  const { f } = months;
  const { min, max } = months.range;
  const shift = f.let(i64(0));
  f.if(months.value.low.ne(0), () => {
    const days = wallClock.floorOver(MICROS_A_DAY);
    const civil = civilOf(days);
    const target = monthNumber(civil).plus(months);
    const year = new Whole(f, checks.within(target.floorOver(12n).value, YEAR_RANGE));
    const month = target.modulo(12n).plus(1n);
    const length = monthLength(year, month);
    const day = civil.day.unless(length.isBelow(civil.day), length);
    shift.set(firstDayOf(year, month).plus(day).minus(1n).minus(days).value.low);
  });
  const span = rangeOf(28n * min, 31n * min, 28n * max, 31n * max);
  return new Whole(f, exact({ min: span.min - 3n, max: span.max + 3n }, shift));
}

function plusMonths(clock: Clock, instant: Whole, months: Whole, checks: Checks): Whole {
  if (isAlwaysZero(months)) return instant;
  const wallClock = clock.toWallClock(instant);
  const moved = clock.toInstant(wallClock.plus(daysInMonths(wallClock, months, checks).times(MICROS_A_DAY)));
  // No step at all must not turn the first of two equal wall-clock times into the second.
  return clock.isSteady ? moved : moved.unless(months.value.low.isZero(), instant);
}

/** Of two equal wall-clock times this takes the nearer, and from a skipped one it goes forward. */
export function plusDays(clock: Clock, instant: Whole, days: Whole): Whole {
  if (isAlwaysZero(days)) return instant;
  const plain = instant.plus(days.times(MICROS_A_DAY));
  if (clock.isSteady) return plain;
  const offset = clock.offsetAt(plain);
  const correction = clock.offsetAt(instant).minus(offset).remainder(MICROS_A_DAY);
  const corrected = plain.plus(correction);
  const wasSkipped = clock.offsetAt(corrected).minus(offset).remainder(MICROS_A_DAY).value.low.ne(0);
  return corrected.unless(wasSkipped.and(correction.isBelow(0n)), plain);
}

/** Months go first, then days, then time. The result may lie outside `TIMESTAMP_RANGE`. */
function plusInterval(clock: Clock, instant: Whole, by: IntervalFields, checks: Checks): Whole {
  if (!clock.isSteady)
    return plusDays(clock, plusMonths(clock, instant, by.months, checks), by.days).plus(by.micros);
  const days = daysInMonths(clock.toWallClock(instant), by.months, checks).plus(by.days);
  return days.times(MICROS_A_DAY).plus(by.micros).plus(instant);
}

/** The same, but as DuckDB moves a TIMESTAMPTZ: if any field is negative the time goes first, to undo an addition. */
function plusZonedInterval(clock: Clock, instant: Whole, by: IntervalFields, checks: Checks): Whole {
  const { months, days, micros } = by;
  const commutes = isAlwaysZero(micros) || (isAlwaysZero(months) && (clock.isSteady || isAlwaysZero(days)));
  if (commutes) return plusInterval(clock, instant, by, checks);
  const goesBack = months.isBelow(0n).or(days.isBelow(0n)).or(micros.isBelow(0n));
  const early = Whole.constant(instant.f, 0n).unless(goesBack, micros);
  return plusInterval(
    clock,
    asTimestamp(instant.plus(early), checks),
    { ...by, micros: micros.minus(early) },
    checks,
  );
}

export function adderFor(type: SqlType): typeof plusInterval {
  return type.kind === 'timestamp' && type.zoned ? plusZonedInterval : plusInterval;
}

export function asTimestamp(micros: Whole, checks: Checks): Whole {
  return new Whole(micros.f, checks.within(micros.value, TIMESTAMP_RANGE));
}

/** The most steps from `start` towards `end` that do not pass it. `most` is too many by at most `slack`. */
function stepsBetween(
  start: Whole,
  end: Whole,
  most: Whole,
  slack: number,
  plus: (steps: Whole) => Whole,
): Whole {
  const isBackwards = start.f.let(end.isBelow(start));
  let steps = most;
  for (let tries = 0; tries < slack; tries++) {
    const reached = plus(steps);
    const passes = select(isBackwards, reached.isBelow(end), reached.isAbove(end));
    steps = steps.unless(passes, steps.minus(1n).unless(isBackwards, steps.plus(1n)));
  }
  return steps;
}

/** Negative if `end` is the earlier. */
export function wholeDays(clock: Clock, start: Whole, end: Whole): Whole {
  const estimate = end.minus(start).over(MICROS_A_DAY);
  if (clock.isSteady) return estimate;
  const most = estimate.plus(1n).unless(end.isBelow(start), estimate.minus(1n));
  return stepsBetween(start, end, most, 2, (days) => plusDays(clock, start, days));
}

export function wholeMonths(clock: Clock, start: Whole, end: Whole, checks: Checks): Whole {
  const [first, last] = [start, end].map((instant) => monthNumber(civilOf(momentAt(clock, instant).days)));
  return stepsBetween(start, end, last.minus(first), 1, (months) => plusMonths(clock, start, months, checks));
}

/** Two instants in order, and the means to give a measure of the span the sign of `end - start`. */
export function inOrder(
  start: Whole,
  end: Whole,
): { first: Whole; last: Whole; signed: (size: Whole) => Whole } {
  const isBackwards = start.f.let(end.isBelow(start));
  return {
    first: start.unless(isBackwards, end),
    last: end.unless(isBackwards, start),
    signed: (size) => size.unless(isBackwards, size.times(-1n)),
  };
}
