/** Making dates, times and timestamps from their fields, and moving them between zones. */
import {
  BIGINT,
  BOOLEAN,
  constant,
  convertsImplicitly,
  DATE,
  type Range,
  structOf,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
} from '../../../planner/index.ts';
import {
  anyNull,
  type Emitter,
  type ExactValue,
  emitUnpack,
  expect,
  type FloatValue,
  unlessNull,
} from '../../values/index.ts';
import { type FunctionBuilder, i32 } from '../../wasm/index.ts';
import { Checks } from '../checked.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { isOutside, rangeOf } from '../wide.ts';
import {
  DATE_RANGE,
  MICROS_A_DAY,
  MICROS_A_MINUTE,
  MICROS_A_SECOND,
  MICROS_AN_HOUR,
  YEAR_RANGE,
} from './calendar.ts';
import { Clock } from './clock.ts';
import { fromEpoch } from './epochs.ts';
import { nearestWhole } from './intervals.ts';
import {
  civilOf,
  DAY_RANGE,
  firstDayOf,
  MOMENT_TYPES,
  MONTH_RANGE,
  momentOf,
  monthLength,
} from './moment.ts';
import { asTimestamp } from './steps.ts';
import { TIME_SUMS } from './time-arithmetic.ts';

const NO_SUCH_MOMENT = 'No such date or time';

function field(f: FunctionBuilder, value: ExactValue, range: Range, checks: Checks): Whole {
  checks.refuse(isOutside(value, range), NO_SUCH_MOMENT);
  return new Whole(f, value).knownWithin(range);
}

function makeDate(f: FunctionBuilder, args: readonly ExactValue[], checks: Checks): Whole {
  const [year, month, day] = [YEAR_RANGE, MONTH_RANGE, DAY_RANGE].map((range, index) =>
    field(f, args[index], range, checks),
  );
  checks.refuse(day.isAbove(monthLength(year, month)), NO_SUCH_MOMENT);
  return field(f, firstDayOf(year, month).plus(day).minus(1n).value, DATE_RANGE, checks);
}

type TimeFields = readonly [ExactValue, ExactValue, FloatValue];
type TimestampFields = readonly [ExactValue, ExactValue, ExactValue, ...TimeFields, ...unknown[]];

/** A leap second runs on into what follows. */
function makeTime(f: FunctionBuilder, [hour, minute, seconds]: TimeFields, checks: Checks): Whole {
  const micros = nearestWhole(f, seconds.number.mul(Number(MICROS_A_SECOND)), checks);
  const time = field(f, hour, rangeOf(0n, 24n), checks)
    .times(MICROS_AN_HOUR)
    .plus(field(f, minute, rangeOf(0n, 59n), checks).times(MICROS_A_MINUTE))
    .plus(field(f, micros.value, rangeOf(0n, MICROS_A_MINUTE + MICROS_A_SECOND), checks));
  checks.refuse(hour.low.eq(24).and(time.isAbove(MICROS_A_DAY)), NO_SUCH_MOMENT);
  return time;
}

function makeTimestamp({ f }: Emitter, clock: Clock, args: TimestampFields, checks: Checks): ExactValue {
  const [year, month, day, hour, minute, seconds] = args;
  const time = makeTime(f, [hour, minute, seconds], checks);
  const midnight = makeDate(f, [year, month, day], checks).times(MICROS_A_DAY);
  return asTimestamp(clock.toInstant(midnight.plus(time)), checks).value;
}

const DATE_STRUCT = structOf(['year', 'month', 'day'].map((name) => ({ name, type: BIGINT })));

const DATE_FROM_STRUCT: Overload = {
  parameters: ['STRUCT(year, month, day)'],
  resolve: (args) =>
    args.length === 1 && args[0].type.kind === 'struct' && convertsImplicitly(args[0], DATE_STRUCT)
      ? { parameters: [DATE_STRUCT], returns: DATE }
      : undefined,
  emit(e, [struct], call) {
    const at = e.f.let(expect('text', struct).pointer);
    const fields = DATE_STRUCT.fields.map(({ type }) => expect('exact', emitUnpack(e, at, type)));
    // A message shows the fields as if they had been given one by one.
    const checks = new Checks(e, fields, { ...call, args: fields.map(() => constant(null, BIGINT)) });
    return unlessNull(e, anyNull(fields), () => makeDate(e.f, fields, checks).value);
  },
};

const MAKE_DATE = [
  takes(['BIGINT', 'BIGINT', 'BIGINT'], DATE, ({ f }, args, { checks }) => makeDate(f, args, checks).value),
  takes(['INTEGER'], DATE, (_, [days], { checks }) => checks.within(days, DATE_RANGE)),
  DATE_FROM_STRUCT,
];

const MAKE_TIME = takes(
  ['BIGINT', 'BIGINT', 'DOUBLE'],
  TIME,
  ({ f }, args, { checks }) =>
    field(f, makeTime(f, args, checks).value, rangeOf(0n, MICROS_A_DAY), checks).value,
);

