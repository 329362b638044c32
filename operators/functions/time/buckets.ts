/** `time_bucket`: periods of any width, counted from an origin. */
import { isUntypedString, TIMESTAMPTZ } from '../../../planner/index.ts';
import { Choice, type Emitter, type ExactValue, expect, type IntervalValue } from '../../values/index.ts';
import type { Checks } from '../checked.ts';
import { type CallSite, CAN_FAIL, onlyIf, type Overload, scalar, takes, TYPES } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { rangeOf } from '../wide.ts';
import { DATE_RANGE, daysFromCivil, MICROS_A_DAY } from './calendar.ts';
import { Clock } from './clock.ts';
import { fieldsOf, type IntervalFields, negated } from './intervals.ts';
import { civilOf, firstDayOfMonth, MOMENT_TYPES, momentAt, monthNumber } from './moment.ts';
import { adderFor, asTimestamp } from './steps.ts';

/** Buckets of months start with the year 2000, and the others on its first Monday. */
const FIRST_MONTH = 2000n * 12n;
const FIRST_MONDAY = BigInt(daysFromCivil({ year: 2000, month: 1, day: 3 })) * MICROS_A_DAY;

/** The last of `origin + n * width` that is not above `position`. The width has been checked to be positive. */
function roundedDown(position: Whole, origin: Whole | bigint, given: Whole): Whole {
  const width = given.knownWithin(rangeOf(1n, given.range.max > 1n ? given.range.max : 1n));
  const rest = position.minus(origin).remainder(width);
  return position.minus(rest.unless(rest.isBelow(0n), rest.plus(width)));
}

/** Only the month of an origin counts. */
function monthBucket(clock: Clock, instant: Whole, months: Whole, origin?: Whole): Whole {
  const monthOf = (time: Whole): Whole => monthNumber(civilOf(momentAt(clock, time).days));
  const month = roundedDown(monthOf(instant), origin ? monthOf(origin) : FIRST_MONTH, months);
  // A month that far back overflows as a timestamp all the same.
  return clock.toInstant(firstDayOfMonth(month.clamped(-12_000_000n, 72_000_000n)).times(MICROS_A_DAY));
}

/** Whole days follow the wall clock, and any other width is elapsed time. */
function timeBucket(clock: Clock, instant: Whole, { days, micros }: IntervalFields, origin?: Whole): Whole {
  const width = days.times(MICROS_A_DAY).plus(micros);
  const monday = Whole.constant(instant.f, FIRST_MONDAY);
  const elapsed = roundedDown(instant, origin ?? clock.toInstant(monday), width);
  if (clock.isSteady) return elapsed;
  const byDays = clock.toInstant(roundedDown(clock.toWallClock(instant), monday, width));
  return elapsed.unless(micros.value.low.isZero(), byDays);
}

function bucket(
  e: Emitter,
  clock: Clock,
  instant: Whole,
  width: IntervalFields,
  checks: Checks,
  origin?: Whole,
): Whole {
  const { months, days, micros } = width;
  const choice = new Choice(e);
  const ofMonths = (): void => {
    const hasMore = days.value.low.or(micros.value.low).ne(0);
    checks.refuse(hasMore, 'A width cannot have both months and days or time');
    checks.refuse(months.isBelow(0n), 'The width must be positive');
    choice.set(monthBucket(clock, instant, months, origin).value);
  };
  const ofTime = (): void => {
    checks.refuse(days.times(MICROS_A_DAY).plus(micros).isBelow(1n), 'The width must be positive');
    choice.set(timeBucket(clock, instant, width, origin).value);
  };
  if (months.range.min !== months.range.max) e.f.if(months.value.low.ne(0), ofMonths, ofTime);
  else if (months.range.min === 0n) ofTime();
  else ofMonths();
  return new Whole(e.f, expect('exact', choice.result()));
}

/** Reads the arguments as timestamps in UTC, and gives the start of the bucket in their own type. */
function bucketInUtc(
  e: Emitter,
  [width, value]: readonly [IntervalValue, ExactValue],
  { type, args, checks }: CallSite,
  { origin, offset }: { origin?: ExactValue; offset?: IntervalValue },
): ExactValue {
  const { f } = e;
  const clock = Clock.of(e, 'UTC');
  const micros = (time: ExactValue): Whole =>
    new Whole(f, time).times(type.kind === 'date' ? MICROS_A_DAY : 1n);
  const plusInterval = adderFor(type);
  const shift = offset && fieldsOf(f, offset, args[2]);
  const moved = shift ? plusInterval(clock, micros(value), negated(shift), checks) : micros(value);
  const widths = fieldsOf(f, width, args[0]);
  const start = bucket(e, clock, asTimestamp(moved, checks), widths, checks, origin && micros(origin));
  const result = shift ? plusInterval(clock, asTimestamp(start, checks), shift, checks) : start;
  if (type.kind === 'time') return result.modulo(MICROS_A_DAY).value;
  const timestamp = asTimestamp(result, checks);
  return (type.kind === 'date' ? timestamp.floorOver(MICROS_A_DAY).knownWithin(DATE_RANGE) : timestamp).value;
}

/** A string in third place is a zone, unless it is given a type. */
function withoutBareString(overload: Overload): Overload {
  return onlyIf(overload, (args) => args.length < 3 || !isUntypedString(args[2]));
}

const IN_UTC = ([...MOMENT_TYPES, 'TIME'] as const).flatMap((type) => [
  takes(['INTERVAL', type], TYPES[type], (e, args, call) => bucketInUtc(e, args, call, {})),
  takes(['INTERVAL', type, 'INTERVAL'], TYPES[type], (e, [width, value, offset], call) =>
    bucketInUtc(e, [width, value], call, { offset }),
  ),
  takes(['INTERVAL', type, type], TYPES[type], (e, [width, value, origin], call) =>
    bucketInUtc(e, [width, value], call, { origin }),
  ),
]);

const IN_ZONE = takes(
  ['INTERVAL', 'TIMESTAMPTZ', 'VARCHAR'],
  TIMESTAMPTZ,
  (e, [width, value, zone], call) => {
    const { args, checks } = call;
    const clock = Clock.named(e, zone, args[2]);
    return asTimestamp(bucket(e, clock, new Whole(e.f, value), fieldsOf(e.f, width, args[0]), checks), checks)
      .value;
  },
);

export const TIME_BUCKET = scalar('time_bucket', [...IN_UTC.map(withoutBareString), IN_ZONE], {
  ...CAN_FAIL,
  about:
    'The start of the bucket of that width which holds the moment. Buckets count from Monday 2000-01-03, or for months from 2000-01-01. A third argument is an offset that shifts them, another origin, or a zone. Without a zone they are in UTC, whatever `timeZone` says.',
  example: ["time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-02-29 08:40:00')", '2024-02-29 08:30:00'],
});
