/** The overloads of `+ - * /` for dates, times, timestamps and intervals. */
import { BIGINT, DATE, INTERVAL, TIME, TIMESTAMP } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import type { IntervalValue } from '../../values/index.ts';
import type { F64, FunctionBuilder } from '../../wasm/index.ts';
import type { Checks } from '../checked.ts';
import { type Overload, swapped, TYPES, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedAdd, checkedSubtract } from '../wide.ts';
import { DATE_RANGE, MICROS_A_DAY } from './calendar.ts';
import type { Clock } from './clock.ts';
import { fieldsOf, type IntervalFields, intervalOf, mapFields, nearestWhole, negated } from './intervals.ts';
import { clockOf, TIMESTAMP_TYPES } from './moment.ts';
import { adderFor, asTimestamp, inOrder, plusDays, wholeDays } from './steps.ts';

const SECONDS_A_DAY = 86_400;
const DAYS_A_MONTH = 30;

/** A time wraps around at midnight. */
function movedBy(adjust: (fields: IntervalFields) => IntervalFields): Overload[] {
  const timestamps = TIMESTAMP_TYPES.map((name) =>
    takes([name, 'INTERVAL'], TYPES[name], (e, [timestamp, interval], { type, args, checks }) => {
      const by = adjust(fieldsOf(e.f, interval, args[1]));
      return asTimestamp(adderFor(type)(clockOf(e, type), new Whole(e.f, timestamp), by, checks), checks)
        .value;
    }),
  );
  const times = takes(['TIME', 'INTERVAL'], TIME, ({ f }, [time, interval], { args }) => {
    const { micros } = adjust(fieldsOf(f, interval, args[1]));
    return micros.remainder(MICROS_A_DAY).plus(new Whole(f, time)).modulo(MICROS_A_DAY).value;
  });
  return [...timestamps, times];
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

/** In days and time, such that adding it to the earlier instant gives the later. */
function elapsed(clock: Clock, end: Whole, start: Whole, checks: Checks): IntervalValue {
  const { f } = end;
  const months = Whole.constant(f, 0n);
  if (clock.isSteady) {
    const micros = new Whole(f, checks.passed(checkedSubtract(f, end.value, start.value, INT64_RANGE)));
    return intervalOf(
      { months, days: micros.over(MICROS_A_DAY), micros: micros.remainder(MICROS_A_DAY) },
      checks,
    );
  }
  const { first, last, signed } = inOrder(start, end);
  const days = wholeDays(clock, first, last);
  return intervalOf(
    { months, days: signed(days), micros: signed(last.minus(plusDays(clock, first, days))) },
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
  ...movedBy((fields) => fields),
  takes(
    ['DATE', 'TIME'],
    TIMESTAMP,
    ({ f }, [date, time], { checks }) =>
      asTimestamp(new Whole(f, date).times(MICROS_A_DAY).plus(new Whole(f, time)), checks).value,
  ),
];

export const TIME_SUMS = [fieldByField((a, b) => a.plus(b)), ...MOMENT_SUMS, ...MOMENT_SUMS.map(swapped)];

export const TIME_DIFFERENCES = [
  takes(['DATE', 'INTEGER'], DATE, ({ f }, [date, days], { checks }) =>
    checks.passed(checkedSubtract(f, date, days, DATE_RANGE)),
  ),
  takes(['DATE', 'DATE'], BIGINT, ({ f }, [end, start]) => checkedSubtract(f, end, start).value),
  fieldByField((a, b) => a.minus(b)),
  ...movedBy(negated),
  ...TIMESTAMP_TYPES.map((type) =>
    takes([type, type], INTERVAL, (e, [end, start], { args, checks }) =>
      elapsed(clockOf(e, args[0].type), new Whole(e.f, end), new Whole(e.f, start), checks),
    ),
  ),
  takes(['TIME', 'TIME'], INTERVAL, ({ f }, [end, start], { checks }) => {
    const zero = Whole.constant(f, 0n);
    return intervalOf(
      { months: zero, days: zero, micros: new Whole(f, end).minus(new Whole(f, start)) },
      checks,
    );
  }),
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
