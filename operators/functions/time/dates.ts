/** Making dates and timestamps from numbers, and back. */
import { BIGINT, DATE, type Range, TIMESTAMP, TIMESTAMPTZ } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import type { Emitter, ExactValue, FloatValue } from '../../values/index.ts';
import type { FunctionBuilder } from '../../wasm/index.ts';
import {
  DATE_RANGE,
  MICROS_A_DAY,
  MICROS_A_MINUTE,
  MICROS_A_SECOND,
  MICROS_AN_HOUR,
  TIMESTAMP_RANGE,
  YEAR_RANGE,
} from './calendar.ts';
import type { Checks } from '../checked.ts';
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
import { CAN_FAIL, type CallSite, type Overload, scalar, takes } from '../overloads.ts';
import { TIME_SUMS } from './time-arithmetic.ts';
import { Whole } from '../whole.ts';
import { isOutside, rangeOf, roundedDivide } from '../wide.ts';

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

type TimestampFields = readonly [ExactValue, ExactValue, ExactValue, ExactValue, ExactValue, FloatValue];

/** A leap second and 24:00:00 both run on into what follows. */
function makeTimestamp({ f }: Emitter, args: TimestampFields, { checks }: CallSite): ExactValue {
  const [year, month, day, hour, minute, seconds] = args;
  const micros = nearestWhole(f, seconds.number.mul(Number(MICROS_A_SECOND)), checks);
  const time = field(f, hour, rangeOf(0n, 24n), checks)
    .times(MICROS_AN_HOUR)
    .plus(field(f, minute, rangeOf(0n, 59n), checks).times(MICROS_A_MINUTE))
    .plus(field(f, micros.value, rangeOf(0n, MICROS_A_MINUTE + MICROS_A_SECOND), checks));
  checks.refuse(hour.low.eq(24).and(time.isAbove(MICROS_A_DAY)), NO_SUCH_MOMENT);
  const midnight = makeDate(f, [year, month, day], checks).times(MICROS_A_DAY);
  return checks.within(midnight.plus(time).value, TIMESTAMP_RANGE);
}

function fromEpoch(unit: bigint): Overload {
  return takes(['BIGINT'], TIMESTAMP, ({ f }, [count], { checks }) =>
    checks.within(new Whole(f, count).times(unit).value, TIMESTAMP_RANGE),
  );
}

function toEpoch(unit: bigint): Overload[] {
  return MOMENT_TYPES.map((type) =>
    takes([type], BIGINT, ({ f }, [value], { args, checks }) => {
      const micros = momentOf(f, value, args[0].type).micros().value;
      return checks.within(unit === 1n ? micros : roundedDivide(f, micros, unit), INT64_RANGE);
    }),
  );
}

const LAST_DAYS = MOMENT_TYPES.map((type) =>
  takes([type], DATE, ({ f }, [value], { args, checks }) => {
    const { days } = momentOf(f, value, args[0].type);
    const { year, month, day } = civilOf(days);
    return checks.within(days.minus(day).plus(monthLength(year, month)).value, DATE_RANGE);
  }),
);

const MAKE_DATE = [
  takes(['BIGINT', 'BIGINT', 'BIGINT'], DATE, ({ f }, args, { checks }) => makeDate(f, args, checks).value),
  takes(['INTEGER'], DATE, (_, [days], { checks }) => checks.within(days, DATE_RANGE)),
];

const MAKE_TIMESTAMP = [
  takes(['BIGINT', 'BIGINT', 'BIGINT', 'BIGINT', 'BIGINT', 'DOUBLE'], TIMESTAMP, makeTimestamp),
  fromEpoch(1n),
];

const TO_TIMESTAMP = takes(['DOUBLE'], TIMESTAMPTZ, ({ f }, [seconds], { checks }) =>
  checks.within(nearestWhole(f, seconds.number.mul(Number(MICROS_A_SECOND)), checks).value, TIMESTAMP_RANGE),
);

export const DATE_FUNCTIONS = [
  scalar('make_date', MAKE_DATE, CAN_FAIL),
  scalar('make_timestamp', MAKE_TIMESTAMP, CAN_FAIL),
  scalar('to_timestamp', [TO_TIMESTAMP], CAN_FAIL),
  scalar('epoch_ms', [fromEpoch(1000n), ...toEpoch(1000n)], CAN_FAIL),
  scalar('epoch_us', toEpoch(1n), CAN_FAIL),
  scalar('last_day', LAST_DAYS, CAN_FAIL),
  scalar('date_add', TIME_SUMS, CAN_FAIL),
];
