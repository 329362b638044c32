/** Rounding in each direction. Exact numbers are rounded exactly. */
import {
  BIGINT,
  constant,
  convertsImplicitly,
  type DecimalType,
  decimal,
  type Expr,
  HUGEINT,
  INTEGER,
  MAX_PRECISION,
  type Resolution,
  SqlError,
  type SqlType,
  sameType,
  scaleOf,
} from '../../../planner/index.ts';
import { type Emitter, type ExactValue, exact } from '../../values/index.ts';
import { type F64, f64, type I32, select } from '../../wasm/index.ts';
import { roundAway } from '../casts/numbers.ts';
import {
  type CallSite,
  CAN_FAIL,
  constantAt,
  constantText,
  floatValue,
  onlyIf,
  type Overload,
  resultLimit,
  scalar,
  takes,
  takesExact,
  takesFloats,
  TYPES,
} from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedMultiply, rangeOf } from '../wide.ts';
import { inline } from './math.ts';

/** Ten to this power is infinite. */
const LAST_FLOAT_POWER = 309;

const FLOAT_POWERS = Float64Array.from({ length: LAST_FLOAT_POWER + 1 }, (_, power) => Number(`1e${power}`));
const EXACT_POWERS = BigInt64Array.from(
  { length: 2 * (MAX_PRECISION + 1) },
  (_, half) => (10n ** BigInt(half >> 1)) >> BigInt(64 * (half & 1)),
);

interface Rounding {
  /** `number` is a variable. */
  readonly float: (number: F64) => F64;
  /** -1, 0 or 1: what to add to a truncated quotient, given what was left of the unit. */
  readonly step: (left: Whole, unit: Whole, quotient: Whole) => I32 | undefined;
}

const FLOOR: Rounding = { float: (number) => number.floor(), step: (left) => left.isBelow(0n).mul(-1) };
const CEIL: Rounding = { float: (number) => number.ceil(), step: (left) => left.isBelow(1n).isZero() };
const TRUNC: Rounding = { float: (number) => number.trunc(), step: () => undefined };
const ROUND: Rounding = {
  float: roundAway,
  step(left, unit) {
    const belowHalf = unit.minus(1n).over(2n);
    return belowHalf.isBelow(left).sub(left.isBelow(belowHalf.times(-1n)));
  },
};

const ROUND_EVEN: Rounding = {
  float: (number) => number.nearest(),
  step(left, unit, quotient) {
    const isOdd = Whole.ofI32(left.f, quotient.toI32().and(1), rangeOf(0n, 1n));
    const mostDropped = unit.minus(isOdd).over(2n);
    return mostDropped.isBelow(left).sub(left.isBelow(mostDropped.times(-1n)));
  },
};

function countUnits(value: Whole, unit: Whole, rounding: Rounding): Whole {
  const quotient = value.over(unit);
  const step = rounding.step(value.remainder(unit), unit, quotient);
  if (step === undefined) return quotient;
  const range = rangeOf(value.range.min < 0n ? -1n : 0n, value.range.max > 0n ? 1n : 0n);
  return quotient.plus(Whole.ofI32(value.f, step, range));
}

/** Ten to the power, which is taken as 0 if it is negative and as 38 if it is more. */
function powerOfTen(e: Emitter, power: Whole): Whole {
  const { f } = e;
  const { min, max } = power.range;
  const [least, most] = [min, max].map(
    (end) => 10n ** BigInt(Math.min(Math.max(Number(end), 0), MAX_PRECISION)),
  );
  if (least === most) return Whole.constant(f, least);
  const index = power.clamped(0n, BigInt(MAX_PRECISION)).toI32();
  const entry = f.let(e.bytes(new Uint8Array(EXACT_POWERS.buffer)).at(index, 16));
  return new Whole(f, exact(rangeOf(least, most), f.let(entry.loadI64()), f.let(entry.loadI64(8))));
}

function roundExact(
  e: Emitter,
  [value, places]: readonly ExactValue[],
  call: CallSite,
  how: Rounding,
): ExactValue {
  const { f } = e;
  const kept = places === undefined ? Whole.constant(f, 0n) : new Whole(f, places);
  const dropped = Whole.constant(f, BigInt(scaleOf(call.args[0].type))).minus(kept);
  if (dropped.range.max <= 0n) return value;
  const counted = countUnits(new Whole(f, value), powerOfTen(e, dropped), how);
  const units =
    dropped.range.max > MAX_PRECISION ? counted.unless(dropped.isAbove(BigInt(MAX_PRECISION)), 0n) : counted;
  const unit = powerOfTen(e, kept.times(-1n));
  return call.checks.passed(checkedMultiply(f, units.value, unit.value, resultLimit(call)));
}