const FIELD_TYPES = ['BIGINT', 'BIGINT', 'BIGINT', 'BIGINT', 'BIGINT', 'DOUBLE'] as const;

const MAKE_TIMESTAMP = [
  takes(FIELD_TYPES, TIMESTAMP, (e, args, { checks }) => makeTimestamp(e, Clock.of(e, 'UTC'), args, checks)),
  fromEpoch(1n, TIMESTAMP),
];

const MAKE_TIMESTAMPTZ = [
  takes(FIELD_TYPES, TIMESTAMPTZ, (e, args, { checks }) => makeTimestamp(e, Clock.of(e), args, checks)),
  takes([...FIELD_TYPES, 'VARCHAR'], TIMESTAMPTZ, (e, args, call) =>
    makeTimestamp(e, Clock.named(e, args[6], call.args[6]), args, call.checks),
  ),
  fromEpoch(1n, TIMESTAMPTZ),
];

const AT_TIME_ZONE = [
  takes(
    ['VARCHAR', 'TIMESTAMP'],
    TIMESTAMPTZ,
    (e, [zone, wallClock], { args, checks }) =>
      asTimestamp(Clock.named(e, zone, args[0]).toInstant(new Whole(e.f, wallClock)), checks).value,
  ),
  takes(
    ['VARCHAR', 'TIMESTAMPTZ'],
    TIMESTAMP,
    (e, [zone, instant], { args, checks }) =>
      asTimestamp(Clock.named(e, zone, args[0]).toWallClock(new Whole(e.f, instant)), checks).value,
  ),
];

const LAST_DAYS = MOMENT_TYPES.map((type) =>
  takes([type], DATE, (e, [value], { args, checks }) => {
    const { days } = momentOf(e, value, args[0].type);
    const { year, month, day } = civilOf(days);
    return checks.within(days.minus(day).plus(monthLength(year, month)).value, DATE_RANGE);
  }),
);

const MONTH_LENGTHS = MOMENT_TYPES.map((type) =>
  takes([type], BIGINT, (e, [value], { args }) => {
    const { year, month } = civilOf(momentOf(e, value, args[0].type).days);
    return monthLength(year, month).value;
  }),
);

function always(bit: 0 | 1): Overload[] {
  return MOMENT_TYPES.map((type) => takes([type], BOOLEAN, () => ({ kind: 'boolean', bit: i32(bit) })));
}

export const DATE_FUNCTIONS = [
  scalar('make_date', MAKE_DATE, {
    ...CAN_FAIL,
    about: 'The date with that year, month and day, or that many days after 1970.',
    example: ['make_date(2024, 2, 29)', '2024-02-29'],
  }),
  scalar('make_time', [MAKE_TIME], {
    ...CAN_FAIL,
    about: 'The time with that hour, minute and second.',
    example: ['make_time(8, 30, 1.5)', '08:30:01.5'],
  }),
  scalar('make_timestamp', MAKE_TIMESTAMP, {
    ...CAN_FAIL,
    about:
      'The timestamp with those fields, from the year to the second, or that many microseconds after 1970.',
    example: ['make_timestamp(2024, 2, 29, 8, 30, 0)', '2024-02-29 08:30:00'],
  }),
  scalar('make_timestamptz', MAKE_TIMESTAMPTZ, {
    ...CAN_FAIL,
    about: "Like `make_timestamp`, on the clocks of the given zone or else the session's.",
    example: ["make_timestamptz(2024, 2, 29, 8, 30, 0, 'Asia/Tokyo')", '2024-02-28 23:30:00+00'],
  }),
  scalar('timezone', AT_TIME_ZONE, {
    ...CAN_FAIL,
    about:
      "`t AT TIME ZONE zone`. For a `TIMESTAMPTZ`, what that zone's clocks show at the instant. For a `TIMESTAMP`, the instant at which they show it.",
    example: ["timezone('Europe/Paris', TIMESTAMPTZ '2024-07-01 12:00:00Z')", '2024-07-01 14:00:00'],
  }),
  scalar('date_add', TIME_SUMS, {
    ...CAN_FAIL,
    about: 'The same as `+`.',
    example: ["date_add(DATE '2024-01-31', INTERVAL 1 MONTH)", '2024-02-29 00:00:00'],
  }),
  scalar('last_day', LAST_DAYS, {
    ...CAN_FAIL,
    about: 'The last day of the month.',
    example: ["last_day(DATE '2024-02-10')", '2024-02-29'],
  }),
  scalar('days_in_month', MONTH_LENGTHS, {
    about: 'How many days the month has.',
    example: ["days_in_month(DATE '2023-02-10')", '28'],
  }),
  scalar('isfinite', always(1), {
    about: 'True, since no date or timestamp is infinite.',
    example: ["isfinite(DATE '2024-02-29')", 'true'],
  }),
  scalar('isinf', always(0), {
    about: 'False, since no date or timestamp is infinite.',
    example: ["isinf(DATE '2024-02-29')", 'false'],
  }),
];
