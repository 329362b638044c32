/** The whole periods that lie between two moments: `date_sub` counts one kind, and `age` all at once. */
import { BIGINT, INTERVAL } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import type { Checks } from '../checked.ts';
import { CAN_FAIL, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from './calendar.ts';
import type { Clock } from './clock.ts';
import { type IntervalFields, intervalOf } from './intervals.ts';
import {
  civilOf,
  clockOf,
  MOMENT_TYPES,
  momentAt,
  momentOf,
  monthLength,
  monthNumber,
  TIMESTAMP_TYPES,
} from './moment.ts';
import { checkingPart, forPart, type PartTable } from './part-names.ts';
import { inOrder, wholeDays, wholeMonths } from './steps.ts';

type Count = (clock: Clock, first: Whole, last: Whole, checks: Checks) => Whole;

function months(size: bigint): Count {
  return (...args) => wholeMonths(...args).over(size);
}

function days(size: bigint): Count {
  return (clock, first, last) => wholeDays(clock, first, last).over(size);
}

function micros(size: bigint): Count {
  return (_, first, last) => last.minus(first).over(size);
}

const CLOCK_COUNTS: PartTable<Count> = {
  hour: micros(MICROS_AN_HOUR),
  minute: micros(MICROS_A_MINUTE),
  second: micros(MICROS_A_SECOND),
  millisecond: micros(1000n),
  microsecond: micros(1n),
  epoch: micros(MICROS_A_SECOND),
};

const COUNTS: PartTable<Count> = {
  millennium: months(12_000n),
  century: months(1200n),
  decade: months(120n),
  year: months(12n),
  quarter: months(3n),
  month: months(1n),
  week: days(7n),
  day: days(1n),
  ...CLOCK_COUNTS,
  isoyear: months(12n),
  yearweek: days(7n),
  dayofweek: days(1n),
  isodow: days(1n),
  dayofyear: days(1n),
  julian: days(1n),
};

const WHOLE_PERIODS = ([...MOMENT_TYPES, 'TIME'] as const).map((type) => {
  const table = type === 'TIME' ? CLOCK_COUNTS : COUNTS;
  const overload = takes(['VARCHAR', type, type], BIGINT, (e, [name, ...values], call) => {
    const [from, to] = values.map((value) => momentOf(e, value, call.args[1].type));
    const [start, end] = [from.instant(), to.instant()];
    // DuckDB counts a zoned span from its start, and any other from its earlier end. Months can tell them apart.
    const { first, last, signed } =
      type === 'TIMESTAMPTZ'
        ? { first: start, last: end, signed: (size: Whole) => size }
        : inOrder(start, end);
    return forPart(e, name, call, table, (count) =>
      call.checks.within(signed(count(from.clock, first, last, call.checks)).value, INT64_RANGE),
    );
  });
  return checkingPart(table, overload);
});

/** Subtracts field by field, as on paper. A borrowed month is as long as the earlier moment's. */
function age(clock: Clock, start: Whole, end: Whole): IntervalFields {
  const { first, last, signed } = inOrder(start, end);
  const [from, to] = [first, last].map((instant) => momentAt(clock, instant));
  const [fromDate, toDate] = [civilOf(from.days), civilOf(to.days)];
  const time = to.time.minus(from.time);
  const dayCount = toDate.day.minus(fromDate.day).plus(time.floorOver(MICROS_A_DAY));
  const monthCount = monthNumber(toDate).minus(monthNumber(fromDate));
  const borrows = start.f.let(dayCount.isBelow(0n));
  return {
    months: signed(monthCount.unless(borrows, monthCount.minus(1n))),
    days: signed(dayCount.unless(borrows, dayCount.plus(monthLength(fromDate.year, fromDate.month)))),
    micros: signed(time.modulo(MICROS_A_DAY)),
  };
}

const AGES = TIMESTAMP_TYPES.map((type) =>
  takes([type, type], INTERVAL, (e, [end, start], { checks, args }) =>
    intervalOf(age(clockOf(e, args[0].type), new Whole(e.f, start), new Whole(e.f, end)), checks),
  ),
);

export const SPAN_FUNCTIONS = [
  scalar('date_sub', WHOLE_PERIODS, {
    ...CAN_FAIL,
    aliases: ['datesub'],
    about: 'How many whole periods lie between two moments. It is negative if the second is the earlier.',
    example: ["date_sub('month', DATE '2024-01-15', DATE '2024-03-14')", '1'],
  }),
  scalar('age', AGES, {
    ...CAN_FAIL,
    about:
      'The first moment less the second, in years, months, days and time. `age(x)` counts up to the start of today.',
    example: ["age(DATE '2024-03-01', DATE '1990-07-20')", '33 years 7 months 12 days'],
  }),
];