/** Scaling may overflow. Then the number stays as it is, unless the unit is beyond every number. */
function roundFloat(e: Emitter, number: F64, places: Whole, how: Rounding): F64 {
  const { f } = e;
  const isLeftOfPoint = f.let(places.isBelow(0n));
  const power = places.unless(isLeftOfPoint, places.times(-1n)).clamped(0n, BigInt(LAST_FLOAT_POWER));
  const scale = f.let(e.bytes(new Uint8Array(FLOAT_POWERS.buffer)).at(power.toI32(), 8).loadF64());
  const isFinite = (value: F64): I32 => value.abs().lt(Infinity);
  const result = f.let(number);
  f.if(
    isLeftOfPoint.and(isFinite(number)),
    () => {
      result.set(how.float(f.let(number.div(scale))).mul(scale));
      result.set(select(isFinite(result), result, select(isFinite(scale), number, f64(0))));
    },
    () => {
      result.set(how.float(f.let(number.mul(scale))).div(scale));
      result.set(select(isFinite(result), result, number));
    },
  );
  return result;
}

/** The places decide a decimal's scale, so they must be known while binding. */
function roundedDecimal({ precision, scale }: DecimalType, places: Expr | undefined, how: Rounding): SqlType {
  const spelled = places?.kind === 'cast' ? constantText(places.args[0]) : undefined;
  if (spelled !== undefined && /^-?\d{1,9}$/.test(spelled)) places = constant(BigInt(spelled), INTEGER);
  if (places !== undefined && places.kind !== 'constant') {
    throw new SqlError('QUERY_VALIDATION', 'The number of places to round a DECIMAL to must be a constant', {
      hint: 'Cast the number to DOUBLE to round it to places that vary.',
    });
  }
  const kept = Number(places?.value ?? 0);
  const mayGainDigit = how !== TRUNC && scale === 0 && kept < 0 && -kept <= precision;
  return decimal(
    Math.min(precision + (mayGainDigit ? 1 : 0), MAX_PRECISION),
    Math.min(scale, Math.max(kept, 0)),
  );
}

function resolveExact([{ type }, places]: readonly Expr[], how: Rounding): Resolution | undefined {
  if (places !== undefined && !convertsImplicitly(places, INTEGER)) return undefined;
  const rest = places === undefined ? [] : [INTEGER];
  if (type.kind === 'decimal')
    return { parameters: [type, ...rest], returns: roundedDecimal(type, places, how) };
  if (how === FLOOR || how === CEIL) return undefined;
  const isKept = type.kind === 'integer' && (type.signed || how === TRUNC);
  const widened = type.kind === 'integer' && type.bits === 64 ? HUGEINT : BIGINT;
  return { parameters: [isKept ? type : widened, ...rest], returns: isKept ? type : widened };
}

function exactOverload(parameters: readonly string[], how: Rounding): Overload {
  return takesExact(
    parameters,
    (args) => resolveExact(args, how),
    (e, args, call) => roundExact(e, args, call, how),
  );
}

function toWholeNumbers(how: Rounding): Overload[] {
  const ofUhugeint = onlyIf(inline(how.float), ([{ type }]) => type.kind === 'uhugeint');
  return [exactOverload(['DECIMAL'], how), takesFloats(1, (_, [number]) => how.float(number)), ofUhugeint];
}

function toPlaces(how: Rounding): Overload[] {
  const [single, double] = (['FLOAT', 'DOUBLE'] as const).map((type) =>
    takes([type, 'INTEGER'], TYPES[type], (e, [{ number }, places], call) =>
      floatValue(e, roundFloat(e, number, new Whole(e.f, places), how), call.type),
    ),
  );
  const exactly = exactOverload(['DECIMAL', 'INTEGER'], how);
  // Other numbers convert to floats too, but would lose digits.
  return [
    ...toWholeNumbers(how),
    exactly,
    onlyIf(single, ([first]) => sameType(first.type, TYPES.FLOAT)),
    onlyIf(double, ([{ type }]) => type.kind !== 'decimal' && type.kind !== 'integer'),
  ];
}

const AWAY_TO_EVEN = takes(['DOUBLE'], TYPES.DOUBLE, (e, [{ number }]) =>
  floatValue(e, number.abs().ceil().div(2).ceil().mul(2).copySign(number)),
);

export const ROUNDING_FUNCTIONS = [
  scalar('round', toPlaces(ROUND), {
    ...constantAt(1),
    ...CAN_FAIL,
    about:
      'Rounds to so many places, or to none. Halves go away from zero. The places may be negative; for a `DECIMAL` they must be a constant.',
    example: ['round(2.345, 2)', '2.35'],
  }),
  scalar('round_even', toPlaces(ROUND_EVEN), {
    ...constantAt(1),
    ...CAN_FAIL,
    aliases: ['roundbankers'],
    about: 'As `round`, but halves go to the even neighbour.',
    example: ['round_even(2.345, 2)', '2.34'],
  }),
  scalar('trunc', toPlaces(TRUNC), {
    ...constantAt(1),
    ...CAN_FAIL,
    about: 'As `round`, but always toward zero.',
    example: ['trunc(-2.349, 2)', '-2.34'],
  }),
  scalar('floor', toWholeNumbers(FLOOR), {
    about: 'Rounds down.',
    example: ['floor(-2.5)', '-3'],
  }),
  scalar('ceil', toWholeNumbers(CEIL), {
    aliases: ['ceiling'],
    about: 'Rounds up.',
    example: ['ceil(2.1)', '3'],
  }),
  scalar('even', [AWAY_TO_EVEN], {
    about: 'Rounds away from zero, to an even number.',
    example: ['even(2.1)', '4.0'],
  }),
];
