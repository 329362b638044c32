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
  firstDayOfMonth,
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
  /** An instant, in microseconds. */
  readonly start: (moment: Moment) => Whole;
  readonly between: (from: Moment, to: Moment) => Whole;
}

function midnight({ clock }: Moment, days: Whole): Whole {
  return clock.toInstant(days.times(MICROS_A_DAY));
}

/** `numberOf` numbers the periods in order, and `firstDay` tells where one starts. */
function numbered(numberOf: (moment: Moment) => Whole, firstDay: (number: Whole) => Whole): Period {
  return {
    start: (moment) => midnight(moment, firstDay(numberOf(moment))),
    between: (from, to) => numberOf(to).minus(numberOf(from)),
  };
}

function ofYears(years: bigint): Period {
  return numbered(
    ({ days }) => civilOf(days).year.over(years),
    (number) => firstDayOf(number.times(years)),
  );
}

function ofMonths(months: bigint): Period {
  return numbered(
    ({ days }) => monthNumber(civilOf(days)).floorOver(months),
    (number) => firstDayOfMonth(number.times(months)),
  );
}

/** These are elapsed time: an hour that the clocks repeat is two periods. */
function ofMicros(size: bigint): Period {
  const numberOf = ({ micros }: Moment): Whole => micros().floorOver(size);
  const start = (moment: Moment): Whole => {
    if (moment.clock.isUtc) return numberOf(moment).times(size);
    const elapsed = moment.instant().minus(moment.time.remainder(size));
    if (moment.clock.isSteady || size < MICROS_AN_HOUR) return elapsed;
    // Some clocks change by half an hour, and so within one.
    const shown = moment.clock.toInstant(numberOf(moment).times(size));
    return shown.unless(shown.isAbove(moment.instant()), elapsed);
  };
  return {
    start,
    between: (from, to) =>
      from.clock.isSteady ? numberOf(to).minus(numberOf(from)) : start(to).minus(start(from)).over(size),
  };
}

const DAY = numbered(
  ({ days }) => days,
  (days) => days,
);

/** Weeks start on Monday, but a difference counts any seven days. */
const WEEK: Period = {
  start: (moment) => midnight(moment, mondayOf(moment.days)),
  between: (from, to) => DAY.between(from, to).over(7n),
};

/** The first ISO week is the one with 4 January in it. */
const ISO_YEAR = numbered(
  ({ days }) => isoYear(days),
  (year) => mondayOf(firstDayOf(year).plus(3n)),
);

const CLOCK_PERIODS: PartTable<Period> = {
  hour: ofMicros(MICROS_AN_HOUR),
  minute: ofMicros(MICROS_A_MINUTE),
  second: ofMicros(MICROS_A_SECOND),
  millisecond: ofMicros(1000n),
  microsecond: ofMicros(1n),
  epoch: ofMicros(MICROS_A_SECOND),
};

const PERIODS: PartTable<Period> = {
  millennium: ofYears(1000n),
  century: ofYears(100n),
  decade: ofYears(10n),
  year: ofYears(1n),
  quarter: ofMonths(3n),
  month: ofMonths(1n),
  week: WEEK,
  day: DAY,
  ...CLOCK_PERIODS,
  isoyear: ISO_YEAR,
  yearweek: WEEK,
  dayofweek: DAY,
  isodow: DAY,
  dayofyear: DAY,
  julian: DAY,
};

const TRUNCATIONS = MOMENT_TYPES.map((type) =>
  takes(['VARCHAR', type], type === 'TIMESTAMPTZ' ? TIMESTAMPTZ : TIMESTAMP, (e, [name, value], call) => {
    const moment = momentOf(e, value, call.args[1].type);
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

const MONDAYS = numbered(
  ({ days }) => days.plus(3n).floorOver(7n),
  (weeks) => weeks.times(7n).minus(3n),
);

const COUNTED = {
  DATE: PERIODS,
  TIMESTAMP: PERIODS,
  TIMESTAMPTZ: { ...PERIODS, yearweek: MONDAYS },
  TIME: CLOCK_PERIODS,
};

const DIFFERENCES = ([...MOMENT_TYPES, 'TIME'] as const).map((type) => {
  const table = COUNTED[type];
  const overload = takes(['VARCHAR', type, type], BIGINT, (e, [name, ...values], call) => {
    const [from, to] = values.map((value) => momentOf(e, value, call.args[1].type));
    return forPart(e, name, call, table, ({ between }) =>
      call.checks.within(between(from, to).value, INT64_RANGE),
    );
  });
  return checkingPart(table, overload);
});

const checkingPeriod = (overload: Overload): Overload => checkingPart(PERIODS, overload);

export const DATE_PERIOD_FUNCTIONS = [
  scalar(
    'date_trunc',
    [...TRUNCATIONS.map(checkingPeriod), checkingPart(INTERVAL_PERIODS, INTERVAL_TRUNCATION)],
    {
      ...CAN_FAIL,
      aliases: ['datetrunc'],
      about: 'The start of the period. A date gives a `TIMESTAMP`. Weeks start on Monday.',
      example: ["date_trunc('quarter', DATE '2024-02-29')", '2024-01-01 00:00:00'],
    },
  ),
  scalar('date_diff', DIFFERENCES, {
    ...CAN_FAIL,
    aliases: ['datediff'],
    about:
      'How many starts of a period lie between two moments. For `week`, how many whole runs of seven days.',
    example: ["date_diff('month', DATE '2024-01-31', DATE '2024-02-01')", '1'],
  }),
];
