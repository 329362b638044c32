/** The overloads of `+ - * /` for dates, timestamps and intervals. */
import { BIGINT, DATE, INTERVAL, TIMESTAMP } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { type Emitter, type ExactValue, exact, type IntervalValue } from '../../values/index.ts';
import { type F64, type FunctionBuilder, i64 } from '../../wasm/index.ts';
import { DATE_RANGE, MICROS_A_DAY, TIMESTAMP_RANGE, YEAR_RANGE } from './calendar.ts';
import type { Checks } from '../checked.ts';
import { fieldsOf, type IntervalFields, intervalOf, mapFields, nearestWhole } from './intervals.ts';
import { civilOf, firstDayOf, momentOf, monthLength, monthNumber, TIMESTAMP_TYPES } from './moment.ts';
import { type Overload, swapped, TYPES, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedAdd, checkedSubtract, rangeOf } from '../wide.ts';

const SECONDS_A_DAY = 86_400;
const DAYS_A_MONTH = 30;

/** How many days the months move this timestamp. A day past the end of the new month becomes its last. */
function daysInMonths(f: FunctionBuilder, timestamp: ExactValue, months: Whole, checks: Checks): Whole {
  const { min, max } = months.range;
  if (min === 0n && max === 0n) return months;
  const shift = f.let(i64(0));
  f.if(months.value.low.ne(0), () => {
    const { days } = momentOf(f, timestamp, TIMESTAMP);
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

function moved(f: FunctionBuilder, timestamp: ExactValue, by: IntervalFields, checks: Checks): ExactValue {
  const days = daysInMonths(f, timestamp, by.months, checks).plus(by.days);
  return checks.within(
    days.times(MICROS_A_DAY).plus(by.micros).plus(new Whole(f, timestamp)).value,
    TIMESTAMP_RANGE,
  );
}

function negated(fields: IntervalFields): IntervalFields {
  return mapFields((field) => Whole.constant(fields[field].f, 0n).minus(fields[field]));
}

function timestampsMovedBy(adjust: (fields: IntervalFields) => IntervalFields): Overload[] {
  return TIMESTAMP_TYPES.map((type) =>
    takes([type, 'INTERVAL'], TYPES[type], ({ f }, [timestamp, interval], { args, checks }) =>
      moved(f, timestamp, adjust(fieldsOf(f, interval, args[1])), checks),
    ),
  );
}

function fieldByField(combine: (a: Whole, b: Whole) => Whole): Overload {
  return takes(['INTERVAL', 'INTERVAL'], INTERVAL, ({ f }, args, { checks }) => {
    const [a, b] = args.map((interval) => fieldsOf(f, interval));
    return intervalOf(
      mapFields((field) => combine(a[field], b[field])),
      checks,
    );
  });
}

function elapsed({ f }: Emitter, end: ExactValue, start: ExactValue, checks: Checks): IntervalValue {
  const micros = new Whole(f, checks.passed(checkedSubtract(f, end, start, INT64_RANGE)));
  return intervalOf(
    {
      months: Whole.constant(f, 0n),
      days: micros.over(MICROS_A_DAY),
      micros: micros.remainder(MICROS_A_DAY),
    },
    checks,
  );
}

/** A fraction of a month spills into days, and one of a day into time. Each is kept to six places. */
function scaled(
  f: FunctionBuilder,
  interval: IntervalValue,
  scale: (field: F64) => F64,
  checks: Checks,
): IntervalValue {
  const sixPlaces = (number: F64): F64 => f.let(number.mul(1e6).nearest().div(1e6));
  const fraction = (number: F64): F64 => number.sub(number.trunc());
  const [months, days] = [interval.months, interval.days].map((field) => f.let(scale(field.toF64())));
  const spilledDays = sixPlaces(fraction(months).mul(DAYS_A_MONTH));
  const seconds = sixPlaces(fraction(days).add(spilledDays).sub(spilledDays.trunc()).mul(SECONDS_A_DAY));
  const carriedDays = f.let(seconds.div(SECONDS_A_DAY).trunc());
  const spilledMicros = seconds.sub(carriedDays.mul(SECONDS_A_DAY)).mul(1e6);
  const whole = (number: F64): Whole => nearestWhole(f, number, checks);
  const fields = {
    months: whole(months.trunc()),
    days: whole(days.trunc().add(spilledDays.trunc()).add(carriedDays)),
    micros: whole(scale(interval.micros.toF64()).add(spilledMicros)),
  };
  return intervalOf(fields, checks);
}

const MOMENT_SUMS = [
  takes(['DATE', 'INTEGER'], DATE, ({ f }, [date, days], { checks }) =>
    checks.passed(checkedAdd(f, date, days, DATE_RANGE)),
  ),
  ...timestampsMovedBy((fields) => fields),
];

export const TIME_SUMS = [fieldByField((a, b) => a.plus(b)), ...MOMENT_SUMS, ...MOMENT_SUMS.map(swapped)];

export const TIME_DIFFERENCES = [
  takes(['DATE', 'INTEGER'], DATE, ({ f }, [date, days], { checks }) =>
    checks.passed(checkedSubtract(f, date, days, DATE_RANGE)),
  ),
  takes(['DATE', 'DATE'], BIGINT, ({ f }, [end, start]) => checkedSubtract(f, end, start).value),
  fieldByField((a, b) => a.minus(b)),
  ...timestampsMovedBy(negated),
  ...TIMESTAMP_TYPES.map((type) =>
    takes([type, type], INTERVAL, (e, [end, start], { checks }) => elapsed(e, end, start, checks)),
  ),
  takes(['INTERVAL'], INTERVAL, ({ f }, [interval], { checks }) =>
    intervalOf(negated(fieldsOf(f, interval)), checks),
  ),
];

const MULTIPLES = [
  takes(['INTERVAL', 'BIGINT'], INTERVAL, ({ f }, [interval, factor], { checks }) => {
    const fields = fieldsOf(f, interval);
    return intervalOf(
      mapFields((field) => fields[field].times(new Whole(f, factor))),
      checks,
    );
  }),
  takes(['INTERVAL', 'DOUBLE'], INTERVAL, ({ f }, [interval, { number }], { checks }) =>
    scaled(f, interval, (field) => field.mul(number), checks),
  ),
];

export const TIME_PRODUCTS = [...MULTIPLES, ...MULTIPLES.map(swapped)];

export const TIME_QUOTIENTS = [
  takes(['INTERVAL', 'DOUBLE'], INTERVAL, ({ f }, [interval, { number }], { checks }) => {
    checks.refuse(number.eq(0), 'Division by zero');
    return scaled(f, interval, (field) => field.div(number), checks);
  }),
];
