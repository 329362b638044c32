/** `date_trunc` finds where a period starts, and `date_diff` counts the starts between two moments. */
import { BIGINT, INTERVAL, TIMESTAMP, TIMESTAMPTZ } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import {
  MICROS_A_DAY,
  MICROS_A_MINUTE,
  MICROS_A_SECOND,
  MICROS_AN_HOUR,
  TIMESTAMP_RANGE,
} from './calendar.ts';
import { fieldsOf, type IntervalField, intervalOf, mapFields } from './intervals.ts';
import {
  civilOf,
  firstDayOf,
  isoYear,
  MOMENT_TYPES,
  type Moment,
  momentOf,
  mondayOf,
  monthNumber,
} from './moment.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { checkingPart, forPart, type PartTable } from './part-names.ts';
import { Whole } from '../whole.ts';

interface Period {
  /** In microseconds. */
  readonly start: (moment: Moment) => Whole;
  readonly between: (from: Moment, to: Moment) => Whole;
}

/** `numberOf` numbers the periods in order, and `startOf` gives the first microsecond of one. */
function numbered(numberOf: (moment: Moment) => Whole, startOf: (number: Whole) => Whole): Period {
  return {
    start: (moment) => startOf(numberOf(moment)),
    between: (from, to) => numberOf(to).minus(numberOf(from)),
  };
}

function ofYears(years: bigint): Period {
  return numbered(
    ({ days }) => civilOf(days).year.over(years),
    (number) => firstDayOf(number.times(years)).times(MICROS_A_DAY),
  );
}

function ofMonths(months: bigint): Period {
  return numbered(
    ({ days }) => monthNumber(civilOf(days)).floorOver(months),
    (number) => {
      const month = number.times(months);
      return firstDayOf(month.floorOver(12n), month.modulo(12n).plus(1n)).times(MICROS_A_DAY);
    },
  );
}

function ofMicros(size: bigint): Period {
  return numbered(
    ({ micros }) => micros().floorOver(size),
    (number) => number.times(size),
  );
}

const DAY = numbered(
  ({ days }) => days,
  (days) => days.times(MICROS_A_DAY),
);

/** Weeks start on Monday, but a difference counts any seven days. */
const WEEK: Period = {
  start: ({ days }) => mondayOf(days).times(MICROS_A_DAY),
  between: (from, to) => DAY.between(from, to).over(7n),
};

/** The first ISO week is the one with 4 January in it. */
const ISO_YEAR = numbered(
  ({ days }) => isoYear(days),
  (year) => mondayOf(firstDayOf(year).plus(3n)).times(MICROS_A_DAY),
);

const PERIODS: PartTable<Period> = {
  millennium: ofYears(1000n),
  century: ofYears(100n),
  decade: ofYears(10n),
  year: ofYears(1n),
  quarter: ofMonths(3n),
  month: ofMonths(1n),
  week: WEEK,
  day: DAY,
  hour: ofMicros(MICROS_AN_HOUR),
  minute: ofMicros(MICROS_A_MINUTE),
  second: ofMicros(MICROS_A_SECOND),
  millisecond: ofMicros(1000n),
  microsecond: ofMicros(1n),
  isoyear: ISO_YEAR,
  yearweek: WEEK,
  dayofweek: DAY,
  isodow: DAY,
  dayofyear: DAY,
  julian: DAY,
  epoch: ofMicros(MICROS_A_SECOND),
};

const TRUNCATIONS = MOMENT_TYPES.map((type) =>
  takes(['VARCHAR', type], type === 'TIMESTAMPTZ' ? TIMESTAMPTZ : TIMESTAMP, (e, [name, value], call) => {
    const moment = momentOf(e.f, value, call.args[1].type);
    return forPart(e, name, call, PERIODS, ({ start }) =>
      call.checks.within(start(moment).value, TIMESTAMP_RANGE),
    );
  }),
);

/** The field of an interval that counts each period, and in what multiples. */
const INTERVAL_PERIODS: PartTable<readonly [IntervalField, bigint]> = {
  millennium: ['months', 12_000n],
  century: ['months', 1200n],
  decade: ['months', 120n],
  year: ['months', 12n],
  quarter: ['months', 3n],
  month: ['months', 1n],
  week: ['days', 7n],
  day: ['days', 1n],
  hour: ['micros', MICROS_AN_HOUR],
  minute: ['micros', MICROS_A_MINUTE],
  second: ['micros', MICROS_A_SECOND],
  millisecond: ['micros', 1000n],
  microsecond: ['micros', 1n],
};

const COARSEST_FIRST: readonly IntervalField[] = ['months', 'days', 'micros'];

const INTERVAL_TRUNCATION = takes(['VARCHAR', 'INTERVAL'], INTERVAL, (e, [name, interval], call) => {
  const fields = fieldsOf(e.f, interval);
  return forPart(e, name, call, INTERVAL_PERIODS, ([last, size]) => {
    const truncated = mapFields((field) => {
      if (field === last) return fields[field].over(size).times(size);
      return COARSEST_FIRST.indexOf(field) < COARSEST_FIRST.indexOf(last)
        ? fields[field]
        : Whole.constant(e.f, 0n);
    });
    return intervalOf(truncated, call.checks);
  });
});

const DIFFERENCES = MOMENT_TYPES.map((type) =>
  takes(['VARCHAR', type, type], BIGINT, (e, [name, ...values], call) => {
    const [from, to] = values.map((value) => momentOf(e.f, value, call.args[1].type));
    return forPart(e, name, call, PERIODS, ({ between }) =>
      call.checks.within(between(from, to).value, INT64_RANGE),
    );
  }),
);

const checkingPeriod = (overload: Overload): Overload => checkingPart(PERIODS, overload);

export const DATE_PERIOD_FUNCTIONS = [
  scalar(
    'date_trunc',
    [...TRUNCATIONS.map(checkingPeriod), checkingPart(INTERVAL_PERIODS, INTERVAL_TRUNCATION)],
    { ...CAN_FAIL, aliases: ['datetrunc'] },
  ),
  scalar('date_diff', DIFFERENCES.map(checkingPeriod), { ...CAN_FAIL, aliases: ['datediff'] }),
];
