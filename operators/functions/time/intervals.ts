/** Making intervals, and taking them apart. Months, days and microseconds never carry into one another. */
import { isInterval, type Expr, INTERVAL, signedRange } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { exact, type IntervalValue } from '../../values/index.ts';
import type { F64, FunctionBuilder } from '../../wasm/index.ts';
import { MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from './calendar.ts';
import type { Checks } from '../checked.ts';
import type { ScalarFunction } from '../definition.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';

const INT32_RANGE = signedRange(32);

export type IntervalField = 'months' | 'days' | 'micros';
export type IntervalFields = Record<IntervalField, Whole>;

export function mapFields(make: (field: IntervalField) => Whole): IntervalFields {
  return { months: make('months'), days: make('days'), micros: make('micros') };
}

/** An interval value has no ranges, so a constant's are taken from the expression. */
export function fieldsOf(f: FunctionBuilder, value: IntervalValue, expr?: Expr): IntervalFields {
  const known = expr?.kind === 'constant' && isInterval(expr.value) ? expr.value : null;
  if (known !== null) return mapFields((field) => Whole.constant(f, BigInt(known[field])));
  return {
    months: Whole.ofI32(f, value.months, INT32_RANGE),
    days: Whole.ofI32(f, value.days, INT32_RANGE),
    micros: new Whole(f, exact(INT64_RANGE, value.micros)),
  };
}

export function intervalOf({ months, days, micros }: IntervalFields, checks: Checks): IntervalValue {
  checks.within(months.value, INT32_RANGE);
  checks.within(days.value, INT32_RANGE);
  checks.within(micros.value, INT64_RANGE);
  return { kind: 'interval', months: months.toI32(), days: days.toI32(), micros: micros.value.low };
}

export function negated(fields: IntervalFields): IntervalFields {
  return mapFields((field) => Whole.constant(fields[field].f, 0n).minus(fields[field]));
}

/** In microseconds, with 30 days to a month. */
export function lengthOf({ months, days, micros }: IntervalFields): Whole {
  return months.times(30n).plus(days).times(MICROS_A_DAY).plus(micros);
}

/** Halves go to the even neighbour. Fails past 64 bits. */
export function nearestWhole(f: FunctionBuilder, number: F64, checks: Checks): Whole {
  const rounded = f.let(number.nearest());
  checks.refuseOverflow(
    rounded
      .abs()
      .lt(2 ** 63)
      .isZero(),
  );
  return new Whole(f, exact(INT64_RANGE, f.let(rounded.toI64())));
}

function only(field: IntervalField, amount: Whole, checks: Checks): IntervalValue {
  return intervalOf(
    mapFields((other) => (other === field ? amount : Whole.constant(amount.f, 0n))),
    checks,
  );
}

function unitFunction(unit: string, overload: Overload, count: number, result: string): ScalarFunction {
  return scalar(`to_${unit}`, [overload], {
    ...CAN_FAIL,
    about: `An interval of that many ${unit}.`,
    example: [`to_${unit}(${count})`, result],
  });
}

/** `three` is how three of the unit are shown. */
function wholeUnits(unit: string, field: IntervalField, size: bigint, three: string): ScalarFunction {
  const overload = takes(['BIGINT'], INTERVAL, ({ f }, [count], { checks }) =>
    only(field, new Whole(f, count).times(size), checks),
  );
  return unitFunction(unit, overload, 3, three);
}

function fractionalUnits(unit: string, micros: bigint, oneAndAHalf: string): ScalarFunction {
  const overload = takes(['DOUBLE'], INTERVAL, ({ f }, [{ number }], { checks }) =>
    only('micros', nearestWhole(f, number.mul(Number(micros)), checks), checks),
  );
  return unitFunction(unit, overload, 1.5, oneAndAHalf);
}

const NORMALIZED = takes(['INTERVAL'], INTERVAL, ({ f }, [interval], { checks }) => {
  const length = lengthOf(fieldsOf(f, interval));
  const days = length.floorOver(MICROS_A_DAY);
  const fields = { months: days.floorOver(30n), days: days.modulo(30n), micros: length.modulo(MICROS_A_DAY) };
  return intervalOf(fields, checks);
});

export const INTERVAL_FUNCTIONS = [
  wholeUnits('millennia', 'months', 12_000n, '3000 years'),
  wholeUnits('centuries', 'months', 1200n, '300 years'),
  wholeUnits('decades', 'months', 120n, '30 years'),
  wholeUnits('years', 'months', 12n, '3 years'),
  wholeUnits('quarters', 'months', 3n, '9 months'),
  wholeUnits('months', 'months', 1n, '3 months'),
  wholeUnits('weeks', 'days', 7n, '21 days'),
  wholeUnits('days', 'days', 1n, '3 days'),
  wholeUnits('hours', 'micros', MICROS_AN_HOUR, '03:00:00'),
  wholeUnits('minutes', 'micros', MICROS_A_MINUTE, '00:03:00'),
  fractionalUnits('seconds', MICROS_A_SECOND, '00:00:01.5'),
  fractionalUnits('milliseconds', 1000n, '00:00:00.0015'),
  wholeUnits('microseconds', 'micros', 1n, '00:00:00.000003'),
  scalar('normalized_interval', [NORMALIZED], {
    ...CAN_FAIL,
    about: 'An equal interval with less than 24 hours and 30 days. Only its months can be negative.',
    example: ["normalized_interval(INTERVAL '45 days 50 hours')", '1 month 17 days 02:00:00'],
  }),
];
