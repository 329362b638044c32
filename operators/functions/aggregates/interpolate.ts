/** A point between two values. */
import { type Range, rangeOfType, required, type SqlType } from '../../../planner/index.ts';
import { INT128_RANGE, INT64_RANGE } from '../../memory/index.ts';
import {
  type Emitter,
  type ExactValue,
  exact,
  exactToF64,
  expect,
  intervalLength,
  type Value,
} from '../../values/index.ts';
import { type F64, f64, i32, select } from '../../wasm/index.ts';
import { floatValue } from '../overloads.ts';
import { MICROS_A_DAY } from '../time/calendar.ts';
import { Whole } from '../whole.ts';
import { checkRange, knownWithin, rangeOf, selectExact } from '../wide.ts';

const ONE = 2n ** 53n;

export function asNumber({ f }: Emitter, value: Value): F64 {
  return value.kind === 'exact' ? exactToF64(f, value) : expect('float', value).number;
}

/** `share` of the way from `a` to `b`, as a value of `type`. Decimals are truncated, and times rounded. */
export function interpolate(e: Emitter, a: Value, b: Value, share: F64, type: SqlType): Value {
  const { f } = e;
  if (type.kind === 'float') {
    const [x, y] = [asNumber(e, a), asNumber(e, b)];
    const between = x.mul(share.neg().add(1)).add(y.mul(share));
    return floatValue(e, select(share.eq(0).or(x.eq(y)), x, between), type);
  }
  if (a.kind === 'interval') {
    const [x, y] = [intervalLength(f, a), intervalLength(f, expect('interval', b))];
    const between = intervalOf(e, new Whole(f, interpolateExact(e, x, y, share, true, INT128_RANGE)));
    const isFirst = f.let(share.eq(0));
    return {
      kind: 'interval',
      months: f.let(select(isFirst, a.months, between.months)),
      days: f.let(select(isFirst, a.days, between.days)),
      micros: f.let(select(isFirst, a.micros, between.micros)),
    };
  }
  const range = required(rangeOfType(type), 'range');
  return interpolateExact(e, expect('exact', a), expect('exact', b), share, type.kind !== 'decimal', range);
}

/** Days and a time, with no months. */
export function intervalOf(e: Emitter, micros: Whole): Extract<Value, { kind: 'interval' }> {
  const { value, overflow } = checkRange(
    micros.over(MICROS_A_DAY).value,
    rangeOf(-(2n ** 31n), 2n ** 31n - 1n),
  );
  if (overflow !== undefined) e.f.if(overflow, () => e.fail('INTERVAL overflow in a quantile'));
  const days = e.f.let(value.low.toI32());
  return { kind: 'interval', months: i32(0), days, micros: micros.remainder(MICROS_A_DAY).value.low };
}

/** In doubles while they are exact enough, so that a share such as 0.3 means what it says; beyond that, in integers. */
function interpolateExact(
  { f }: Emitter,
  a: ExactValue,
  b: ExactValue,
  share: F64,
  rounds: boolean,
  range: Range,
): ExactValue {
  const [x, y] = [exactToF64(f, a), exactToF64(f, b)];
  const point = f.let(x.add(y.sub(x).mul(share)));
  const small = exact(INT64_RANGE, f.let((rounds ? point.add(f64(0.5).copySign(point)) : point).toI64()));
  const [from, to] = [new Whole(f, a), new Whole(f, b)];
  const weight = new Whole(f, exact(rangeOf(0n, ONE), f.let(share.mul(2 ** 53).toI64())));
  const coarse = to.over(ONE).minus(from.over(ONE)).times(weight);
  const fine = to.remainder(ONE).minus(from.remainder(ONE)).times(weight).over(ONE);
  const isSmall = f.let(
    x
      .abs()
      .max(y.abs())
      .lt(2 ** 52),
  );
  return knownWithin(selectExact(f, isSmall, small, from.plus(coarse).plus(fine).value), range);
}
