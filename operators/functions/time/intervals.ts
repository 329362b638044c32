/** Making intervals, and taking them apart. Months, days and microseconds never carry into one another. */
import { isInterval, type Expr, INTERVAL, signedRange } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { exact, type IntervalValue } from '../../values/index.ts';
import type { F64, FunctionBuilder } from '../../wasm/index.ts';
import { MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from './calendar.ts';
import type { Checks } from '../checked.ts';
import type { ScalarFunction } from '../definition.ts';
import { CAN_FAIL, scalar, takes } from '../overloads.ts';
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

function wholeUnits(name: string, field: IntervalField, size: bigint): ScalarFunction {
  const overload = takes(['BIGINT'], INTERVAL, ({ f }, [count], { checks }) =>
    only(field, new Whole(f, count).times(size), checks),
  );
  return scalar(name, [overload], CAN_FAIL);
}

function fractionalUnits(name: string, micros: bigint): ScalarFunction {
  const overload = takes(['DOUBLE'], INTERVAL, ({ f }, [{ number }], { checks }) =>
    only('micros', nearestWhole(f, number.mul(Number(micros)), checks), checks),
  );
  return scalar(name, [overload], CAN_FAIL);
}

export const INTERVAL_FUNCTIONS = [
  wholeUnits('to_millennia', 'months', 12_000n),
  wholeUnits('to_centuries', 'months', 1200n),
  wholeUnits('to_decades', 'months', 120n),
  wholeUnits('to_years', 'months', 12n),
  wholeUnits('to_quarters', 'months', 3n),
  wholeUnits('to_months', 'months', 1n),
  wholeUnits('to_weeks', 'days', 7n),
  wholeUnits('to_days', 'days', 1n),
  wholeUnits('to_hours', 'micros', MICROS_AN_HOUR),
  wholeUnits('to_minutes', 'micros', MICROS_A_MINUTE),
  fractionalUnits('to_seconds', MICROS_A_SECOND),
  fractionalUnits('to_milliseconds', 1000n),
  wholeUnits('to_microseconds', 'micros', 1n),
];
